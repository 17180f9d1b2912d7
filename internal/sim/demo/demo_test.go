package demo_test

import (
	"strings"
	"testing"

	. "condor-balancer/internal/daemon/daemontest"
	"condor-balancer/internal/sim/demo"
)

func TestTheDemoStopsAtEachChapterAndReplays(t *testing.T) {
	t.Parallel()
	p, err := demo.NewPlayer(t.Context())
	Check(t, err)
	first := *p.Story()
	Check(t, p.Tick(t.Context()))
	if *p.Story() != first || !strings.Contains(first.Setting, "simulated") {
		t.Fatalf("before Play it went from %+v to %+v", first, p.Story())
	}
	for _, chapter := range []int{3, 4} {
		Check(t, p.Press(t.Context(), "play"))
		for p.Story().Playing && p.Story().Minute < 600 {
			Check(t, p.Tick(t.Context()))
		}
		if s := p.Story(); s.Chapter != chapter || s.Playing {
			t.Fatalf("it should stop at chapter %d: %+v", chapter, s)
		}
		t.Log(p.Story().Minute, p.Story().Text)
	}
	if moves := p.Daemon().Journal.History().Records; len(moves) > 0 {
		t.Errorf("it says that no job is evicted: %+v", moves)
	}
	Check(t, p.Press(t.Context(), "replay"))
	if *p.Story() != first {
		t.Errorf("the replay begins with %+v", p.Story())
	}
}

func TestFourJobsInFiveStartWithinTheirRange(t *testing.T) {
	t.Parallel()
	p, err := demo.NewPlayer(t.Context())
	Check(t, err)
	starts := Starts{}
	for p.Story().Chapter < 4 {
		Check(t, p.Press(t.Context(), "step"))
		starts.Look(t, p.Daemon())
	}
	starts.Check(t)
}
