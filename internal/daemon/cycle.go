package daemon

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"condor-balancer/internal/act/gate"
	"condor-balancer/internal/plan"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool"
)

// Status is what the daemon last saw and did. It is never changed once it is published.
type Status struct {
	Cycles, FailedCycles int
	Succeeded            time.Time
	Duration             time.Duration
	Err                  error

	// These are from the last cycle that got as far as a plan.
	State    *pool.State
	Plan     *plan.Plan
	Decision gate.Decision
	Standby  string
	Timeline []Point
}

// Status returns the newest status.
func (d *Daemon) Status() *Status { return d.status.Load() }

// Cycle reads the pool, plans, and begins the moves that the gate admits.
func (d *Daemon) Cycle(ctx context.Context) error {
	d.work.Lock()
	defer d.work.Unlock()
	status := *d.Status()
	began := d.clock.Uptime()
	status.Cycles++
	status.Err = d.cycle(ctx, &status)
	if status.Err != nil {
		status.FailedCycles++
	} else {
		status.Succeeded = d.clock.Now()
	}
	status.Duration = d.clock.Uptime() - began
	d.status.Store(&status)
	return status.Err
}

// needsLifetime is how many cycles the attributes that ads have named are asked for. The ads may be long gone.
const needsLifetime = 100

func (d *Daemon) cycle(ctx context.Context, status *Status) error {
	if settings := d.Settings(); settings != d.current || d.needs.Open || status.Cycles%needsLifetime == 0 {
		d.current = settings
		d.needs = settings.Needs()
	}
	p := d.current.Policy
	if err := d.poll(ctx); err != nil {
		return err
	}
	ads, err := d.pool.Read(ctx, d.needs, d.current.WantsHistory())
	if err != nil {
		return err
	}
	state := pool.NewState(ads)
	d.collector = ads.CollectorVersion
	made, err := d.current.Plan(ctx, state, d.journal.History(), d.journal.Controls())
	if err != nil {
		return err
	}
	status.State = state
	status.Plan = made
	status.Decision = gate.Decision{}
	status.chart()
	err = errors.Join(d.checkClock(), d.bid(ctx))
	decision := d.Gate().Decide(made)
	status.Standby = d.standby
	if d.standby != "" || err != nil {
		for _, m := range decision.Admitted {
			decision.Refused = append(decision.Refused, gate.Refusal{Move: m, Reason: d.standby})
		}
		decision.Admitted = nil
	}
	d.report(status, decision)
	status.Decision = decision
	if err != nil || d.standby != "" {
		return err
	}
	d.guards.observe(state, d.name)
	if err := errors.Join(d.tendFences(made), d.reserve(made, decision.Capacity)); err != nil {
		return err
	}
	if err := d.begin(ctx, decision.Admitted); err != nil {
		return err
	}
	kept := d.clock.Now().Add(-max(24*time.Hour, p.Budget.CoolDown, p.Budget.BreakerTime))
	return errors.Join(d.launch(ctx), d.admit(ctx, made, decision.Capacity), d.keepNegotiatorConfig(ctx), d.journal.Prune(p.Service.JournalMoves, kept))
}

func (d *Daemon) report(status *Status, decision gate.Decision) {
	made := status.Plan
	d.log.Info("cycle", "nodes", len(status.State.Nodes), "jobs", len(status.State.Jobs), "violations", len(made.Violations),
		"planned", len(made.Moves), "admitted", len(decision.Admitted), "unfixed", len(made.Unfixed))
	for _, gap := range made.Gaps {
		d.log.Warn("part of the pool is unknown", "what", gap)
	}
	var reasons []string
	for _, refusal := range decision.Refused {
		if !slices.Contains(reasons, refusal.Reason) {
			reasons = append(reasons, refusal.Reason)
			d.log.Info("moves must wait", "why", refusal.Reason)
		}
	}
	for _, u := range made.Unfixed {
		d.log.Debug("unfixed", "violation", u.String(), "why", u.Reason)
	}
}

