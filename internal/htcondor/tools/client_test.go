package tools_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/htcondor/tools"
	"condor-balancer/internal/negotiator"
	"condor-balancer/internal/plan/action"
	. "condor-balancer/internal/plan/plantest"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/steer"
)

// standIns puts shell scripts in the place of the tools, for the faults that real daemons cannot have on demand.
// It returns what lists the calls so far.
func standIns(t *testing.T, scripts map[string]string) (calls func() []string) {
	t.Helper()
	folder := t.TempDir()
	t.Setenv("PATH", folder+":/usr/bin:/bin")
	log := filepath.Join(folder, "calls")
	for _, tool := range append([]string{"condor_userprio", "condor_qusers"}, tools.Tools...) {
		script := fmt.Sprintf("#!/bin/sh\necho \"%s $*\" >> %s\n%s\n", tool, log, scripts[tool])
		Expect(t, tool, os.WriteFile(filepath.Join(folder, tool), []byte(script), 0o700), nil)
	}
	return func() []string {
		text, _ := os.ReadFile(log)
		return strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })
	}
}

// The answers are those of 23.9.6 and 25.14.1, which both exit with 0.
func TestAKnobThatADaemonLacksHasNoValue(t *testing.T) {
	standIns(t, map[string]string{"condor_config_val": "case $3 in SPOOL) echo /var/spool;; *) echo 'Not defined';; esac"})
	for knob, want := range map[string]string{"SPOOL": "/var/spool", "BalancerConfig": ""} {
		if got, err := tools.New(time.Minute).Setting(t.Context(), "<127.0.0.1:1>", knob); got != want || err != nil {
			t.Errorf("%s is %q, with %v", knob, got, err)
		}
	}
}

func TestANameFromAnAdNeverBecomesAnOptionOrAWholeHost(t *testing.T) {
	calls := standIns(t, nil)
	c := tools.New(time.Minute)
	for _, name := range []string{"", "-all", "node1", "slot1@a slot2@a", "slot1@a,b", "slot1@a\n", `slot1@"a"`, "<1@a>"} {
		Expect(t, fmt.Sprintf("vacating %q fails", name), c.VacateSlot(t.Context(), name) != nil, true)
	}
	run := pool.Run{Schedd: "-all"}
	Expect(t, "vacating a job fails", c.VacateJob(t.Context(), run, "t") != nil, true)
	Expect(t, "steering fails", c.Steer(t.Context(), run, steer.Steering{}) != nil, true)
	Expect(t, "a plain name", c.VacateSlot(t.Context(), "slot1_2@a"), nil)
	Expect(t, "calls", fmt.Sprint(calls()), "[condor_vacate -name slot1_2@a]")
}

func TestAJobIsVacatedOnlyInTheRunThatWasSteered(t *testing.T) {
	calls := standIns(t, nil)
	run := pool.Run{ID: `s#7.1#"||true`, Schedd: "s", Cluster: 7, Proc: 1, Starts: 2}
	Expect(t, "vacating", tools.New(time.Minute).VacateJob(t.Context(), run, "token"), nil)
	_, text, _ := strings.Cut(calls()[0], "-constraint ")
	constraint, err := classad.Parse(text, classad.OldSyntax)
	Expect(t, "parsing", err, nil)
	job := classad.NewAd(
		pool.SetText("GlobalJobId", run.ID), pool.SetInt("ClusterId", 7), pool.SetInt("ProcId", 1),
		pool.SetInt("JobStatus", pool.Running), pool.SetInt("NumShadowStarts", 2), pool.SetText("BalancerMove", "token"),
	)
	Expect(t, "that run", classad.Context{My: job}.Eval(constraint).IsTrue(), true)
	for _, other := range []classad.Attribute{
		pool.SetInt("NumShadowStarts", 3), pool.SetInt("JobStatus", pool.Idle), pool.SetInt("ProcId", 0),
		pool.SetText("BalancerMove", ""), pool.SetText("GlobalJobId", "s#7.1#2"),
	} {
		Expect(t, "with another "+other.Name, classad.Context{My: job.With(other)}.Eval(constraint).IsTrue(), false)
	}
}

