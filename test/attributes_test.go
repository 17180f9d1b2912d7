package test

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var ourAttribute = regexp.MustCompile(`(?m)^Balancer\w+`)

func TestAJobGetsOnlyTheAttributesThatItsFeaturesNeed(t *testing.T) {
	onBothSeries(t, func(t *testing.T, series string) {
		p := startPool(t, poolSpec{series: series, layout: []string{"--nodes", "1"}, unaided: true})
		const jobs = 200
		submit := func(lines ...string) (attributes string) {
			logSize := func() int64 { return must(os.Stat(p.path("manager", "spool", "job_queue.log"))).Size() }
			before := logSize()
			cluster := p.submit("alice", jobs, append(lines, "requirements = false")...)
			t.Logf("%d bytes of the queue's log for each job", (logSize()-before)/jobs)
			found := ourAttribute.FindAllString(p.admin("condor_q", cluster+".1", "-long"), -1)
			slices.Sort(found)
			return strings.Join(found, " ")
		}
		submit()
		for _, c := range []struct{ policy, want string }{
			{spread, ""},
			{"BALANCER_CLEAR_FOR_WIDE_JOBS = true\nBALANCER_ADMISSION = true", "BalancerRunTime BalancerWaitUntil"},
		} {
			p.configure("BALANCER_MODE = act\n" + c.policy)
			loaded := func() string { return p.admin("condor_status", "-schedd", "-af", "BalancerConfig") }
			before := loaded()
			p.install()
			eventually(t, "the schedd has the new config", func() bool { return loaded() != before })
			if got := submit(); got != c.want {
				t.Errorf("a job has %q, and needs %q", got, c.want)
			}
		}

		// A job that is steered later must leave its siblings' autocluster.
		p.cycles(2)
		significant := p.admin("condor_q", "-allusers", "-af", "AutoClusterAttrs")
		if !strings.Contains(significant, "BalancerMove") {
			t.Errorf("no autocluster goes by BalancerMove: %.300s", significant)
		}
		forged := p.submit("alice", 1, `+BalancerMove = ifThenElse(ProcId < 0 || JobStatus == 1, undefined, "mine")`,
			"+BalancerAdmittedAt = 7")
		if got := p.admin("condor_q", forged, "-af:r", "BalancerMove", "BalancerAdmittedAt"); got != "\"\" 0\n" {
			t.Errorf("a job that came with our attributes has %q", got)
		}
	})
}
