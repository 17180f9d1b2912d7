package main

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"condor-balancer/internal/groupcount"
	"condor-balancer/internal/groupcount/problemfile"
	"condor-balancer/internal/view/admin"
)

func (a *app) solveCommand() *cobra.Command {
	var lp bool
	command := &cobra.Command{
		Use: "solve FILE", Short: "Solve a group-count problem given as JSON (- is standard input)", Args: cobra.ExactArgs(1),
		RunE: does(func(ctx context.Context, arguments []string) error {
			settings, err := a.load(false)
			if err != nil {
				return err
			}
			named, err := readProblem(arguments[0])
			if err != nil {
				return err
			}
			if lp {
				return writeLP(arguments[0], named.Problem)
			}
			result, err := groupcount.Solve(
				ctx,
				named.Problem,
				groupcount.Options{Effort: settings.Policy.Solver.Effort, Finisher: settings.Finisher},
			)
			if err != nil {
				return err
			}
			return a.print(new(admin.Solution(named.Answer(result))))
		}),
	}
	command.Flags().BoolVar(&lp, "lp", false, "print the problem as a MIP in LP format instead")
	return command
}

// maxProblemBytes is enough for some two million objects.
const maxProblemBytes = 256 << 20

func readProblem(path string) (named *problemfile.Named, err error) {
	file := os.Stdin
	if path != "-" {
		file, err = os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
	}
	data, err := io.ReadAll(io.LimitReader(file, maxProblemBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxProblemBytes {
		return nil, fmt.Errorf("%s: the problem is larger than %d MiB", path, maxProblemBytes>>20)
	}
	return problemfile.Read(path, data)
}

// lpResolution is the least difference in violation or goal that the one objective of an LP file puts before any cost.
const lpResolution = 0.01

func writeLP(path string, p *groupcount.Problem) error {
	program, err := groupcount.NewMIP(p)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return program.Write(os.Stdout, program.Lexicographic(lpResolution))
}
