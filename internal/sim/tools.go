package sim

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"condor-balancer/internal/act/lease"
	"condor-balancer/internal/classad"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/site"
	"condor-balancer/internal/pool/steer"
)

// tools is the state behind the methods with which a daemon reaches the pool. Package tools says what each does.
type tools struct {
	guarding sync.Mutex // the daemon sets guards side by side
	gated    []*job
	moving   []*job
}

// version is one whose collector finds slots by name.
const version = "25.14.1"

var errNoMatch = errors.New("no job matches the constraint")

func (p *Pool) stamp(names ...string) *classad.Ad {
	if !p.setup.Stamped {
		return nil
	}
	return classad.Template(names...).Like(slices.Repeat([]*classad.Expr{integer(p.now)}, len(names))...)
}

func (p *Pool) appendSlots(ads []*classad.Ad, n *node, stamp *classad.Ad) []*classad.Ad {
	ads = append(ads, stamp.Over(p.slotAd(n)))
	for i := 0; !n.Static && i < len(n.claims); i++ {
		ads = append(ads, stamp.Over(p.claimAd(n.claims[i])))
	}
	return ads
}

// ScheddKnobs has none, since the simulated schedd has HTCondor's defaults.
func (p *Pool) ScheddKnobs(context.Context, string) (*site.Knobs, error) { return &site.Knobs{}, nil }

// Finished searches the history.
func (p *Pool) Finished(_ context.Context, run pool.Run) (last *classad.Ad, err error) {
	for _, ad := range slices.Backward(p.history) {
		if steer.Text(ad, "GlobalJobId") == run.ID {
			return ad, nil
		}
	}
	return last, nil
}

// Read returns every ad, whatever is needed.
func (p *Pool) Read(context.Context, *pool.Needs, bool) (*pool.Ads, error) {
	ads := &pool.Ads{
		Time:             p.Now(),
		HasJobs:          true,
		CollectorVersion: version,
		Schedds:          []string{scheddName},
		History:          slices.Clip(p.history),
	}
	ads.Slots = make([]*classad.Ad, 0, len(p.nodes))
	ads.Jobs = make([]*classad.Ad, 0, len(p.jobs))
	slotStamp := p.stamp("LastHeardFrom", "MyCurrentTime")
	jobStamp := p.stamp("ServerTime")
	for _, n := range p.nodes {
		// Like the collectors of many large pools, it leaves dynamic slots out unless it is asked to be exact.
		if p.setup.Stamped {
			ads.Slots = p.appendSlots(ads.Slots, n, slotStamp)
		} else {
			ads.Slots = append(ads.Slots, p.slotAd(n))
		}
	}
	for _, j := range p.jobs {
		if j.status != pool.Completed {
			ads.Jobs = append(ads.Jobs, jobStamp.Over(p.jobAd(j)))
		}
	}
	return ads, nil
}

// Jobs returns the ads of some jobs.
func (p *Pool) Jobs(_ context.Context, _ string, runs []pool.Run) (ads []*classad.Ad, err error) {
	for _, run := range runs {
		if j := p.byID[run.ID]; j != nil {
			ads = append(ads, p.stamp("ServerTime").Over(p.jobAd(j)))
		}
	}
	return ads, nil
}

// Slots returns the ads of one startd.
func (p *Pool) Slots(_ context.Context, startd pool.Startd) (ads []*classad.Ad, err error) {
	for _, n := range p.startds[strings.ToLower(startd.Name)] {
		ads = p.appendSlots(ads, n, p.stamp("MyCurrentTime"))
	}
	return ads, nil
}

// Guard sets a startd's guard, which the simulated startd evaluates as a real one does.
func (p *Pool) Guard(_ context.Context, startd pool.Startd, guard *classad.Expr, by string) error {
	p.guarding.Lock()
	defer p.guarding.Unlock()
	if value, constant := guard.Constant(); constant && value.IsTrue() {
		guard = nil
	}
	for _, n := range p.startds[strings.ToLower(startd.Name)] {
		n.guard = guard
		n.guardBy = word(by)
		n.ad = nil
		for _, c := range n.claims {
			c.ad = nil
		}
	}
	return nil
}

func (p *Pool) running(run pool.Run) *job {
	if j := p.byID[run.ID]; j != nil && j.claim != nil && j.starts == run.Starts {
		return j
	}
	return nil
}

// Steer edits a running job.
func (p *Pool) Steer(_ context.Context, run pool.Run, s steer.Steering) error {
	j := p.running(run)
	if j == nil || p.steered(j) {
		return errNoMatch
	}
	j.steering = s
	j.ad = nil
	p.moving = append(slices.DeleteFunc(p.moving, func(other *job) bool { return other == j || !p.steered(other) }), j)
	return nil
}

// Release takes a job's steering off.
func (p *Pool) Release(_ context.Context, run pool.Run, token string) error {
	j := p.byID[run.ID]
	if j == nil || j.steering.Token != token {
		return errNoMatch
	}
	j.steering = steer.Steering{}
	j.ad = nil
	return nil
}

// VacateSlot evicts whatever runs in a slot.
func (p *Pool) VacateSlot(_ context.Context, slot string) error {
	_, startd, _ := strings.Cut(slot, "@")
	for _, n := range p.startds[strings.ToLower(startd)] {
		for _, c := range n.claims {
			if c.name == slot {
				p.vacate(c.job)
			}
		}
	}
	return nil
}

// VacateJob evicts one run of a job.
func (p *Pool) VacateJob(_ context.Context, run pool.Run, token string) error {
	j := p.running(run)
	if j == nil || j.steering.Token != token {
		return errNoMatch
	}
	p.vacate(j)
	return nil
}

// Edit admits jobs, or keeps them waiting.
func (p *Pool) Edit(_ context.Context, edit action.Edit) error {
	for _, run := range edit.Jobs {
		if j := p.byID[run.ID]; j != nil && j.claim == nil {
			if j.queued && !edit.Verdict.Until.IsZero() {
				p.gated = append(p.gated, j)
			}
			j.verdict = edit.Verdict
			p.requeue(j)
		}
	}
	return nil
}

// ReconfigureNegotiator has nothing to do, since the setup is fixed.
func (p *Pool) ReconfigureNegotiator(context.Context) error { return nil }

// Post stores a claim to the lease.
func (p *Pool) Post(_ context.Context, claim lease.Claim) error {
	claim.Heard = p.Now()
	p.claims[claim.Name] = claim
	return nil
}

// Claims returns the claims to the lease.
func (p *Pool) Claims(context.Context) ([]lease.Claim, error) {
	return slices.Collect(maps.Values(p.claims)), nil
}

// Uptime is the simulated time since the start.
func (p *Pool) Uptime() time.Duration { return p.Now().Sub(p.scenario.Start) }

// Sleep runs the pool on.
func (p *Pool) Sleep(ctx context.Context, d time.Duration) error {
	p.Advance(d)
	return ctx.Err()
}
