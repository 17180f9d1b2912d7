package repair

import (
	"context"
	"slices"
	"sync"

	"condor-balancer/internal/groupcount"
	"condor-balancer/internal/plan/draft"
	"condor-balancer/internal/plan/index"
)

// maxRounds bounds how often the solver is asked again because the ads refused one of its moves.
const maxRounds = 8

// search asks the solver for moves, and checks each against the real ads as they will be when its turn comes.
type search struct {
	ix      *index.Index
	choices *draft.Choices
	problem *groupcount.Problem
	options groupcount.Options

	// The solver learns of refused moves through these two.
	placement *placement
	arrivals  *groupcount.Capacity // nil until a move is refused
}

func newSearch(ix *index.Index, choices *draft.Choices) *search {
	s := &search{ix: ix, choices: choices, options: ix.SolverOptions()}
	s.placement = &placement{choices.Destinations, map[kindAt]bool{}}
	s.problem = withoutEndingJobs(ix, choices)
	s.problem.Placement = s.placement
	return s
}

// withoutEndingJobs returns the problem as it will be once the jobs that are about to end have.
func withoutEndingJobs(ix *index.Index, choices *draft.Choices) *groupcount.Problem {
	problem := *choices.Problem
	problem.Rules = slices.Clone(problem.Rules)
	problem.Capacities = slices.Clone(problem.Capacities)
	for i, rule := range ix.Rules {
		if !rule.FixedCeiling() || len(choices.Ending) == 0 {
			continue
		}
		groups := slices.Clone(rule.Solver.Groups)
		for _, object := range choices.Ending {
			groups[object] = groupcount.None
		}
		problem.Rules[i].Groups = groups
	}
	return &problem
}

// run finds nothing only if the search is a quick one, and cannot prove its moves to be the best.
func (s *search) run(ctx context.Context) (trial *draft.Trial, found bool, err error) {
	for range maxRounds {
		var meanwhile sync.WaitGroup
		meanwhile.Go(func() { trial = s.prepareTrial() })
		result, err := groupcount.Solve(ctx, s.problem, s.options)
		meanwhile.Wait()
		if err != nil || s.options.Quick && !result.Optimal {
			return nil, false, err
		}
		refused := play(trial, result.Moves)
		if len(refused) == 0 {
			break
		}
		s.learn(refused)
	}
	return trial, true, nil
}

// prepareTrial works out, while the solver runs, what checking and fencing its moves will need.
func (s *search) prepareTrial() *draft.Trial {
	for _, rule := range s.ix.Rules {
		if !rule.PerHost() {
			rule.IdleGroups()
		}
	}
	return s.choices.NewTrial(s.choices.Problem)
}

// refusal is a move that did not fit, after some others to the same slot that did.
type refusal struct {
	groupcount.Move
	arrivedBefore int
}

// play makes moves in the smallest bundles that pay. It drops a bundle in which a move does not fit.
func play(trial *draft.Trial, moves []groupcount.Move) (refused []refusal) {
	arrived := map[int]int{}
	bundleEnd := 0
	for i, m := range moves {
		step, fits := trial.Try(m)
		if !fits {
			refused = append(refused, refusal{m, arrived[m.To]})
			bundleEnd = 0
			trial.Revert()
			continue
		}
		arrived[m.To]++
		if step.Helps == nil {
			// A move that only makes room belongs with the move that uses the room.
			user := slices.IndexFunc(moves[i+1:], func(later groupcount.Move) bool { return later.To == m.From })
			bundleEnd = max(bundleEnd, i+1+user)
		}
		if i >= bundleEnd {
			trial.KeepIfItPays()
		}
	}
	trial.Revert()
	return refused
}

// learn keeps the solver from making the same moves again. What shows only as jobs arrive, such as a site's own
// resource running out, becomes a cap on arrivals.
func (s *search) learn(refused []refusal) {
	if s.arrivals == nil {
		s.arrivals = &groupcount.Capacity{
			Limits:       slices.Repeat([]float64{groupcount.NoLimit}, s.problem.Containers),
			Amounts:      slices.Repeat([]float64{1}, len(s.ix.Jobs)),
			StartAmounts: make([]float64, len(s.ix.Jobs)),
		}
		s.problem.Capacities = append(s.problem.Capacities, *s.arrivals)
	}
	for _, m := range refused {
		if m.arrivedBefore > 0 {
			s.arrivals.Limits[m.To] = float64(m.arrivedBefore)
		} else {
			s.placement.banned[kindAt{s.placement.Kind(m.Object), m.To}] = true
		}
	}
}

// placement is the destinations less those that a trial refused.
type placement struct {
	*draft.Destinations
	banned map[kindAt]bool
}

type kindAt struct{ kind, container int }

func (p *placement) Allows(object, container int) bool {
	if len(p.banned) > 0 && p.banned[kindAt{p.Kind(object), container}] {
		return false
	}
	return p.Destinations.Allows(object, container)
}
