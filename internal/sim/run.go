package sim

import (
	"context"
	"time"

	"github.com/hashicorp/go-hclog"

	"condor-balancer/internal/act/journal"
	"condor-balancer/internal/advise/usage"
	"condor-balancer/internal/daemon"
	"condor-balancer/internal/plan/index"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/policy/load"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/sim/outcome"
	"condor-balancer/internal/sim/workload"
)

// Contender is one way to run a pool.
type Contender struct {
	Name, Detail string
	Setup        Setup
	Settings     *load.Settings // nil without the balancer
}

// Balanced returns the contender that runs the balancer, with the HTCondor config that it generates on top of the
// site's.
func Balanced(name string, settings *load.Settings) Contender {
	setup := siteSetup(settings.Site)
	setup.Site = settings.SiteWithQuotas()
	setup.Ranks = settings.Ranks
	setup.Policy = settings.Policy
	if ranks := &settings.Ranks; ranks.Pre.Generated || ranks.Post.Generated {
		setup.DepthFirst = !ranks.Pre.Generated || !policy.Spreads(ranks.Pre.Expr)
	}
	return Contender{Name: name, Setup: setup, Settings: settings}
}

// Driver runs the real daemon against a simulated pool.
type Driver struct {
	*Pool
	Daemon  *daemon.Daemon // nil without the balancer
	Journal *journal.Journal
	// SkipsCycles leaves out the cycles that have nothing new to go by, for a run at which nobody looks.
	SkipsCycles bool
	due         time.Duration
	lastCycle   moment
}

// NewDriver builds the pool and its daemon.
func NewDriver(scenario *workload.Scenario, c Contender, log hclog.Logger) *Driver {
	d := &Driver{Pool: New(scenario, c.Setup), Journal: journal.InMemory()}
	if c.Settings != nil {
		d.Daemon = daemon.New(d.Pool, d.Journal, c.Settings, d.Pool, log, "sim")
	}
	return d
}

// pollEvery is longer than the real daemon's, which changes nothing while the negotiator runs once a minute.
const pollEvery = 20 * time.Second

// RunUntil runs the pool and the daemon up to a time since the start.
func (d *Driver) RunUntil(ctx context.Context, end time.Duration) (err error) {
	for err == nil && d.Uptime() < end {
		next := end
		switch {
		case d.Daemon == nil:
		case d.Uptime() >= d.due:
			if !d.SkipsCycles || d.needsCycle() {
				d.lastCycle = d.now
				d.reservationIsStale = false
				err = d.Daemon.Cycle(ctx)
				d.meter.hold(d.Journal.Controls().Reserved)
			}
			d.due = d.Uptime() + d.Daemon.Settings().Policy.Service.Interval
		default:
			err = d.Daemon.Poll(ctx)
		}
		if d.Daemon != nil {
			next = min(end, d.due)
			if len(d.Journal.Unfinished()) > 0 {
				next = min(next, d.Uptime()+pollEvery)
			}
		}
		d.Advance(max(next-d.Uptime(), time.Second))
		if err == nil {
			err = ctx.Err()
		}
	}
	return err
}

// timelinePoints is how often a run is looked at, for its chart and for violations.
const timelinePoints = 200

// Run simulates a whole scenario. yardstick has the rules by which every contender is judged, and progress is told of
// each part of the run that is done.
func Run(
	ctx context.Context,
	scenario *workload.Scenario,
	c Contender,
	yardstick *policy.Policy,
	progress func(share float64),
) (outcome.Outcome, error) {
	d := NewDriver(scenario, c, hclog.NewNullLogger())
	d.SkipsCycles = true
	var timeline []usage.Point
	broken := 0
	for i := range time.Duration(timelinePoints) {
		if err := d.RunUntil(ctx, (scenario.Length / timelinePoints * (i + 1)).Round(time.Second)); err != nil {
			return outcome.Outcome{}, err
		}
		point := d.point()
		if yardstick != nil && len(yardstick.Rules) > 0 {
			ads, _ := d.Read(ctx, nil, nil) // a simulated pool always answers
			point.Violations = brokenConstraints(yardstick, pool.NewState(ads))
		}
		timeline = append(timeline, point)
		broken += min(point.Violations, 1)
		progress(1.0 / timelinePoints)
	}
	o := d.outcome()
	o.Timeline = timeline
	o.InViolation = float64(broken) / timelinePoints
	return o, nil
}

func brokenConstraints(p *policy.Policy, state *pool.State) (count int) {
	ix := index.New(index.Input{Policy: p, State: state})
	for _, b := range ix.Breaches {
		if ix.Rules[b.Rule].Kind == policy.Constraint {
			count++
		}
	}
	return count
}