// bid keeps the lease for as long as the mode is act, and otherwise gives it up.
func (d *Daemon) bid(ctx context.Context) error {
	p := d.Settings().Policy
	if p.Mode != policy.Act {
		d.standby = ""
		return d.lease.Release(ctx, d.lease.Posted() && d.spending())
	}
	standing, err := d.lease.Bid(ctx, p.Service.LeaseTime, d.clock.Now())
	if err == nil && standing.Rival.After(d.journal.Controls().Rival) {
		err = d.journal.SetControls(func(s *action.Controls) {
			s.Spent = standing.Rival
			s.Rival = standing.Rival
			s.SpentReason = "another balancer, or an earlier journal, acted on this pool"
		})
	}
	switch {
	case err != nil:
		d.standby = "the lease could not be renewed"
		return fmt.Errorf("%s: %w", d.standby, err)
	case standing.Holder != "":
		d.standby = "balancer " + standing.Holder + " holds the lease"
		d.log.Info("standing by", "holder", standing.Holder)
	default:
		d.standby = ""
	}
	return nil
}

func (d *Daemon) spending() bool {
	s := d.Gate().Spending()
	return s.Hour > 0 || s.LostCoreHours > 0
}

// maxSkew is how far two clocks may differ before a deadline means different things to them.
const maxSkew = 2 * time.Minute

// checkClock notices that the time was set. A jump ahead would otherwise refill the budgets and end every cool-down.
func (d *Daemon) checkClock() error {
	now := d.clock.Now()
	booted := now.Add(-d.clock.Uptime())
	jump := booted.Sub(d.booted)
	if jump > maxSkew {
		if err := d.journal.SetControls(func(s *action.Controls) {
			s.Spent = now
			s.SpentReason = "the clock jumped ahead"
		}); err != nil {
			return err
		}
	}
	d.booted = booted
	if jump.Abs() > maxSkew {
		d.log.Warn("the clock jumped; moves that are not yet vacated are withdrawn", "by", jump.Round(time.Second))
		clear(d.pending)
	}
	return nil
}

// PollEvery is how often moves in flight are looked at.
const PollEvery = 2 * time.Second

// Poll takes each open move as far as it can go now.
func (d *Daemon) Poll(ctx context.Context) error {
	d.work.Lock()
	defer d.work.Unlock()
	return d.poll(ctx)
}

func (d *Daemon) poll(ctx context.Context) error {
	if len(d.journal.Unfinished()) == 0 {
		return nil
	}
	if err := errors.Join(d.checkClock(), d.watch(ctx)); err != nil {
		return err
	}
	return d.launch(ctx)
}

// Settle polls until no move is open, or the uptime passes a deadline.
func (d *Daemon) Settle(ctx context.Context, deadline time.Duration) error {
	for len(d.journal.Unfinished()) > 0 && d.clock.Uptime() < deadline {
		if err := d.clock.Sleep(ctx, PollEvery); err != nil {
			return err
		}
		if err := d.Poll(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Once finishes what an earlier run left open, runs one cycle, and sees its moves to their end.
func (d *Daemon) Once(ctx context.Context) error {
	const never = time.Duration(1<<63 - 1)
	err := d.Poll(ctx)
	if err == nil {
		err = d.Settle(ctx, never)
	}
	if err == nil {
		err = errors.Join(d.Cycle(ctx), d.Settle(ctx, never))
	}
	return errors.Join(err, d.Stop(ctx))
}

// stopTime bounds the tidying up at exit. What is left undone expires by itself.
const stopTime = 30 * time.Second

// Stop withdraws the moves that are not yet vacated, and gives up the lease. Vacated jobs stay steered, so that they land.
func (d *Daemon) Stop(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTime)
	defer cancel()
	d.work.Lock()
	defer d.work.Unlock()
	clear(d.pending)
	err := d.poll(ctx)
	if err := d.lease.Release(ctx, d.spending()); err != nil {
		d.log.Warn("cannot give up the lease; it expires by itself", "error", err)
	}
	return err
}
