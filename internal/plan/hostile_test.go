package plan_test

import (
	"fmt"
	"strings"
	"testing"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/plan/action"
	. "condor-balancer/internal/plan/plantest"
	"condor-balancer/internal/pool"
	. "condor-balancer/internal/pool/pooltest"
	"condor-balancer/internal/pool/steer"
)

// costly defines Costly, which doubles its work 17 times and so stays within the limit on one evaluation.
func costly() string {
	lines := "C0 = TARGET.Cpus ?: 1\n"
	for i := 1; i <= 17; i++ {
		lines += fmt.Sprintf("C%d = C%d + C%[2]d\n", i, i-1)
	}
	return lines + "Costly = C17"
}

func TestCostlyJobsAreSetAsideAndTheRestIsPlanned(t *testing.T) {
	if testing.Short() {
		t.Skip("spending an owner's steps takes minutes under the race detector")
	}
	t.Parallel()
	clause := " && (" + steer.JobClause + ")"
	for name, add := range map[string]func(*Pool){
		"Requirements of an idle job": func(p *Pool) {
			p.Run(1, "mallory", "", Gated, costly(), "Requirements = Costly < 0")
		},
		"Requirements of running jobs": func(p *Pool) {
			p.Run(4, "mallory", "b", costly(), "Requirements = Costly < 0"+clause).Run(1, "mallory", "", Gated)
		},
		"a rank":       func(p *Pool) { p.Run(4, "mallory", "b", costly(), "Rank = Costly").Run(1, "mallory", "", Gated) },
		"a plain fact": func(p *Pool) { p.Run(500, "mallory", "", Gated, costly(), "JobCurrentStartDate = Costly") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := new(Pool).Node("a", 8).Node("b", 4).Run(4, "alice", "a").Run(2, "bob", "", Gated)
			for i := range 500 {
				p.Node(fmt.Sprintf("c%03d", i), 1)
			}
			add(p)
			made := Of(t, p, Spread+"BALANCER_ADMISSION = true")
			Expect(t, "moves", Spell(made.Moves, func(m action.Move) string { return m.Owner }), "alice")
			Expect(t, "admitted", fmt.Sprint(made.Admission.New), "[schedd#5.0#1 schedd#6.0#1]")
			Expect(t, "gaps", Spell(made.Gaps, Code), "costly-owner(mallory)")
			Expect(t, "waiting", Code(made.Admission.Waiting[0].Reason), "owner-set-aside")
		})
	}
}

// If one job's names counted for all, each of bob's jobs would be tried on each node, and he would be set aside.
func TestAJobThatNamesThousandsOfAttributesCostsOthersNothing(t *testing.T) {
	t.Parallel()
	names := make([]string, 3000)
	for i := range names {
		names[i] = fmt.Sprint("N", i)
	}
	p := new(Pool).Run(1, "mallory", "", Gated, "Requirements = ProcId + ClusterId + "+strings.Join(names, " + ")).
		Run(300, "bob", "", Gated, costly(), "Requirements = C12 < 0")
	for i := range 100 {
		p.Node(fmt.Sprint("n", i), 1)
	}
	if made := Of(t, p, "BALANCER_ADMISSION = true"); len(made.Gaps) != 0 || len(made.Admission.Waiting) != 301 {
		t.Errorf("%d jobs wait, and the plan says %v", len(made.Admission.Waiting), made.Gaps)
	}
}

// The simulator and `rank` go on using a state's ads, for as long as they like.
func TestWorkOutsideAPlanIsNotCounted(t *testing.T) {
	if testing.Short() {
		t.Skip("spending an owner's steps takes minutes under the race detector")
	}
	t.Parallel()
	state := pool.NewState(new(Pool).Node("a", 1).Run(1, "alice", "", costly()).Ads(t))
	for range 500 {
		if got := state.Jobs[0].Eval(classad.MustParse("Costly"), Now); got.String() != "131072" {
			t.Fatalf("got %s", got)
		}
	}
}