func TestAnEditGoesOnWithoutTheJobsThatHaveLeft(t *testing.T) {
	calls := standIns(t, map[string]string{"condor_qedit": `for job; do case $job in 1.1|2.*)
echo "Failed to set attribute \"BalancerWait\" for job $job." >&2; exit 1;; esac; done`})
	edit := action.Edit{Schedd: "s"}
	for i := range 9 {
		edit.Jobs = append(edit.Jobs, pool.Run{Cluster: 1 + i/3, Proc: i % 3})
	}
	Expect(t, "editing", tools.New(time.Minute).Edit(t.Context(), edit), nil)
	Expect(t, "calls", len(calls()), 4)
	Expect(t, "the last", strings.HasPrefix(calls()[3], "condor_qedit -name s 1.0 1.2 3.0 3.1 3.2 Bal"), true)
}

const twoSchedds = `case "$*" in
*-schedd*) echo '[{"Name":"good","CondorVersion":"$CondorVersion: 25.14.1 $"},{"Name":"bad"}]';;
*-any*) echo '[{"Name":"collected@site","Priority":5}]';;
esac`

const oneJob = `echo '[{"MyType":"Job","GlobalJobId":"good#1.0#1","ClusterId":1,"ProcId":0,"JobStatus":1}]'`

func TestAScheddThatFailsIsUnknownAndNotEmpty(t *testing.T) {
	for name, c := range map[string]struct{ does, cause string }{
		"refuses":    {"echo denied >&2; exit 1", "denied"},
		"hangs":      {"exec sleep 60", "BALANCER_TOOL_TIMEOUT"},
		"breaks off": {`echo '[{"MyType":"Job","GlobalJobId":"bad#1.0#1"},{"My'; exit`, "the output of condor_q"},
	} {
		standIns(t, map[string]string{
			"condor_status": twoSchedds,
			"condor_q":      fmt.Sprintf("if [ $2 = bad ]; then %s; fi; %s", c.does, oneJob),
		})
		ads, err := tools.New(5*time.Second).Read(t.Context(), nil, nil)
		if err != nil || len(ads.Silent) != 1 || !strings.Contains(ads.Silent[0].Cause, c.cause) {
			t.Fatalf("one that %s gives %+v and %v", name, ads, err)
		}
		Expect(t, name, fmt.Sprint(ads.Schedds, len(ads.Jobs), " ", ads.Silent[0].Schedd), "[good] 1 bad")
	}
}

func TestWithoutACollectorThereIsNoPool(t *testing.T) {
	standIns(t, map[string]string{"condor_status": "echo 'communication error' >&2; exit 1"})
	if _, err := tools.New(time.Minute).Read(t.Context(), nil, nil); !strings.Contains(fmt.Sprint(err), "communication") {
		t.Errorf("reading gives %v", err)
	}
}

func TestPrioritiesComeFromTheCollectorWhileTheNegotiatorIsBusy(t *testing.T) {
	for does, want := range map[string]string{
		`printf 'Name = "asked@site"\nPriority = 5\n\n'`: "asked@site good",
		"exec sleep 60": "collected@site good",
	} {
		standIns(t, map[string]string{
			"condor_status": twoSchedds, "condor_userprio": does,
			"condor_qusers": `printf 'Owner = "alice"\nMaxJobsRunning = 3\n\n'`,
		})
		ads, err := tools.New(time.Minute).Read(t.Context(), nil, []string{"Owner"})
		Expect(t, "reading", err, nil)
		Expect(t, does, Spell(ads.Accounting, func(ad *classad.Ad) string {
			return steer.Text(ad, "Name") + steer.Text(ad, negotiator.ScheddOfOwner)
		}), want)
	}
}

func TestOnlyNewHistoryIsReadAgain(t *testing.T) {
	calls := standIns(t, map[string]string{
		"condor_status": `case "$*" in *-schedd*) echo '[{"Name":"s"}]';; esac`,
		"condor_history": `case "$*" in *-since*) echo '[{"GlobalJobId":"s#2.0#1"}]';;
*) echo '[{"GlobalJobId":"s#1.0#1"}]';; esac`,
	})
	c := tools.New(time.Minute)
	c.SpareSchedds(0.5)
	for _, want := range []string{"s#1.0#1", "s#2.0#1 s#1.0#1"} {
		ads, err := c.Read(t.Context(), nil, []string{"GlobalJobId"})
		Expect(t, "reading", err, nil)
		Expect(t, "history", Spell(ads.History, func(ad *classad.Ad) string { return steer.Text(ad, "GlobalJobId") }), want)
	}
	Expect(t, "back to", regexp.MustCompile(`-since GlobalJobId \S+ "s#1.0#1"`).MatchString(fmt.Sprint(calls())), true)
}
