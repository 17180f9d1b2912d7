package classad

import (
	"sync/atomic"
)

// Meter bounds the work of many evaluations together. Once it is spent, each that involves one of its ads gets only a
// few steps. A nil Meter has no limit.
type Meter struct {
	left   atomic.Int64
	paused atomic.Bool
}

// NewMeter allows that many steps. With fewer than none, it is spent from the start.
func NewMeter(steps int64) *Meter {
	m := &Meter{}
	m.left.Store(steps)
	return m
}

// Pause stops the counting, or lets it go on. A meter that is spent stays so.
func (m *Meter) Pause(paused bool) { m.paused.Store(paused) }

// Spent reports whether the limit has been passed.
func (m *Meter) Spent() bool { return m != nil && m.left.Load() < 0 }

// startingSteps prices what an evaluation costs before its first step.
const startingSteps = 8

// An owner with many jobs needs many evaluations, and a hostile one makes each of them long. So the steps that real
// expressions take cost only a fraction.
const (
	ordinarySteps    = 2000
	ordinaryDiscount = 8
)

func (m *Meter) charge(run *evaluation) {
	if m != nil && !m.paused.Load() {
		steps := startingSteps + min(run.steps, run.limit)
		ordinary := min(steps, ordinarySteps)
		m.left.Add(-int64(ordinary/ordinaryDiscount + steps - ordinary))
	}
}

// Metered returns the same ad, with the work on it, and on any that is put over it, charged to m.
func (a *Ad) Metered(m *Meter) Ad {
	metered := *a
	metered.meter = m
	return metered
}

// Meter returns what the ad is charged to, or nil.
func (a *Ad) Meter() *Meter {
	if a == nil {
		return nil
	}
	return a.meter
}
