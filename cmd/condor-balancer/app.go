package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/hashicorp/go-hclog"

	"condor-balancer/internal/action"
	"condor-balancer/internal/condor"
	"condor-balancer/internal/control"
	"condor-balancer/internal/gate"
	"condor-balancer/internal/journal"
	"condor-balancer/internal/plan"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/report"
	"condor-balancer/internal/site"
	"condor-balancer/internal/snapshot"
)

// app holds the flags that all commands share.
type app struct {
	source site.Source
	json   bool
}

func (a *app) print(r report.Report) error { return report.Write(os.Stdout, r, a.json) }

func warn(message string) { fmt.Fprintln(stderr, "condor-balancer: warning:", report.Plain(message)) }

func (a *app) load(ctx context.Context, live bool) (*site.Settings, error) {
	a.source.Live = live
	settings, err := a.source.Load(ctx)
	if err != nil {
		return nil, err
	}
	for _, warning := range settings.Warnings {
		warn(warning)
	}
	return settings, nil
}

func connect(settings *site.Settings) *condor.Client {
	return condor.New(settings.Policy.Service.ToolTimeout)
}

func newLogger(s policy.Service) hclog.Logger {
	options := &hclog.LoggerOptions{Name: "condor-balancer", Level: hclog.LevelFromString(s.LogLevel), Output: stderr}
	if s.LogFormat == "json" {
		options.JSONFormat, options.Output = true, os.Stderr
	}
	return hclog.New(options)
}

// view is a pool, live or recorded, with the settings to judge it by.
type view struct {
	*site.Settings
	state *pool.State
	live  bool
}

// look reads the snapshot that the arguments name, or else the live pool.
func (a *app) look(ctx context.Context, arguments []string) (view, error) {
	settings, err := a.load(ctx, len(arguments) == 0)
	if err != nil {
		return view{}, err
	}
	return readPool(ctx, settings, arguments)
}

func readPool(ctx context.Context, settings *site.Settings, arguments []string) (v view, err error) {
	v.Settings, v.live = settings, len(arguments) == 0
	var ads *pool.Ads
	if v.live {
		ads, err = connect(v.Settings).Read(ctx, v.Needs(), v.WantsHistory())
	} else {
		ads, err = snapshot.Read(arguments[0])
	}
	if err != nil {
		return v, err
	}
	v.state = pool.NewState(ads)
	return v, nil
}

// plan plans as the daemon would. Only the live pool has a journal.
func (v view) plan(ctx context.Context) (*plan.Plan, *gate.Gate, error) {
	// The time zone of whoever reads a snapshot must not change its plan.
	g := &gate.Gate{Policy: v.Policy, History: action.NewHistory(nil), Now: v.state.Now.UTC()}
	if v.live {
		if known, err := readGate(ctx, v.Policy); err != nil {
			warn("earlier moves and their cool-downs are left out: " + err.Error())
		} else {
			g = known
		}
	}
	made, err := v.Plan(ctx, v.state, g.History, g.Switches)
	return made, g, err
}

// readGate gets the journal from the daemon, or else from the disk.
func readGate(ctx context.Context, p *policy.Policy) (*gate.Gate, error) {
	g := &gate.Gate{Policy: p, Now: time.Now()}
	ledger, err := control.Client{Folder: p.Service.StateDir}.Ledger(ctx)
	g.History, g.Switches = action.NewHistory(ledger.Moves), ledger.Switches
	if g.History.Events = ledger.Events; !errors.Is(err, control.ErrNoDaemon) {
		return g, err
	}
	j, err := journal.Inspect(p.Service.StateDir)
	if errors.Is(err, fs.ErrNotExist) {
		return g, nil
	} else if err != nil {
		return g, err
	}
	defer j.Close()
	g.History, g.Switches = j.History(), j.Switches()
	return g, nil
}
