// Package mip runs an installed HiGHS or CBC on an LP file.
package mip

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"condor-balancer/internal/groupcount"
)

// Solver is one of the two programs.
type Solver struct {
	path  string
	cbc   bool
	limit time.Duration
}

// Find looks for a program named highs or cbc, on PATH or at the path given.
func Find(program string, limit time.Duration) (*Solver, error) {
	name := strings.ToLower(filepath.Base(program))
	if name != "highs" && name != "cbc" {
		return nil, fmt.Errorf("%q is not a known MIP solver; use highs or cbc", program)
	}
	path, err := exec.LookPath(program)
	if err != nil {
		return nil, fmt.Errorf("the MIP solver is not installed: %w", err)
	}
	return &Solver{path: path, cbc: name == "cbc", limit: limit}, nil
}

// Solve runs the program on one thread, to a proof or to its time limit.
func (s *Solver) Solve(ctx context.Context, write func(io.Writer) error) (groupcount.Solution, error) {
	folder, err := os.MkdirTemp("", "condor-balancer-mip-")
	if err != nil {
		return groupcount.Solution{}, err
	}
	defer os.RemoveAll(folder)
	model, err := os.Create(filepath.Join(folder, "model.lp"))
	if err != nil {
		return groupcount.Solution{}, err
	}
	defer model.Close()
	if err := write(model); err != nil {
		return groupcount.Solution{}, err
	}
	return s.SolveFile(ctx, model.Name())
}

// SolveFile is Solve for a file that exists. The program writes beside it.
func (s *Solver) SolveFile(ctx context.Context, model string) (groupcount.Solution, error) {
	seconds := fmt.Sprint(s.limit.Seconds())
	answer := model + ".solution"
	arguments := []string{model, "seconds", seconds, "ratioGap", "0", "solve", "solution", answer}
	if !s.cbc {
		if err := os.WriteFile(model+".options", []byte("threads = 1\nmip_rel_gap = 0\n"), 0o600); err != nil {
			return groupcount.Solution{}, err
		}
		arguments = []string{
			"--model_file",
			model,
			"--options_file",
			model + ".options",
			"--time_limit",
			seconds,
			"--solution_file",
			answer,
		}
	}
	// Debian's CBC 2.10 fails an assertion on about one program in a hundred, and on others with other settings.
	for _, setting := range [][]string{nil, {"presolve", "off"}, {"preprocess", "off"}} {
		solution, err := s.run(ctx, slices.Insert(slices.Clone(arguments), 1, setting...), answer)
		if crash, ok := errors.AsType[*exec.ExitError](err); !ok || !s.cbc || crash.Exited() || ctx.Err() != nil {
			return solution, err
		}
	}
	return groupcount.Solution{}, nil
}

func (s *Solver) run(ctx context.Context, arguments []string, answer string) (groupcount.Solution, error) {
	// Both look at their own clock only now and then.
	ctx, cancel := context.WithTimeout(ctx, 2*s.limit+time.Minute)
	defer cancel()
	command := exec.CommandContext(ctx, s.path, arguments...)
	command.Dir = filepath.Dir(answer)
	// HiGHS exits with 1 at its time limit, so only a missing answer is a failure.
	output, runErr := command.CombinedOutput()
	text, err := os.ReadFile(answer)
	if err != nil {
		return groupcount.Solution{}, fmt.Errorf(
			"%s gave no answer (%w): %s",
			s.path,
			cmp.Or(runErr, err),
			output[max(len(output)-300, 0):],
		)
	}
	return s.parse(string(text)), nil
}

func (s *Solver) parse(text string) groupcount.Solution {
	solution := groupcount.Solution{Values: map[string]float64{}}
	status, _, _ := strings.Cut(strings.TrimPrefix(text, "Model status\n"), "\n")
	solution.Optimal = strings.HasPrefix(status, "Optimal")
	if strings.Contains(status, "nfeasible") || strings.Contains(status, "no integer solution") {
		return solution
	}
	primal, _, _ := strings.Cut(text, "# Dual")
	for line := range strings.Lines(primal) {
		// HiGHS writes "name value", and CBC "index name value cost".
		fields := strings.Fields(strings.TrimPrefix(line, "**"))
		if s.cbc && len(fields) == 4 {
			fields = fields[1:3]
		}
		if len(fields) == 2 && strings.HasPrefix(fields[0], "x") {
			if value, err := strconv.ParseFloat(fields[1], 64); err == nil {
				solution.Values[fields[0]] = value
			}
		}
	}
	return solution
}
