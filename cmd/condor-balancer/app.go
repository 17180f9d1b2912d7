package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/hashicorp/go-hclog"

	"condor-balancer/internal/act/gate"
	"condor-balancer/internal/act/journal"
	"condor-balancer/internal/daemon"
	"condor-balancer/internal/daemon/control"
	"condor-balancer/internal/htcondor/tools"
	"condor-balancer/internal/plan"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/policy/load"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/snapshot"
	"condor-balancer/internal/view/report"
)

// app holds the flags that all commands share.
type app struct {
	source load.Source
	json   bool
}

func (a *app) print(r report.Report) error { return report.Write(os.Stdout, r, a.json) }

func warn(message string) { fmt.Fprintln(stderr, "condor-balancer: warning:", report.Plain(message)) }

func (a *app) load(live bool) (*load.Settings, error) {
	a.source.Live = live
	settings, err := a.source.Load()
	if err != nil {
		return nil, err
	}
	for _, warning := range settings.Warnings {
		warn(warning)
	}
	return settings, nil
}

func connect(settings *load.Settings) *tools.Client {
	return tools.New(settings.Policy.Service.ToolTimeout)
}

func newLogger(s policy.Service) hclog.Logger {
	options := &hclog.LoggerOptions{Name: "condor-balancer", Level: hclog.LevelFromString(s.LogLevel), Output: stderr}
	if s.LogFormat == "json" {
		options.JSONFormat = true
		options.Output = os.Stderr
	}
	return hclog.New(options)
}

// view is a pool, live or recorded, with the settings to judge it by.
type view struct {
	*load.Settings
	state *pool.State
	live  bool
}

// look reads the snapshot that the arguments name, or else the live pool.
func (a *app) look(ctx context.Context, arguments []string) (view, error) {
	settings, err := a.load(len(arguments) == 0)
	if err != nil {
		return view{}, err
	}
	return readPool(ctx, settings, arguments)
}

func readPool(ctx context.Context, settings *load.Settings, arguments []string) (v view, err error) {
	v.Settings = settings
	v.live = len(arguments) == 0
	var ads *pool.Ads
	if v.live {
		ads, err = connect(v.Settings).Read(ctx, plan.Needs(v.Policy, v.Ranks), plan.NeedsHistory(v.Policy))
	} else {
		ads, err = snapshot.Read(arguments[0])
	}
	if err != nil {
		return v, err
	}
	for _, doubt := range ads.Misread {
		warn(doubt)
	}
	v.state = pool.NewState(ads)
	v.Settings, err = settings.At(&ads.Site)
	return v, err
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
	made, err := plan.Make(ctx, daemon.PlanInput(v.Settings, v.state, g))
	return made, g, err
}

// readGate gets the journal from the daemon, or else from the disk.
func readGate(ctx context.Context, p *policy.Policy) (*gate.Gate, error) {
	g := &gate.Gate{Policy: p, Now: time.Now()}
	ledger, err := control.Client{Folder: p.Service.StateDir}.Ledger(ctx)
	g.History = action.NewHistory(ledger.Moves)
	g.Controls = ledger.Controls
	g.History.Events = ledger.Events
	if !errors.Is(err, control.ErrNoDaemon) {
		return g, err
	}
	j, err := journal.Inspect(p.Service.StateDir)
	if errors.Is(err, fs.ErrNotExist) {
		return g, nil
	}
	if err != nil {
		return g, err
	}
	defer j.Close()
	g.History = j.History()
	g.Controls = j.Controls()
	return g, nil
}
