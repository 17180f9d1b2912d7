package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"condor-balancer/internal/groupcount"
	"condor-balancer/internal/groupcount/mip"
	"condor-balancer/internal/groupcount/oracle"
)

func solverTable(ctx context.Context, s settings) error {
	highs, err := mip.Find(s.highs, s.limit)
	if err != nil {
		return err
	}
	fmt.Println("| Hosts | Full | Jobs | Ours: violation, moves | Time | HiGHS: violation, moves | Time | Times faster |")
	fmt.Println("|---|---|---|---|---|---|---|---|")
	for _, fill := range []float64{0.85, 0.97} {
		for _, hosts := range []int{300, 1000} {
			for seed := range s.seeds {
				named, err := packedPool(seed, hosts, fill).Index()
				if err != nil {
					return err
				}
				fmt.Printf("| %d | %.0f%% | %d ", hosts, 100*fill, len(named.Objects))
				if err := compare(ctx, highs, named.Problem, filepath.Join(s.folder, "model.lp")); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func proof(optimal bool) string {
	if optimal {
		return "proven"
	}
	return "unproven"
}

func compare(ctx context.Context, highs *mip.Solver, p *groupcount.Problem, file string) (err error) {
	var ours groupcount.Result
	var times []time.Duration
	for range 5 {
		started := time.Now()
		ours, err = groupcount.Solve(ctx, p, groupcount.Options{})
		if err != nil {
			return err
		}
		times = append(times, time.Since(started))
	}
	slices.Sort(times)
	ourTime := times[len(times)/2]
	fmt.Printf("| %.4g, %.0f, %s | %.1f ms ", ours.Violation, ours.Cost, proof(ours.Optimal), 1000*ourTime.Seconds())

	program, err := writeProgram(p, ours.Violation, file)
	if err != nil {
		return err
	}
	started := time.Now()
	solution, err := highs.SolveFile(ctx, file)
	theirTime := time.Since(started)
	if err != nil {
		return err
	}
	if len(solution.Values) == 0 {
		fmt.Printf("| no answer | %.1f s | |\n", theirTime.Seconds())
		return nil
	}
	assignment, err := program.Assignment(func(variable string) float64 { return solution.Values[variable] })
	if err != nil {
		return err
	}
	theirs, valid := oracle.NewJudge(p).Score(assignment)
	if _, oursValid := oracle.NewJudge(p).Score(ours.Assignment); !valid || !oursValid {
		return fmt.Errorf("an assignment is not valid: ours %t, theirs %t", oursValid, valid)
	}
	fmt.Printf("| %.4g, %.0f, %s | %.1f s | %.0f |\n", theirs.Violation, theirs.Cost, proof(solution.Optimal),
		theirTime.Seconds(), theirTime.Seconds()/ourTime.Seconds())
	return nil
}

// writeProgram gives HiGHS the easier model, with hard constraints, whenever we have shown that they can be met.
func writeProgram(p *groupcount.Problem, violation float64, path string) (*groupcount.MIP, error) {
	program, err := groupcount.NewMIP(p)
	if err != nil {
		return nil, err
	}
	objective := program.Lexicographic(0.2)
	if violation == 0 {
		objective.Weights = groupcount.Score{Cost: 1}
		objective.AtMost.Violation = 0
	}
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return program, program.Write(file, objective)
}
