package action

import "maps"

// Totals adds up moves as they happen, so that nothing that later becomes of their records can lower it.
type Totals struct {
	Outcomes        map[Outcome]int
	LostCoreSeconds float64
}

// Note counts a change to a record. A move that lands and later raises an alarm counts under both outcomes.
func (t *Totals) Note(before, after *Record) {
	if before.Vacated.IsZero() && !after.Vacated.IsZero() {
		t.LostCoreSeconds += max(after.LostCoreSeconds, 0)
	}
	if after.Ended.IsZero() || !before.Ended.IsZero() && after.Outcome == before.Outcome {
		return
	}
	if t.Outcomes == nil {
		t.Outcomes = map[Outcome]int{}
	}
	t.Outcomes[after.Outcome]++
}

// Clone returns a copy that later changes do not reach.
func (t *Totals) Clone() Totals { return Totals{maps.Clone(t.Outcomes), t.LostCoreSeconds} }
