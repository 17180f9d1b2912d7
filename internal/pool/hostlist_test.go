package pool_test

import (
	"strings"
	"testing"

	"condor-balancer/internal/pool"
)

func TestHostsAsClusterToolsListThem(t *testing.T) {
	t.Parallel()
	for typed, want := range map[string]string{
		"node[01-03]":                  "node01 node02 node03",
		"a,n[9-10, 12].org \"b\"\r\nc": "a n9.org n10.org n12.org b c",
		"r[1-2]n[098-100]":             "r1n098 r1n099 r1n100 r2n098 r2n099 r2n100",
		"n[3-1]":                       `in "n[3-1]", the range 3-1 runs backwards`,
		"n[1-3":                        `in "n[1-3", put numbers or ranges between the brackets, as in node[01-03,07]`,
		"n[a-c]":                       `in "n[a-c]", put numbers or ranges between the brackets, as in node[01-03,07]`,
		"n[0-999999999][0-9]":          `in "n[0-999999999][0-9]", there are more than 200000 names`,
	} {
		names, err := pool.ExpandHosts(typed)
		got := strings.Join(names, " ")
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%q gives %s, not %s", typed, got, want)
		}
	}
}
