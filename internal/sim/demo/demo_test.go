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
	if *p.Story() != first || !strings.Contains(first.Setting, "more than 12 jobs") {
		t.Fatalf("before Play it went from %+v to %+v", first, p.Story())
	}
	for _, chapter := range []int{3, 4} {
		Check(t, p.Press(t.Context(), "play"))
		for p.Story().Playing && p.Story().Minute < 60 {
			Check(t, p.Tick(t.Context()))
		}
		if s := p.Story(); s.Chapter != chapter || s.Playing {
			t.Fatalf("it should stop at chapter %d: %+v", chapter, s)
		}
		t.Log(p.Story().Minute, p.Story().Text)
	}
	for _, r := range p.Daemon().Journal.History().Records {
		if r.Outcome.Failed() {
			t.Fatalf("%+v", r)
		}
	}
	Check(t, p.Press(t.Context(), "replay"))
	if *p.Story() != first {
		t.Errorf("the replay begins with %+v", p.Story())
	}
}
