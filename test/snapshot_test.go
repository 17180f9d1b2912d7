package test

import (
	"encoding/json"
	"os"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"condor-balancer/internal/view/report"
)

const staticSlots = "NUM_SLOTS_TYPE_1 = 2\nSLOT_TYPE_1 = cpus=1\nSLOT_TYPE_1_PARTITIONABLE = false"

// Two schedds, two startds on one host, and static slots.
func TestEveryRecordingGivesTheLivePlan(t *testing.T) {
	onBothSeries(t, func(t *testing.T, series string) {
		p := startPool(
			t,
			poolSpec{series: series, policy: repairOnly, site: map[string]string{"node3": staticSlots}, layout: []string{
				"--schedds", "2", "--node", "3:4096:a:5000:twin", "--node", "3:4096:a:5000:twin", "--node", "2:4096",
			}},
		)
		onTwin := `requirements = Machine == "twin.test" || NumShadowStarts > 0`
		p.submit("alice", 3, optIn, onTwin, "environment = KEY=hunter2")
		remote := p.command(
			"alice",
			"_CONDOR_SCHEDD_HOST=daemon@submit2.test",
			"CONDOR_CONFIG="+p.path("submit2", "condor_config"),
			"condor_submit",
			"-terse",
			"-",
		)
		remote.Stdin = strings.NewReader(
			"executable = /bin/sleep\narguments = 3000\nrequest_memory = 128\nshould_transfer_files = NO\n" + onTwin +
				"\nqueue 2\n",
		)
		p.succeed(remote)
		eventually(t, "five jobs run", func() bool {
			return p.countSlots(`Activity == "Busy"`) == 5 &&
				ask[report.Status](p, "status").FreeCpus == 3
		})
		shape := func(arguments ...string) (plan report.Plan) {
			plan = ask[report.Plan](p, append([]string{"plan"}, arguments...)...)
			plan.Time = time.Time{}
			plan.LostCoreSeconds = 0
			for i := range plan.Moves {
				plan.Moves[i].LostCoreSeconds = 0
			}
			return plan
		}
		live := shape()
		if len(live.Moves) != 2 || live.Violations[0].Count != 5 || live.Moves[0].To != "node3.test" {
			t.Fatalf("%+v", live)
		}
		p.succeed(p.balancer("snapshot", "ours"))
		if strings.Contains(string(must(os.ReadFile(p.path("work", "ours", "jobs.ads")))), "hunter2") {
			t.Error("an environment was recorded")
		}
		for _, form := range []string{"-long", "-json"} {
			p.admin("mkdir", "stock"+form)
			write(t, p.path("work", "stock"+form, "slots.ads"), p.admin("condor_status", form))
			write(t, p.path("work", "stock"+form, "jobs.ads"), p.admin("condor_q", "-global", "-allusers", form))
		}
		p.admin("mkdir", "-p", "stock-json/site/schedd", "messy")
		dump := func(file string, daemon ...string) {
			text := p.admin(slices.Concat([]string{"condor_config_val"}, daemon, []string{"-dump"})...)
			write(t, p.path("work", "stock-json", "site", file+".conf"), text)
		}
		dump("negotiator", "-negotiator")
		for schedd := range strings.FieldsSeq(p.admin("condor_status", "-schedd", "-af", "Name")) {
			dump("schedd/"+schedd, "-name", schedd, "-schedd")
		}
		for _, file := range []string{"slots.ads", "jobs.ads"} {
			clean := string(must(os.ReadFile(p.path("work", "stock-long", file))))
			write(
				t,
				p.path("work", "messy", file),
				"\ufeff"+strings.NewReplacer("\n\n", "\r\n\r\n-- a banner --\r\n", "\nOwner =", "\r\nOWNER =", "\n", "\r\n").
					Replace(clean),
			)
		}
		for _, recording := range []string{"ours", "stock-long", "stock-json", "messy"} {
			got := shape(recording)
			if hasPolicy := recording == "ours" || recording == "stock-json"; !hasPolicy {
				got.Assumed = got.Assumed[1:]
			}
			if !reflect.DeepEqual(got, live) {
				t.Errorf("%s gives %s", recording, must(json.Marshal(got)))
			}
		}
		before := p.jobs()
		p.checkMoves(ask[report.Run](p, "run", "--once"), before, 2)
	})
}

// Macros in a job's own text must not break the transform, and so slip past it.
func TestHostileSubmissionsAreTransformed(t *testing.T) {
	onBothSeries(t, func(t *testing.T, series string) {
		p := startPool(
			t,
			poolSpec{
				series: series,
				policy: spread + "BALANCER_RULE_spread_PREVENT = limits\nBALANCER_ADMISSION = true",
				layout: []string{"--nodes", "1"},
			},
		)
		for _, text := range []string{
			`$(DOLLAR)(MY.Requirements)`,
			`$(DOLLAR)(`,
			`$(DOLLAR)INT(x)`,
			`$(DOLLAR)(nothing:\"))`,
			`$(DOLLAR)RANDOM_INTEGER(2,1)`,
		} {
			for _, line := range []string{`requirements = Machine != "` + text + `"`, `+ConcurrencyLimits = "` + text +
				`"`, `+Requirements = "(` + text + `"`} {
				submit := p.command("alice", "timeout", "20", "condor_submit", "-terse", "-")
				submit.Stdin = strings.NewReader(
					"executable = /bin/true\n+BalancerWaitUntil = 0\n+BalancerMove = \"x\"\n" + line + "\nqueue\n",
				)
				if err := submit.Run(); err != nil && strings.Contains(err.Error(), "124") {
					p.signal("manager", "SchedLog", syscall.SIGKILL)
					t.Fatalf("%s hangs the schedd", line)
				}
			}
		}
		p.submit("bob", 2, "max_materialize = 2", "concurrency_limits = licence")
		eventually(t, "jobs are materialized", func() bool {
			return strings.Count(p.admin("condor_q", "-allusers", "-af:r", "BalancerOwnLimits"), `"licence"`) == 2
		})
		for job := range strings.Lines(p.admin("condor_q", "-allusers", "-af:j", `BalancerWaitUntil > 0 && `+
			`(BalancerMove ?: "") == "" && regexp("BalancerAllLimits", unparse(ConcurrencyLimits))`)) {
			if !strings.HasSuffix(job, " true\n") {
				t.Errorf("job %s", job)
			}
		}
		if log := string(must(os.ReadFile(p.path("manager", "log", "SchedLog")))); strings.Count(log, "STARTING UP") != 1 {
			t.Errorf("the schedd restarted:\n%s", log[len(log)-3000:])
		}
	})
}
