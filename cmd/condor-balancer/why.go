package main

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"regexp"

	"github.com/spf13/cobra"

	"condor-balancer/internal/daemon/control"
	"condor-balancer/internal/plan/explain"
	"condor-balancer/internal/view/report"
)

var jobID = regexp.MustCompile(`#|^\d+(\.\d+)?$`)

func (a *app) whyCommand() *cobra.Command {
	var q explain.Question
	command := &cobra.Command{
		Use:   "why (JOB | OWNER | NODE | GROUP) [SNAPSHOT]",
		Short: "Say why a job waits, or was moved or spared; or the same for an owner, a node or a group",
		Args: func(command *cobra.Command, arguments []string) error {
			if isNamedByFlag(q, arguments) {
				return cobra.MaximumNArgs(1)(command, arguments)
			}
			return cobra.RangeArgs(1, 2)(command, arguments)
		},
		RunE: does(func(ctx context.Context, arguments []string) error {
			switch {
			case isNamedByFlag(q, arguments):
			case jobID.MatchString(arguments[0]):
				q.Job = arguments[0]
				arguments = arguments[1:]
			default:
				q.Name = arguments[0]
				arguments = arguments[1:]
			}
			answer, err := a.answer(ctx, q, arguments)
			if err != nil {
				return err
			}
			return a.print(answer.Report())
		}),
	}
	command.Flags().StringVar(&q.Owner, "owner", "", "ask about the jobs of this `USER`")
	command.Flags().StringVar(&q.Node, "node", "", "ask about this `HOST`, or with a JOB about the two together")
	command.Flags().StringVar(&q.Group, "group", "", "ask about this accounting `GROUP`")
	command.MarkFlagsMutuallyExclusive("owner", "node", "group")
	return command
}

// isNamedByFlag is false for a JOB beside --node. A lone argument that exists is a snapshot, whatever it looks like.
func isNamedByFlag(q explain.Question, arguments []string) bool {
	if q.Node == "" || len(arguments) == 0 || !jobID.MatchString(arguments[0]) {
		return q.Owner+q.Node+q.Group != ""
	}
	_, err := os.Stat(arguments[0])
	return len(arguments) == 1 && err == nil
}

// answer asks the daemon. It reads the pool itself if there is none, or if the job is newer than its last cycle.
func (a *app) answer(ctx context.Context, q explain.Question, snapshot []string) (*report.Answer, error) {
	if len(snapshot) == 0 {
		paths, err := a.source.Salvage()
		if err != nil {
			return nil, err
		}
		answer, err := control.Client{Folder: paths.Policy.Service.StateDir}.Ask(ctx, q)
		if !errors.Is(err, control.ErrNoDaemon) && !errors.Is(err, control.ErrNotKnown) && !errors.Is(err, fs.ErrPermission) {
			return answer, err
		}
	}
	v, err := a.look(ctx, snapshot, explain.Attributes)
	if err != nil {
		return nil, err
	}
	made, ix, g, err := v.plan(ctx)
	if err != nil {
		return nil, err
	}
	defer announce("working out who starts when")()
	answer, err := explain.NewAsker(ix, made, g.History).Ask(q)
	return report.NewAnswer(answer, g.Decide(made).Refused), err
}
