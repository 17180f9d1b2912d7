package plan_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"condor-balancer/internal/plan"
	"condor-balancer/internal/plan/action"
	. "condor-balancer/internal/plan/plantest"
	. "condor-balancer/internal/pool/pooltest"
)

func TestAPoolWithoutOurConfigStillGetsAPlan(t *testing.T) {
	t.Parallel()
	stock := func(jobs int) *Pool {
		return new(Pool).Node("a", 4, "Start = true").Node("b", 1, "Start = true").
			Run(jobs, "alice", "a", "Requirements = true")
	}
	made := Of(t, stock(4), Spread)
	Expect(t, "moves", Moves(made), "1>b")
	Expect(t, "prerequisites", Spell(made.Prerequisites, Code), "needs-schedd-config needs-execute-config")
	Expect(t, "with nothing to do", len(Of(t, stock(3), Spread).Prerequisites), 0)
	made = Of(t, stock(3).Wait(1, "bob", 4), "BALANCER_CLEAR_FOR_WIDE_JOBS = true")
	Expect(t, "for a reservation", Spell(made.Prerequisites, Code), "needs-execute-config")

	slotsOnly := stock(4).Ads(t)
	slotsOnly.Jobs = nil
	slotsOnly.HasJobs = false
	made = Scenario{Ads: slotsOnly, Config: Spread}.Plan(t)
	Expect(t, "from slots alone", Unfixed(made)+" / "+Spell(made.Gaps, Code), "jobs-must-stay: 4 no-job-ad / no-job-ads")
}

func TestTheOrderOfAdsDoesNotMatter(t *testing.T) {
	t.Parallel()
	p := new(Pool).Node("a", 8).Node("b", 8).Node("c", 8).Node("d", 8).Run(7, "alice", "a").Run(6, "bob", "b").
		Wait(2, "carol", 8)
	const config = Spread + "BALANCER_ADMISSION = true\nBALANCER_CLEAR_FOR_WIDE_JOBS = true"
	want := Of(t, p, config)
	Expect(t, "moves", len(want.Moves) >= 7, true)
	for seed := range uint64(10) {
		ads := p.Ads(t)
		random := rand.New(rand.NewPCG(seed, 0))
		random.Shuffle(len(ads.Slots), reflect.Swapper(ads.Slots))
		random.Shuffle(len(ads.Jobs), reflect.Swapper(ads.Jobs))
		if got := (Scenario{Ads: ads, Config: config}).Plan(t); !reflect.DeepEqual(got, want) {
			t.Fatalf("seed %d: %+v", seed, got)
		}
	}
}

func TestAPlanCanBeStoredAndReadBack(t *testing.T) {
	t.Parallel()
	p := OneTooMany(nil).Run(4, "bob", "b", OptOut).Node("c", 8).Run(1, "dave", "c", OptOut).Wait(2, "carol", 8)
	made := Of(t, p, Spread+"BALANCER_ADMISSION = true\nBALANCER_CLEAR_FOR_WIDE_JOBS = true")
	stored, err := json.Marshal(made)
	var read plan.Plan
	if err != nil || json.Unmarshal(stored, &read) != nil {
		t.Fatal(err)
	}
	for _, spell := range []func(*plan.Plan) string{Moves, Reserved, Unfixed} {
		Expect(t, "there is some", spell(made) != "", true)
		Expect(t, "read back", spell(&read), spell(made))
	}
	Expect(t, "motive", read.Moves[0].Motive, made.Moves[0].Motive)
}

func TestAPlanSaysWhichFencedPairsAreStillFull(t *testing.T) {
	t.Parallel()
	s := Scenario{Pool: new(Pool).Node("a", 8).Run(3, "alice", "a").Run(2, "bob", "a"), Config: Spread}
	for _, group := range []string{"alice", "bob"} {
		s.Controls.Fences = append(
			s.Controls.Fences,
			action.Fence{Pair: action.Pair{Rule: "spread", Item: "a", Group: group}},
		)
	}
	Expect(t, "pairs", fmt.Sprint(s.Plan(t).StillFull), "[{spread a alice}]")
}

func TestHistoryIsReadWithTheSitesDeclaredTime(t *testing.T) {
	t.Parallel()
	needs := plan.HistoryNeeds(Settings(t, "BALANCER_RUN_TIME = 60 * WallMinutes").Policy)
	Expect(t, "WallMinutes", slices.Contains(needs, "WallMinutes"), true)
}
