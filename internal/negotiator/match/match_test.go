package match_test

import (
	"fmt"
	"testing"

	"pgregory.net/rapid"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/negotiator/match"
	"condor-balancer/internal/pool"
	. "condor-balancer/internal/pool/pooltest"
	"condor-balancer/internal/pool/reason"
	"condor-balancer/internal/pool/site"
	"condor-balancer/internal/pool/steer"
)

func anySlot(*pool.Slot) reason.Reason { return reason.None }

func TestTheIndexAgreesWithMatchingEachPair(t *testing.T) {
	t.Parallel()
	nodeLines := rapid.SampledFrom([]string{
		`OpSys = "LINUX"`, `OpSys = "linux"`, `OpSys = "WINDOWS"`, `OpSys = 7`, `OpSys = TARGET.Likes`, `Mips = 5`,
		`Mips = Cpus`, `Start = false`, `Start = TARGET.Owner == "bob"`, `Start = TARGET.RequestCpus > 1`,
		`Start = TARGET.Likes =?= MY.OpSys`, `Requirements = true`, `Draining = true`,
	})
	terms := rapid.SampledFrom([]string{
		`TARGET.OpSys == "LINUX"`, `OpSys =?= "linux"`, `TARGET.OpSys == Likes`, `MY.Likes == OpSys`, `Mips > 2`,
		`Machine == "N17"`, `(Machine == "n12" || "n19" == TARGET.Machine)`, `(Machine == "n15" || Mips == 5)`,
		`Machine != "n9"`, `TARGET.Cpus == 4`, `OpSys =?= undefined`, `MY.OpSys =?= "LINUX"`, `TARGET.State == "Unclaimed"`,
	})
	jobLines := rapid.SampledFrom(
		[]string{`Likes = "WINDOWS"`, `Likes = TARGET.OpSys`, `OpSys = "LINUX"`, `Mips = 3`, `A = 1`},
	)
	rapid.Check(t, func(r *rapid.T) {
		p := new(Pool)
		for i := range 20 {
			// The first few suit nobody, so that the index is asked.
			lines := []string{"Requirements = false"}
			if i >= 8 {
				lines = rapid.SliceOfN(nodeLines, 0, 3).Draw(r, "node")
			}
			p.Node(fmt.Sprintf("n%d", i+2), 1+i%4, lines...)
		}
		for i := range 12 {
			wants := Requires(terms.Draw(r, "term") + " && " + terms.Draw(r, "term"))
			p.Wait(1, []string{"alice", "bob"}[i%2], 1+i%3, wants, jobLines.Draw(r, "job"))
		}
		state := p.State(t)
		q := match.NewQueue(state, new(site.Recording).Policy(site.StandIn{}), anySlot)
		for i, j := range q.Jobs {
			runnable := false
			for _, root := range q.Roots {
				v := match.NewVacancy(root, steer.Unguarded, Now)
				v.Empty()
				runnable = runnable || v.Takes(j.Ad)
				if q.Classes[i].Suits(root) != v.Takes(j.Ad) {
					r.Fatalf("job %s on %s: matching says %v", j.ID, root.Name, v.Takes(j.Ad))
				}
			}
			if q.Classes[i].Runnable != runnable {
				r.Fatalf("job %s: matching says %v", j.ID, runnable)
			}
		}
	})
}

func TestJobsThatDifferInANumberOrAHostShareTheirWork(t *testing.T) {
	t.Parallel()
	const nodes, stepsPerJob = 1000, 100
	for name, c := range map[string]struct {
		start    string
		job      func(i int) string
		runnable bool
	}{
		"no such system": {"true", func(int) string { return Requires(`TARGET.OpSys == "WINDOWS"`) }, false},
		"a named host":   {"true", func(i int) string { return Requires(fmt.Sprintf(`Machine == "n%d"`, i)) }, true},
		"a host in an attribute": {"true", func(i int) string {
			return fmt.Sprintf("Data = \"n%d\"\n", i) + Requires("TARGET.Machine == MY.Data")
		}, true},
		"a speed":       {"true", func(i int) string { return Requires(fmt.Sprint("TARGET.Mips > ", 9+i)) }, false},
		"START refuses": {`TARGET.Owner == "bob"`, func(int) string { return "A = 1" }, false},
	} {
		p := new(Pool)
		for i := range nodes {
			p.Node(fmt.Sprint("n", i), 4, `OpSys = "LINUX"`, "Mips = 5", "Start = "+c.start)
			p.Wait(1, "alice", 1, c.job(i), fmt.Sprint("RequestDisk = ", i))
		}
		state := p.State(t)
		meter := classad.NewMeter(nodes * stepsPerJob)
		for _, j := range state.Jobs {
			j.Ad = new(j.Ad.Metered(meter))
		}
		q := match.NewQueue(state, new(site.Recording).Policy(site.StandIn{}), anySlot)
		if last := q.Classes[nodes-1]; meter.Spent() || last.Runnable != c.runnable {
			t.Errorf("%s: runnable is %v, and too much work was done: %v", name, last.Runnable, meter.Spent())
		}
	}
}

func TestOnlyAFewHostsAreAPin(t *testing.T) {
	t.Parallel()
	for _, nodes := range []int{50, 200, 2000} {
		p := new(Pool)
		for i := range nodes {
			p.Node(fmt.Sprint("n", i), 4, `Arch = "X86_64"`, InRack(fmt.Sprint("r", i/20)))
		}
		for test, pinned := range map[string]int{
			`TARGET.Arch == "X86_64"`: 0, `TARGET.Rack == "r1"`: 0, `Machine == "n7" || Machine == "n8" || Machine == "n9"`: 3,
		} {
			p.Jobs = nil
			state := p.Wait(1, "alice", 1, Requires(test)).State(t)
			if got := match.NewScreen(state).For(state.Jobs[0].Ad).Pinned; len(got) != pinned {
				t.Errorf("among %d nodes, %s pins a job to %d", nodes, test, len(got))
			}
		}
	}
}
