package plan_test

import (
	"fmt"
	"strings"
	"testing"

	"condor-balancer/internal/classad"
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
	t.Parallel()
	clause := " && (" + steer.JobClause + ")"
	for name, add := range map[string]func(*Pool){
		"Requirements of an idle job": func(p *Pool) { p.Run(1, "mallory", "", gated, costly(), "Requirements = Costly < 0") },
		"Requirements of running jobs": func(p *Pool) {
			p.Run(4, "mallory", "b", costly(), "Requirements = Costly < 0"+clause).Run(1, "mallory", "", gated)
		},
		"a rank":       func(p *Pool) { p.Run(4, "mallory", "b", costly(), "Rank = Costly").Run(1, "mallory", "", gated) },
		"a plain fact": func(p *Pool) { p.Run(500, "mallory", "", gated, costly(), "JobCurrentStartDate = Costly") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := new(Pool).Node("a", 8).Node("b", 4).Run(4, "alice", "a").Run(2, "bob", "", gated)
			for i := range 500 {
				p.Node(fmt.Sprintf("c%03d", i), 1)
			}
			add(p)
			made := planAds(t, p.Ads(t), Spread+"BALANCER_ADMISSION = true")
			if len(made.Moves) != 1 || made.Moves[0].Owner != "alice" || admittedByOwner(made) != "[bob:2]" {
				t.Errorf("the moves are %s, and the admitted %s", moves(made), admittedByOwner(made))
			}
			if len(made.Gaps) != 1 || !strings.Contains(made.Gaps[0], `"mallory" are set aside`) || !strings.Contains(made.Admission.Waiting[0].Reason, "set aside") {
				t.Errorf("the plan says %q, and %q", made.Gaps, made.Admission.Waiting[0].Reason)
			}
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
	p := new(Pool).Run(1, "mallory", "", gated, "Requirements = ProcId + ClusterId + "+strings.Join(names, " + ")).Run(300, "bob", "", gated, costly(), "Requirements = C12 < 0")
	for i := range 100 {
		p.Node(fmt.Sprint("n", i), 1)
	}
	if made := planAds(t, p.Ads(t), "BALANCER_ADMISSION = true"); len(made.Gaps) != 0 || len(made.Admission.Waiting) != 301 {
		t.Errorf("%d jobs wait, and the plan says %q", len(made.Admission.Waiting), made.Gaps)
	}
}

// The simulator and `rank` go on using a state's ads, for as long as they like.
func TestWorkOutsideAPlanIsNotCounted(t *testing.T) {
	t.Parallel()
	state := pool.NewState(new(Pool).Node("a", 1).Run(1, "alice", "", costly()).Ads(t))
	for range 500 {
		if got := state.Jobs[0].Eval(classad.MustParse("Costly"), Now); got.String() != "131072" {
			t.Fatalf("got %s", got)
		}
	}
}
