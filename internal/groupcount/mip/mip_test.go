package mip_test

import (
	"os"
	"testing"
	"time"

	gc "condor-balancer/internal/groupcount"
	"condor-balancer/internal/groupcount/mip"
	"condor-balancer/internal/groupcount/oracle"
)

// With next to no budget the search proves little, so the installed solver has to find the optimum.
func TestAnInstalledSolverFinishesTheSearch(t *testing.T) {
	t.Parallel()
	for _, program := range []string{"cbc", "highs"} {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			solver, err := mip.Find(program, time.Minute)
			if err != nil && os.Getenv("CI") == "true" {
				t.Fatal(err)
			} else if err != nil {
				t.Skip(err)
			}
			finished := 0
			for seed := range uint64(250) {
				p := oracle.Random(seed, 3, 7)
				alone, _ := gc.Solve(t.Context(), p, gc.Options{Effort: 1e-9})
				if _, err := gc.NewMIP(p); err != nil || alone.Optimal {
					continue
				}
				finished++
				best, _ := gc.Solve(t.Context(), p, gc.Options{})
				result, err := gc.Solve(t.Context(), p, gc.Options{Effort: 1e-9, Finisher: solver})
				if err != nil {
					t.Fatalf("seed %d: %v", seed, err)
				}
				score, valid := oracle.NewJudge(p).Score(result.Assignment)
				if !valid || !result.Optimal || oracle.Compare(score, best.Score) != 0 {
					t.Errorf("seed %d: %+v, and the best is %+v", seed, result, best.Score)
				}
			}
			if finished < 50 {
				t.Errorf("only %d problems needed it", finished)
			}
		})
	}
}
