package config_test

import (
	"slices"
	"testing"

	"condor-balancer/internal/htcondor/config"
)

func TestEnvironmentDefaultsNest(t *testing.T) {
	t.Parallel()
	for value, want := range map[string]string{
		"$ENV(NOPE:$(B))":           "bee",
		"$ENV(NOPE:a(b)c)":          "a(b)c",
		"$ENV($(B):q)":              "q",
		"$ENV(NOPE:$ENV(THERE:no))": "yes",
	} {
		c, err := config.Load("test", config.Options{Text: "B = bee\nA = " + value + "\n", Environ: []string{"THERE=yes"}})
		if err != nil {
			t.Fatal(err)
		}
		if got, err := c.Get("A"); got != want || err != nil {
			t.Errorf("%s is %q (%v), and not %q", value, got, err, want)
		}
	}
}

func TestADumpNamesNoFileToRead(t *testing.T) {
	t.Parallel()
	if _, err := config.ParseDump("dump", "LOCAL_CONFIG_FILE = /no/such/file\n", "SCHEDD"); err != nil {
		t.Error(err)
	}
	if _, err := config.ParseDump("dump", "include : /dev/null\n", "SCHEDD"); err == nil {
		t.Error("an include was followed")
	}
}

func TestChangesShowBeforeAndAfter(t *testing.T) {
	t.Parallel()
	before, err := config.ParseDump("dump", "A = 1\nB = 2\n", "STARTD")
	if err != nil {
		t.Fatal(err)
	}
	got, err := before.Changes("A = $(A) + 1\nB = 2\nC = 3\nSTART = ($(START)) && C\n")
	want := []config.Change{
		{Name: "A", Before: "1", After: "1 + 1"},
		{Name: "C", After: "3"},
		{Name: "START", Before: "True", After: "(True) && C"},
	}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %+v (%v)", got, err)
	}
}

func TestAKnobForOneDaemonTakesThePlainOneAsItIsThen(t *testing.T) {
	t.Parallel()
	const text = "A = early\nSCHEDD.A = $(A) us\nA = late\n"
	c, err := config.ParseDump("both", text, "SCHEDD")
	if err != nil {
		t.Fatal(err)
	}
	if got, err := c.Get("A"); got != "early us" {
		t.Errorf("got %q: %v", got, err)
	}
}
