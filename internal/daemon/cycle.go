package daemon

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"condor-balancer/internal/act/admission"
	"condor-balancer/internal/act/gate"
	"condor-balancer/internal/advise"
	"condor-balancer/internal/htcondor/tools"
	"condor-balancer/internal/plan"
	"condor-balancer/internal/plan/index"
	"condor-balancer/internal/policy/load"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/reason"
	"condor-balancer/internal/view/status"
	"condor-balancer/internal/view/words"
)

// lastCycle is never changed once it is published.
type lastCycle struct {
	status.Status
	index  *index.Index // that the plan was made from
	advice func() advise.Advice
}

// Cycle reads the pool, plans, and begins the moves that the gate admits.
func (d *Daemon) Cycle(ctx context.Context) error {
	d.work.Lock()
	defer d.work.Unlock()
	began := d.Uptime()
	c := *d.last.Load()
	c.Cycles++
	c.Err = d.cycle(ctx, &c)
	if c.Err != nil {
		c.FailedCycles++
	} else {
		c.Succeeded = d.Now()
	}
	c.Duration = d.Uptime() - began
	d.last.Store(&c)
	return c.Err
}

func (d *Daemon) cycle(ctx context.Context, c *lastCycle) error {
	began := d.Uptime()
	if err := d.Journal.Check(); err != nil {
		return err
	}
	if err := d.poll(ctx); err != nil {
		return err
	}
	if err := d.shareDrains(ctx); err != nil {
		return err
	}
	state, settings, err := d.reader.read(ctx, d.Settings(), d.Journal.Controls().Drains)
	if err != nil {
		return err
	}
	if err := d.raiseAlarms(ctx, state, settings); err != nil {
		return err
	}
	if err := d.forgetDrains(state.Ads.Stamped()); err != nil {
		return err
	}
	d.learner.learn(state)
	input := PlanInput(settings, state, d.Gate())
	input.Model = d.learner.model
	made, ix, err := plan.MakeWithIndex(ctx, input)
	if err != nil {
		return err
	}
	c.Saw(state, made)
	c.index = ix
	// Matching fills an index's caches, and questions are asked of this one meanwhile.
	c.advice = sync.OnceValue(func() advise.Advice { return advise.Examine(index.New(ix.Input)) })

	d.lease.Observe(state)
	err = errors.Join(d.checkClock(), d.lease.Renew(ctx))
	c.Standby = d.lease.Standby()
	c.Decision = d.Gate().Decide(made)
	mayAct := err == nil && !c.Standby.Applies()
	if why := d.lease.WhyNotEvict(); !mayAct || why.Applies() {
		c.Decision.RefuseAll(why)
	}
	d.logCycle(&c.Status)
	defer func() { d.recorder.observe(c, d.Uptime()-began) }()
	if !mayAct {
		return err
	}
	return d.carryOut(ctx, settings, state, made, c.Decision)
}

func (d *Daemon) raiseAlarms(ctx context.Context, state *pool.State, settings *load.Settings) error {
	history := d.Journal.History()
	err := d.mover.Aftercare(ctx, state, history)
	for _, alarm := range d.watch.Look(state, settings.Site, history) {
		err = errors.Join(err, d.Alarm(alarm))
	}
	return err
}

// PlanInput gathers what a plan depends on. g has the journal.
func PlanInput(settings *load.Settings, state *pool.State, g *gate.Gate) plan.Input {
	return plan.Input{
		Policy:   settings.Policy,
		Ranks:    settings.Ranks,
		Finisher: settings.Finisher,
		State:    state,
		Site:     settings.Site,
		History:  g.History,
		Controls: g.Controls,
	}
}

func (d *Daemon) carryOut(
	ctx context.Context,
	s *load.Settings,
	state *pool.State,
	p *plan.Plan,
	allowed gate.Decision,
) error {
	d.guards.Observe(state)
	reserved := p.Reserved
	if !allowed.Capacity || d.Alarmed() {
		reserved.Reservations = nil
		reserved.Kept = nil
	}
	var err error
	if reserved.Closures, err = d.advanceDrains(ctx, p); err != nil {
		return err
	}
	if err := errors.Join(d.guards.TendFences(p.StillFull), d.guards.Reserve(reserved), d.redo(ctx, state)); err != nil {
		return err
	}
	if err := d.mover.Begin(ctx, allowed.Admitted, tools.FindsSlots(state.Ads.CollectorVersion)); err != nil {
		return err
	}
	err = errors.Join(d.mover.Evict(ctx, allowed.Evictions), d.mover.Advance(ctx))
	if allowed.Capacity {
		edits := admission.Edits(state, p.Admission, s.Policy)
		err = errors.Join(err, admission.Apply(ctx, d.Balancer, d.pool, edits))
	}
	stillCounted := max(24*time.Hour, s.Policy.Budget.CoolDown, s.Policy.Budget.BreakerTime, s.Policy.WatchTime)
	return errors.Join(err, d.Journal.Prune(s.Policy.Service.JournalMoves, d.Now().Add(-stillCounted)))
}

func (d *Daemon) checkClock() error {
	jumped, err := d.clock.jumped()
	if jumped {
		d.mover.Abandon()
	}
	return err
}

func (d *Daemon) logCycle(s *status.Status) {
	violations, unfixed := s.Plan.Counts()
	d.Log.Info("cycle", "nodes", len(s.State.Nodes), "jobs", len(s.State.Jobs), "violations", violations,
		"planned", len(s.Plan.Moves), "admitted", len(s.Decision.Admitted), "unfixed", unfixed)
	for _, gap := range s.Plan.Gaps {
		d.Log.Warn("part of the pool is unknown", "what", words.Reason(gap))
	}
	for _, clash := range s.Plan.Clashes {
		if last := d.last.Load().Plan; last == nil || !slices.Contains(last.Clashes, clash) {
			d.Log.Warn("the site's policy and ours clash", "what", words.Reason(clash))
		}
	}
	d.logDrains(s.Plan, d.last.Load().Plan)
	said := map[reason.Reason]bool{}
	for _, refusal := range s.Decision.Refused {
		if !said[refusal.Reason] {
			said[refusal.Reason] = true
			d.Log.Info("moves must wait", "why", words.Reason(refusal.Reason))
		}
	}
	if d.Log.IsDebug() {
		for _, u := range s.Plan.Unfixed {
			d.Log.Debug("unfixed", "violation", words.Violation(u.Violation), "why", words.Unfixed(u))
		}
	}
}
