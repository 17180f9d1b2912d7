package groupcount_test

import (
	"context"
	"flag"
	"math"
	"reflect"
	"testing"

	gc "condor-balancer/internal/groupcount"
	"condor-balancer/internal/groupcount/oracle"
)

var problems = flag.Uint64("problems", 4000, "how many random problems to compare with brute force")

func solve(t *testing.T, seed uint64, p *gc.Problem, options gc.Options) gc.Result {
	t.Helper()
	result, err := gc.Solve(t.Context(), p, options)
	if err != nil {
		t.Fatal(err)
	}
	if score, valid := oracle.NewJudge(p).Score(result.Assignment); !valid || oracle.Compare(score, result.Score) != 0 {
		t.Fatalf("seed %d: the result claims %+v, but scores %+v and valid is %t", seed, result.Score, score, valid)
	}
	return result
}

func smallProblem(seed uint64) *gc.Problem {
	containers := 2 + int(seed%3)
	return oracle.Random(seed, containers, 1+int(seed/3)%(14-2*containers))
}

func TestSmallProblemsAgreeWithBruteForce(t *testing.T) {
	t.Parallel()
	for seed := range *problems {
		p := smallProblem(seed)
		full := solve(t, seed, p, gc.Options{})
		// With next to no budget, results are poor and unproven, which is where a bound can be too high.
		hasty := solve(t, seed, p, gc.Options{Effort: 1e-6})
		if !full.Optimal {
			t.Errorf("seed %d: not proven", seed)
		}
		oracle.NewJudge(p).Each(func(other gc.Score) {
			for _, r := range []gc.Result{full, hasty} {
				if r.Optimal && oracle.Compare(other, r.Score) < 0 {
					t.Fatalf("seed %d: %+v is called optimal, but %+v is better", seed, r.Score, other)
				}
				asGood := oracle.Compare(gc.Score{Violation: other.Violation, Goal: other.Goal, Cost: r.Cost}, r.Score) <= 0
				if asGood && other.Cost < r.LowerBound-1e-7 {
					t.Fatalf("seed %d: the bound %g of %+v is above %+v", seed, r.LowerBound, r.Score, other)
				}
			}
		})
	}
}

func TestAGoalBuysOnlyMovesThatAreWorthTheirPrice(t *testing.T) {
	t.Parallel()
	const price = 1.5
	total := func(s gc.Score) gc.Score { return gc.Score{Violation: s.Violation, Cost: price*s.Goal + s.Cost} }
	for seed := range *problems / 4 {
		p := smallProblem(seed)
		result := solve(t, seed, p, gc.Options{GoalPrice: price})
		oracle.NewJudge(p).Each(func(other gc.Score) {
			if oracle.Compare(total(other), total(result.Score)) < 0 {
				t.Fatalf("seed %d: %+v is a better buy than %+v", seed, other, result.Score)
			}
		})
	}
}

func TestOrderedMovesFitWhenTheirTurnComes(t *testing.T) {
	t.Parallel()
	for seed := range *problems / 4 {
		p := oracle.Random(seed, 3+int(seed%5), 4+int(seed%23))
		result := solve(t, seed, p, gc.Options{Ordered: true, Effort: 0.01})
		capacitiesOnly := &gc.Problem{Containers: p.Containers, Objects: p.Objects}
		for _, c := range p.Capacities {
			if c.Bound == gc.Max {
				capacitiesOnly.Capacities = append(capacitiesOnly.Capacities, c)
			}
		}
		judge := oracle.NewJudge(capacitiesOnly)
		at := make([]int, len(p.Objects))
		for object, o := range p.Objects {
			at[object] = o.Start
		}
		for i, m := range result.Moves {
			if at[m.Object] != m.From || m.From != p.Objects[m.Object].Start || m.From == m.To {
				t.Fatalf("seed %d: move %d, %+v, is not from the object's start", seed, i, m)
			}
			at[m.Object] = m.To
			if _, fits := judge.Score(at); !fits {
				t.Fatalf("seed %d: move %d, %+v, does not fit", seed, i, m)
			}
		}
		if !reflect.DeepEqual(at, result.Assignment) {
			t.Fatalf("seed %d: the moves lead to %v, not to %v", seed, at, result.Assignment)
		}
	}
}

func TestLargerProblemsAreValidAndRepeatable(t *testing.T) {
	t.Parallel()
	for seed := range uint64(60) {
		p := oracle.Random(seed, 20, 200)
		options := gc.Options{Effort: 0.01}
		first := solve(t, seed, p, options)
		second := solve(t, seed, p, options)
		if !reflect.DeepEqual(first, second) {
			t.Fatalf("seed %d: two runs differ", seed)
		} else if first.LowerBound > first.Cost || math.IsNaN(first.LowerBound) {
			t.Fatalf("seed %d: the bound is %g", seed, first.LowerBound)
		}
	}
}

func TestADeadlineOnlyCancels(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := gc.Solve(ctx, oracle.Random(1, 20, 200), gc.Options{}); err == nil {
		t.Error("a cancelled search gave a result")
	}
}
