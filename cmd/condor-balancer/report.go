package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"condor-balancer/internal/advise/usage"
	"condor-balancer/internal/daemon/control"
	"condor-balancer/internal/negotiator"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/view/advice"
	"condor-balancer/internal/view/page"
	"condor-balancer/internal/view/words"
)

type reporting struct {
	*app
	since, until, finished, html, csv string
	all                               bool
}

func (a *app) reportCommand() *cobra.Command {
	r := &reporting{app: a}
	command := &cobra.Command{
		Use:   "report [SNAPSHOT | HISTORY]",
		Short: "Show where the cores went in a period, and who got them, beside the period before",
		Args:  cobra.MaximumNArgs(1),
		PreRunE: func(*cobra.Command, []string) error {
			if r.csv == "-" && r.json {
				return errors.New("--csv - and --json both print; give --csv a file")
			}
			_, _, err := r.period(time.Now())
			return err
		},
		RunE: does(r.run),
	}
	flags := command.Flags()
	flags.StringVar(
		&r.since,
		"since",
		"",
		"the period's start: a `TIME` such as 12h, 30d or 2027-01-01 (default 7d, or all of a history)",
	)
	flags.StringVar(&r.until, "until", "", "its end, a `TIME` in the past (default now)")
	flags.StringVar(&r.finished, "history", "", historyUsage)
	flags.StringVar(&r.html, "html", "", htmlUsage)
	flags.StringVar(&r.csv, "csv", "", "also write the figures to this `FILE` as CSV, or with - only print that")
	flags.BoolVar(&r.all, "all", false, allUsage)
	return command
}

func pastTime(flag, text string, now time.Time) (time.Time, error) {
	if span, ok := policy.ParseSpan(strings.TrimPrefix(text, "-")); ok && span > 0 {
		return now.Add(-span), nil
	}
	t, err := policy.ParseTime(text, now.Local())
	if err != nil || t.After(time.Now()) && t.After(now) {
		return t, fmt.Errorf(
			"--%s is %.60q; use a length such as 12h or 7d, or a past date such as 2027-01-08 09:00",
			flag,
			text,
		)
	}
	return t, nil
}

const usualPeriod = 7 * 24 * time.Hour

func (r *reporting) period(now time.Time) (since, until time.Time, err error) {
	if until = now; r.until != "" {
		if until, err = pastTime("until", r.until, now); err != nil {
			return since, until, err
		}
	}
	if r.since == "" {
		return until.Add(-usualPeriod), until, nil
	}
	if since, err = pastTime("since", r.since, now); err == nil && !since.Before(until) {
		err = fmt.Errorf("--since is %s, which is not before the end, %s", words.Moment(since), words.Moment(until))
	}
	return since, until, err
}

func (r *reporting) run(ctx context.Context, arguments []string) error {
	var gains *advice.Gains
	var err error
	if len(arguments) == 0 && r.finished == "" {
		gains, err = r.fromRecord(ctx)
	}
	if gains == nil && err == nil {
		gains, err = r.fromJobs(ctx, arguments)
	}
	if err != nil {
		return err
	}
	gains.All = r.all
	if r.csv == "-" {
		err = gains.WriteCSV(os.Stdout)
	} else {
		err = errors.Join(r.print(gains), writePage(r.csv, gains.WriteCSV))
	}
	return errors.Join(err, writePage(r.html, func(w io.Writer) error { return page.Gains(w, gains) }))
}

// fromRecord returns nil if no daemon has kept one.
func (r *reporting) fromRecord(ctx context.Context) (gains *advice.Gains, err error) {
	settings, err := r.load(true)
	if err != nil {
		return nil, err
	}
	since, until, err := r.period(time.Now().Truncate(time.Second))
	if err != nil {
		return nil, err
	}
	folder := settings.Policy.Service.StateDir
	if err := (control.Client{Folder: folder}).StoreUsage(ctx); err != nil && !errors.Is(err, control.ErrNoDaemon) {
		return nil, err
	}
	record, err := usage.Load(folder, usage.PreviousSince(since, until))
	if err != nil || record.Seen.IsZero() {
		return nil, err
	}
	g, err := readGate(ctx, settings.Policy)
	return advice.NewGains(record.Compare(g.History.Records, since, until)), err
}

// fromJobs gives what the queues and the histories can tell.
func (r *reporting) fromJobs(ctx context.Context, arguments []string) (*advice.Gains, error) {
	if len(arguments) == 0 && r.finished != "" {
		arguments, r.finished = []string{r.finished}, ""
	}
	v, err := r.lookBack(ctx, arguments, r.finished)
	if err != nil {
		return nil, err
	}
	since, until, err := r.period(v.state.Now)
	if err != nil {
		return nil, err
	}
	if isHistory := len(v.state.Slots)+len(v.state.Jobs) == 0; isHistory && len(arguments) > 0 {
		begins := usage.BeginningOf(v.state)
		if begins.IsZero() {
			return nil, fmt.Errorf(
				"%s:1: no job in it tells when it ran; that takes RemoteWallClockTime and a date",
				arguments[0],
			)
		}
		if r.since == "" && begins.Before(until) {
			since = begins
		}
	}
	var record usage.Record
	record.Observe(usage.Look{State: v.state, Groups: negotiator.ReadAccounts(v.state, v.Site).Groups()})
	gains := advice.NewGains(record.Compare(nil, since, until))
	gains.Notes = []string{
		"No daemon's record is at hand, so this is what the jobs' ads tell: nothing of idle cores or of dues.",
	}
	return gains, nil
}
