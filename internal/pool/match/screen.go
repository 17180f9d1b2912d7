package match

import (
	"slices"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/steer"
)

// Screen finds the root slots that a job's Requirements rule out by what kind of node they are.
// It asks once for all the jobs with the same Requirements, whatever else they differ in.
type Screen struct {
	roots  []*pool.Slot
	now    time.Time
	sieves map[*classad.Expr]*Sieve
}

// Sieve is the terms of one Requirements that name only a slot's attributes.
type Sieve struct {
	screen   *Screen
	job      *classad.Ad
	terms    []*classad.Expr
	verdicts []verdict // by the index of a root slot
}

type verdict uint8

const (
	notAsked verdict = iota
	passes
	stopped
)

// NewScreen screens a pool's places.
func NewScreen(state *pool.State) *Screen {
	return &Screen{roots: state.Roots, now: state.Now, sieves: map[*classad.Expr]*Sieve{}}
}

var requirements = classad.NameOf("Requirements")

// For returns the sieve of a job.
func (s *Screen) For(job *classad.Ad) *Sieve {
	e := job.Lookup(requirements)
	if s.sieves[e] == nil {
		s.sieves[e] = &Sieve{screen: s, job: job, verdicts: make([]verdict, len(s.roots))}
		if e != nil {
			s.sieves[e].terms = slices.DeleteFunc(e.Conjuncts(), func(term *classad.Expr) bool {
				return term.Dynamic() || slices.ContainsFunc(term.References(), func(r classad.Reference) bool {
					return r.Side != classad.TargetSide || steer.Unguarded.Lookup(r.Name) != nil
				})
			})
		}
	}
	return s.sieves[e]
}

// Stops reports whether no such job could start on a root slot, whichever jobs left it.
func (s *Sieve) Stops(root int) bool {
	if s.verdicts[root] == notAsked {
		s.verdicts[root] = s.judge(s.screen.roots[root])
	}
	return s.verdicts[root] == stopped
}

func (s *Sieve) judge(root *pool.Slot) verdict {
	slot := root.Ad
	// A slot's formula may depend on the job, or on what is free.
	computed := func(r classad.Reference) bool {
		if root.Changes(r.Name) {
			return true
		}
		e := slot.Lookup(r.Name)
		if e == nil {
			return false
		}
		_, constant := e.Constant()
		return !constant
	}
	for _, term := range s.terms {
		if !(classad.Context{My: s.job, Target: slot, Now: s.screen.now}).Eval(term).IsTrue() &&
			!slices.ContainsFunc(term.References(), computed) {
			return stopped
		}
	}
	return passes
}
