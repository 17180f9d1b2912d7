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
	gated  []*job
	moving []*job
	drains []action.Drain
	marks  sync.Map // from a pool.Startd to its steer.Mark; witnesses are asked side by side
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

// Read returns every ad, whatever is needed. Of the history it returns only what is new, where that is enough.
func (p *Pool) Read(_ context.Context, needs *pool.Needs, history []string) (*pool.Ads, error) {
	ads := &pool.Ads{
		Time:             p.Now(),
		HasJobs:          true,
		CollectorVersion: version,
		Schedds:          []string{scheddName},
		Site:             p.recording,
	}
	if policy := p.setup.Policy; p.setup.Stamped || policy != nil && policy.BlackHoles.Fence {
		ads.History = slices.Clip(p.history)
	} else if history != nil {
		ads.History = slices.Clip(p.history[len(p.history)-p.unread:])
	}
	ads.Accounting = p.accountAds()
	// A run is looked at without the daemon too, but then with no needs.
	if needs != nil {
		p.unread = 0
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

// Guard sets guards, which the simulated startds evaluate as real ones do.
func (p *Pool) Guard(_ context.Context, orders []steer.Orders) []error {
	for _, o := range orders {
		p.obey(o)
	}
	return make([]error, len(orders))
}

func (p *Pool) obey(orders steer.Orders) {
	guard := orders.Guard
	if value, constant := guard.Constant(); constant && value.IsTrue() || !steer.IsSet(guard) {
		guard = nil
	}
	for _, n := range p.startds[strings.ToLower(orders.To.Name)] {
		n.guard = guard
		n.guardBy = word(orders.By)
		n.clearing = orders.Clearing
		n.shutUntil = orders.ShutUntil
		n.drainedUntil = orders.DrainedUntil
		n.ad = nil
		p.matchmaker.Changed(n.offer)
		for _, c := range n.claims {
			c.ad = nil
		}
	}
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
	p.moving = append(without(p.moving, j), j)
	return nil
}

// Release takes a job's steering off.
func (p *Pool) Release(_ context.Context, run pool.Run, token string) error {
	j := p.byID[run.ID]
	if j == nil || j.steering.Token != token {
		return errNoMatch
	}
	j.steering = steer.Steering{}
	p.requeue(j)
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

// VacateRuns evicts the jobs that are still in some runs.
func (p *Pool) VacateRuns(_ context.Context, _ string, runs []pool.Run) error {
	for _, run := range runs {
		if j := p.running(run); j != nil {
			p.vacate(j)
		}
	}
	return nil
}

// Edit admits jobs, or keeps them waiting.
func (p *Pool) Edit(_ context.Context, edit action.Edit) error {
	for _, run := range edit.Jobs {
		if j := p.byID[run.ID]; j != nil && j.claim == nil {
			if j.request != &j.queue.gated && !edit.Verdict.Until.IsZero() {
				p.gated = append(p.gated, j)
			}
			j.verdict = edit.Verdict
			p.requeue(j)
		}
	}
	return nil
}

// Factories has none.
func (p *Pool) Factories(context.Context, string) ([]*classad.Ad, error) { return nil, nil }

// Rewrite knows only the edits of an undo, and takes off the steering and the wait.
func (p *Pool) Rewrite(_ context.Context, _ string, numbers []string, _ []classad.Attribute) error {
	for _, number := range numbers {
		if j := p.byID[scheddName+"#"+number+"#0"]; j != nil {
			j.steering = steer.Steering{}
			j.verdict = steer.Verdict{}
			p.requeue(j)
		}
	}
	return nil
}

// PostDrain stores a drain.
func (p *Pool) PostDrain(_ context.Context, d action.Drain) error {
	p.drains = action.MergeDrains(p.drains, []action.Drain{d}, p.Now())
	return nil
}

// Drains returns the stored drains.
func (p *Pool) Drains(context.Context) ([]action.Drain, error) { return p.drains, nil }

// Withdraw forgets the drains and a claim.
func (p *Pool) Withdraw(_ context.Context, balancer string) error {
	p.drains = nil
	delete(p.claims, balancer)
	return nil
}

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

// Mark returns a startd's mark of the lease.
func (p *Pool) Mark(_ context.Context, startd pool.Startd) (steer.Mark, error) {
	stored, _ := p.marks.Load(startd)
	mark, _ := stored.(steer.Mark)
	return mark, nil
}

// SetMark stores a startd's mark of the lease.
func (p *Pool) SetMark(ctx context.Context, startd pool.Startd, mark steer.Mark) error {
	old, err := p.Mark(ctx, startd)
	mark.Bidder = old.Bidder
	p.marks.Store(startd, mark)
	return err
}

// SetBidder stores which balancer is about to mark a startd.
func (p *Pool) SetBidder(ctx context.Context, startd pool.Startd, name string) error {
	mark, err := p.Mark(ctx, startd)
	mark.Bidder = name
	p.marks.Store(startd, mark)
	return err
}

// Uptime is the simulated time since the start.
func (p *Pool) Uptime() time.Duration { return p.Now().Sub(p.scenario.Start) }

// Sleep runs the pool on.
func (p *Pool) Sleep(ctx context.Context, d time.Duration) error {
	p.Advance(d)
	return ctx.Err()
}
