package main

import (
	"context"
	"errors"
	"io/fs"
	"regexp"

	"github.com/spf13/cobra"

	"condor-balancer/internal/daemon"
	"condor-balancer/internal/daemon/control"
	"condor-balancer/internal/plan/explain"
	"condor-balancer/internal/plan/index"
	"condor-balancer/internal/view/report"
)

var jobID = regexp.MustCompile(`#|^\d+(\.\d+)?$`)

func (a *app) whyCommand() *cobra.Command {
	var q report.Question
	command := &cobra.Command{
		Use:   "why (JOB | OWNER | NODE) [SNAPSHOT]",
		Short: "Say why a job waits, or was moved or spared; or the same for an owner or a node",
		Args: func(command *cobra.Command, arguments []string) error {
			if q.Owner != "" || q.Node != "" {
				return cobra.MaximumNArgs(1)(command, arguments)
			}
			return cobra.RangeArgs(1, 2)(command, arguments)
		},
		RunE: does(func(ctx context.Context, arguments []string) error {
			switch {
			case q.Owner != "" || q.Node != "":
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
	command.Flags().StringVar(&q.Node, "node", "", "ask about this `HOST`")
	command.MarkFlagsMutuallyExclusive("owner", "node")
	return command
}

// answer asks the daemon. It reads the pool itself if there is none, or if the job is newer than its last cycle.
func (a *app) answer(ctx context.Context, q report.Question, snapshot []string) (*report.Answer, error) {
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
	made, g, err := v.plan(ctx)
	if err != nil {
		return nil, err
	}
	asker := explain.NewAsker(index.New(daemon.PlanInput(v.Settings, v.state, g)), made, g.History)
	return report.Ask(asker, q, g.Decide(made).Refused)
}
