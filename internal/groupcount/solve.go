package groupcount

import (
	"cmp"
	"context"
	"slices"
)

// Options tune a search. The zero value is what "solve" uses.
type Options struct {
	// Effort multiplies the budget of work; 0 means 1. The same effort always gives the same answer.
	Effort float64
	// GoalPrice, if positive, is the most cost that one unit of goal is worth.
	GoalPrice float64
	// Ordered asks for moves that can be made one at a time, each fitting when its turn comes.
	Ordered bool
	// Quick stops after single moves. An answer is then optimal only by the lower bound, which looks at nothing but the
	// violated pairs if every rule is a ceiling.
	Quick bool
	// Finisher, if set, gets the linear problems that the search could not prove.
	Finisher Finisher
}

// Move takes an object from its start to another container.
type Move struct{ Object, From, To int }

// Result is a valid assignment and what is known about it.
type Result struct {
	Assignment []int  // by object
	Moves      []Move // in a workable order, if that was asked for
	Score
	LowerBound float64 // no valid assignment that is as good in violation and goal costs less
	Optimal    bool    // proven
}

// Budgets are in units of work, of which a core does about 50 million a second.
const (
	stepWork          = 20_000_000
	stepWorkPerObject = 200
	chainWork         = 10_000_000
	exactWork         = 60_000_000
	// A pool is planned again every cycle, and has little use for a proof.
	orderedExactWork = exactWork / 20
)

// search improves a valid state.
type search struct {
	*state
	ranking
	ctx      context.Context //nolint:containedctx // a search lives for one call
	options  Options
	terms    []*term
	classes  *classes
	ceilings bool  // every term is one
	anywhere []int // every container
	cursor   int   // where the last search of anywhere ended
	deadline int64 // in work
	chain    chain
	sequence *sequence // if Ordered
}

// Solve returns the best assignment that it finds. It fails only if ctx ends or the Finisher fails.
func Solve(ctx context.Context, p *Problem, options Options) (Result, error) {
	s := newSearch(ctx, p, options)
	bound := newLowerBound(s.state)
	done := func() bool { return bound.proves(s.tally.Score) }
	if !done() && !options.Ordered {
		s.repack(bound.cover)
	}
	optimal := done()
	var exhausted *Score
	for risks := 0; risks <= maxRisks && !optimal && ctx.Err() == nil; risks++ {
		s.descend(risks, done)
		s.rescore()
		optimal = done()
		if options.Quick {
			return s.result(bound, optimal), ctx.Err()
		}
		// Enumeration ends a small problem sooner than long chains do. A better start is worth a second try.
		if !optimal && risks%2 == 1 && (exhausted == nil || s.better(s.tally.Score, *exhausted)) {
			optimal = s.exhaust()
			exhausted = new(s.tally.Score)
		}
	}
	var err error
	if !optimal && options.Finisher != nil {
		optimal, err = s.finish(options.Finisher)
	}
	err = cmp.Or(ctx.Err(), err)
	if err != nil {
		return Result{}, err
	}
	return s.result(bound, optimal), nil
}

func newSearch(ctx context.Context, p *Problem, options Options) *search {
	options.Effort = cmp.Or(options.Effort, 1)
	terms := termsOf(p)
	s := &search{
		state: newState(p, terms), ranking: ranking{options.GoalPrice}, ctx: ctx, options: options, terms: terms,
		classes: newClasses(p, terms), ceilings: !slices.ContainsFunc(terms, func(t *term) bool { return !t.ceiling() }),
	}
	for container := range p.Containers {
		s.anywhere = append(s.anywhere, container)
	}
	if options.Ordered {
		s.sequence = &sequence{terms: terms}
	}
	return s
}

// allow sets how much more work may be done.
func (s *search) allow(work int64) { s.deadline = s.work + int64(float64(work)*s.options.Effort) }

func (s *search) spent() bool { return s.work >= s.deadline }

func (s *search) result(bound *lowerBound, optimal bool) Result {
	r := Result{Assignment: s.assignment(), Score: s.tally.Score, LowerBound: s.tally.Cost, Optimal: optimal}
	if !optimal {
		r.LowerBound = min(bound.cost(r.Score), r.Cost)
	}
	if s.sequence != nil {
		r.Moves = s.sequence.moves
		return r
	}
	r.Moves = s.moves()
	return r
}
