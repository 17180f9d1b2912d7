package negotiator_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"condor-balancer/internal/negotiator"
	"condor-balancer/internal/plan/explain"
	"condor-balancer/internal/plan/index"
	. "condor-balancer/internal/plan/plantest"
	. "condor-balancer/internal/pool/pooltest"
)

// recording is how a real negotiator divided an empty pool of one-core static slots.
type recording struct {
	ID, Config    string
	Slots         int
	Idle, Running map[string]int
	IsDue         bool
}

func sharesOf(t *testing.T, s Scenario) map[string]negotiator.GroupShare {
	t.Helper()
	byName := map[string]negotiator.GroupShare{}
	for _, g := range explain.AccountOf(index.New(s.Input(t))).Groups {
		byName[g.Name] = g
	}
	return byName
}

func inGroup(group, user string) string {
	return fmt.Sprintf("AccountingGroup = %q", strings.TrimPrefix(group+"."+user, "."))
}

func staticPool(slots int) *Pool {
	p := new(Pool)
	for i := range slots {
		p.Static(fmt.Sprint("n", i), 1)
	}
	return p
}

func TestRecordedShares(t *testing.T) {
	t.Parallel()
	text, err := os.ReadFile("testdata/shares.jsonl")
	Expect(t, "reading", err, nil)
	for line := range bytes.Lines(text) {
		var r recording
		Expect(t, "decoding", json.Unmarshal(line, &r), nil)
		p := staticPool(r.Slots)
		for _, group := range slices.Sorted(maps.Keys(r.Idle)) {
			p.Wait(r.Idle[group], "alice", 1, inGroup(group, "alice"))
		}
		shares := sharesOf(t, Scenario{Pool: p, Config: r.Config})
		due := 0.0
		for group, running := range r.Running {
			g := shares[cmp.Or(group, negotiator.NoGroup)]
			Expect(t, r.ID+" expected of "+group, g.Expected, float64(running))
			if r.IsDue && math.Abs(g.Due-float64(running)) >= 1 {
				t.Errorf("%s: %s is due %g, and ran %d", r.ID, group, g.Due, running)
			}
			due += g.Due
		}
		if due > float64(r.Slots)+1e-6 {
			t.Errorf("%s: %g cores are due in all", r.ID, due)
		}
	}
}
