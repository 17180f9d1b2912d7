package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"

	"condor-balancer/internal/act/gate"
	"condor-balancer/internal/act/journal"
	"condor-balancer/internal/classad"
	"condor-balancer/internal/daemon"
	"condor-balancer/internal/daemon/control"
	"condor-balancer/internal/forecast"
	"condor-balancer/internal/htcondor/command"
	"condor-balancer/internal/htcondor/tools"
	"condor-balancer/internal/plan"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/plan/index"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/policy/load"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/snapshot"
	"condor-balancer/internal/view/terminal"
)

// app holds the flags that all commands share.
type app struct {
	source load.Source
	json   bool
}

func (a *app) print(r terminal.Report) error { return terminal.Write(os.Stdout, r, a.json) }

// listFlag adds the names of each use of a flag to a list. They may come from a file, as in --nodes "$(cat nodes.txt)".
func listFlag(list *[]string) func(string) error {
	return func(text string) error {
		names, err := pool.ExpandHosts(strings.TrimPrefix(text, "\uFEFF"))
		if err == nil && len(names) == 0 {
			return errors.New("it names nothing")
		}
		*list = append(*list, names...)
		return err
	}
}

func spanFlag(span *time.Duration) func(string) error {
	return func(text string) error {
		var ok bool
		if *span, ok = policy.ParseSpan(text); !ok {
			return errors.New("use a time such as 90s or 5m")
		}
		return nil
	}
}

func warn(message string) {
	fmt.Fprintln(stderr, "condor-balancer: warning:", terminal.Abridged(terminal.Plain(message)))
}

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

// loadToStop makes do with a config that is wrong, since stopping must work while someone edits it.
func (a *app) loadToStop() (*load.Settings, error) {
	settings, err := a.source.Load()
	if err == nil {
		return settings, nil
	}
	warn("going on without the policy: " + err.Error())
	return a.source.Salvage()
}

func connect(settings *load.Settings) *tools.Client {
	client := tools.New(settings.Policy.Service.ToolTimeout)
	client.Warn = warn
	return client
}

// connectAsService lets root act, or check the rights, as the packaged daemon does: with its user and its tokens.
func connectAsService(settings *load.Settings) *tools.Client {
	client := connect(settings)
	chosen := os.Getenv("CONDOR_CONFIG") != "" || os.Getenv("_CONDOR_SEC_TOKEN_DIRECTORY") != ""
	if tokens, _ := os.ReadDir(command.ServiceTokens); len(tokens) == 0 || os.Geteuid() != 0 || chosen {
		return client
	}
	account, err := command.ServiceAccount()
	if err != nil {
		return client
	}
	return client.As(account)
}

func hostName() string {
	host, _ := os.Hostname() // only a label
	return host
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

// look reads the snapshot that the arguments name, or else the live pool. Of that it reads what a plan needs, and
// what some further expressions, which may be nil, name.
func (a *app) look(ctx context.Context, arguments []string, further ...*classad.Expr) (view, error) {
	settings, err := a.load(len(arguments) == 0)
	if err != nil {
		return view{}, err
	}
	return readPool(ctx, settings, arguments, further...)
}

func readPool(
	ctx context.Context,
	settings *load.Settings,
	arguments []string,
	further ...*classad.Expr,
) (view, error) {
	ads, err := readAds(ctx, settings, arguments, further...)
	if err != nil {
		return view{}, err
	}
	return view{Settings: settings, live: len(arguments) == 0}.of(ads)
}

func readAds(
	ctx context.Context,
	settings *load.Settings,
	arguments []string,
	further ...*classad.Expr,
) (*pool.Ads, error) {
	defer announce("reading the pool")()
	if len(arguments) > 0 {
		return snapshot.Read(arguments[0])
	}
	return readLive(
		ctx,
		settings,
		plan.Needs(settings.Policy, settings.Ranks, further...),
		plan.HistoryNeeds(settings.Policy),
	)
}

// of returns the view with a pool, and with the settings under that pool's policy.
func (v view) of(ads *pool.Ads) (_ view, err error) {
	for _, doubt := range ads.Misread {
		warn(doubt)
	}
	v.state = pool.NewState(ads)
	v.Settings, err = v.In(v.state)
	return v, err
}

// readLive adds to the pool's ads the run times that a daemon on this host has learned.
func readLive(ctx context.Context, settings *load.Settings, needs *pool.Needs, history []string) (*pool.Ads, error) {
	ads, err := connect(settings).Read(ctx, needs, history)
	if err != nil {
		return ads, err
	}
	ads.RunTimes, err = forecast.Load(settings.Policy.Service.StateDir)
	if err != nil && !errors.Is(err, fs.ErrPermission) {
		warn("forecasts go by the schedds' histories alone: " + err.Error())
	}
	return ads, nil
}

// gate returns the gate as the daemon has it. Only the live pool has a journal. It warns of what it could not read, and
// returns that too, beside a gate without it.
func (v view) gate(ctx context.Context) (g *gate.Gate, unread error) {
	// The time zone of whoever reads a snapshot must not change its plan.
	g = &gate.Gate{Policy: v.Policy, History: action.NewHistory(nil), Now: v.state.Now.UTC()}
	if !v.live {
		return g, nil
	}
	known, journalErr := readGate(ctx, v.Policy)
	if journalErr != nil {
		warn("earlier moves, their cool-downs and any pause are left out: " + journalErr.Error())
	} else {
		g = known
	}
	posted, err := connect(v.Settings).Drains(ctx)
	if err != nil {
		warn("the drains of other balancers are left out: " + err.Error())
	}
	g.Controls.Drains = action.MergeDrains(g.Controls.Drains, posted, v.state.Now)
	return g, cmp.Or(journalErr, err)
}

// plan plans as the daemon would.
func (v view) plan(ctx context.Context) (*plan.Plan, *index.Index, *gate.Gate, error) {
	g, _ := v.gate(ctx) // it has warned
	defer announce("planning")()
	made, ix, err := plan.MakeWithIndex(ctx, daemon.PlanInput(v.Settings, v.state, g))
	return made, ix, g, err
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
