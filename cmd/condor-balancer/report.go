package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"condor-balancer/internal/advise/usage"
	"condor-balancer/internal/daemon/control"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/policy/load"
	"condor-balancer/internal/view/advice"
	"condor-balancer/internal/view/page"
)

func (a *app) reportCommand() *cobra.Command {
	var since, html string
	command := &cobra.Command{
		Use:   "report [SNAPSHOT]",
		Short: "Compare waits, use and violations before and after acting began, and show the price",
		Args:  cobra.MaximumNArgs(1),
		PreRunE: func(*cobra.Command, []string) error {
			_, err := parseSince(since, time.Now())
			return err
		},
		RunE: does(func(ctx context.Context, arguments []string) error {
			r, err := a.gains(ctx, since, arguments)
			if err != nil {
				return err
			}
			return errors.Join(a.print(r), writePage(html, func(w io.Writer) error { return page.Gains(w, r) }))
		}),
	}
	command.Flags().StringVar(&since, "since", "7d", "how far back to go: a `TIME` such as 12h, 7d or 2027-01-08")
	command.Flags().StringVar(&html, "html", "", htmlUsage)
	return command
}

func parseSince(text string, now time.Time) (time.Time, error) {
	if span, ok := policy.ParseSpan(strings.TrimPrefix(text, "-")); ok && span > 0 {
		return now.Add(-span), nil
	}
	since, err := policy.ParseTime(text, now.Local())
	if err != nil || since.After(now) {
		return since, fmt.Errorf(
			"--since is %.60q; use a length such as 12h or 7d, or a past date such as 2027-01-08 09:00",
			text,
		)
	}
	return since, nil
}

// gains goes by the daemon's record. Without one, the pool's own history still tells how long jobs have waited.
func (a *app) gains(ctx context.Context, sinceText string, snapshot []string) (*advice.Gains, error) {
	settings, err := a.load(len(snapshot) == 0)
	if err != nil {
		return nil, err
	}
	record := &usage.Record{}
	var moves []action.Record
	now := time.Now().Truncate(time.Second)
	if len(snapshot) == 0 {
		record, moves, err = readRecord(ctx, settings)
		if err != nil {
			return nil, err
		}
	}
	unrecorded := record.Seen.IsZero()
	if unrecorded {
		v, err := readPool(ctx, settings, snapshot)
		if err != nil {
			return nil, err
		}
		if len(moves) > 0 {
			record.ActingSince = moves[0].Began
		}
		record.Observe(usage.Look{State: v.state})
		now = v.state.Now
	}
	since, err := parseSince(sinceText, now)
	if err != nil {
		return nil, err
	}
	r := advice.NewGains(record.Compare(moves, since, now))
	if unrecorded {
		r.Notes = append(
			r.Notes,
			"No daemon's record is at hand, so there are only the waits of the jobs in the queues and histories.",
		)
	}
	return r, nil
}

func readRecord(ctx context.Context, settings *load.Settings) (*usage.Record, []action.Record, error) {
	folder := settings.Policy.Service.StateDir
	record, err := control.Client{Folder: folder}.Usage(ctx)
	if errors.Is(err, control.ErrNoDaemon) {
		record, err = usage.Load(folder)
	}
	if err != nil {
		return nil, nil, err
	}
	g, err := readGate(ctx, settings.Policy)
	return record, g.History.Records, err
}
