package reserve

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/match"
)

const day = 24 * time.Hour

// wideJob is an idle job that may have a node cleared for it.
type wideJob struct {
	*pool.Job
	class *match.Class
	since time.Time
}

type clearing struct {
	*Yard
	now      time.Time
	holdings *action.Reserved
	spent    map[string]float64 // core-seconds in the last day, by owner
	leavers  pool.Cores
	free     map[*pool.Slot]pool.Resources // of the root slots that have a core, less what earlier wide jobs will take
	open     []*pool.Slot
}

// ForWideJobs keeps and makes the reservations of wide jobs, and brings the charges in holdings up to date.
func (y *Yard) ForWideJobs(holdings *action.Reserved, records []action.Record) {
	c := &clearing{Yard: y, now: y.State.Now, holdings: holdings, spent: map[string]float64{}, free: map[*pool.Slot]pool.Resources{}}
	c.charge(records)
	waiting := c.waiting()
	c.leavers = y.FreeElsewhere()
	count := 0
	for _, r := range holdings.Reservations {
		if i := slices.IndexFunc(waiting, func(w wideJob) bool { return w.ID == r.Job }); r.Purpose == action.ForWide && i >= 0 && c.renew(r, waiting[i]) {
			waiting = slices.Delete(waiting, i, i+1)
			count++
		}
	}
	for _, root := range y.Queue.Roots {
		if root.Free().Cpus > 0 && y.Open(root) {
			c.free[root] = root.Free()
			c.open = append(c.open, root)
		}
	}
	limit := y.Policy.Wide.Nodes.Number
	if y.Policy.Wide.Nodes.Relative && limit > 0 {
		limit = max(limit*float64(len(y.Queue.Roots)), 1)
	}
	hopeless := map[*match.Class]map[string]bool{}
	for _, w := range waiting {
		if float64(count+1) > limit || !y.MayAdd() {
			break
		}
		if _, declined := holdings.Declined[w.ID]; declined || hopeless[w.class][w.Owner] || c.fitsNow(w) {
			continue
		}
		if c.reserve(w) {
			count++
		} else if hopeless[w.class] == nil {
			hopeless[w.class] = map[string]bool{w.Owner: true}
		} else {
			hopeless[w.class][w.Owner] = true
		}
	}
}

// charge bills each owner for the cores that their reservations have kept idle since the last cycle.
func (c *clearing) charge(records []action.Record) {
	h := c.holdings
	h.Charges = slices.DeleteFunc(slices.Clone(h.Charges), func(charge action.Charge) bool { return c.now.Sub(charge.Hour) > day })
	h.Declined = maps.Clone(h.Declined)
	maps.DeleteFunc(h.Declined, func(_ string, when time.Time) bool { return c.now.Sub(when) > c.Policy.Budget.CoolDown })
	for _, r := range h.Reservations {
		elapsed := min(c.now.Sub(h.Charged), r.Until.Sub(h.Charged))
		if r.Purpose != action.ForWide || elapsed <= 0 || r.Idle.Cpus == 0 {
			continue
		}
		hour := c.now.Truncate(time.Hour)
		i := slices.IndexFunc(h.Charges, func(charge action.Charge) bool { return charge.Owner == r.For && charge.Hour.Equal(hour) })
		if i < 0 {
			i = len(h.Charges)
			h.Charges = append(h.Charges, action.Charge{Owner: r.For, Hour: hour})
		}
		h.Charges[i].CoreSeconds += float64(r.Idle.Cpus) * elapsed.Seconds()
	}
	for _, charge := range h.Charges {
		c.spent[charge.Owner] += charge.CoreSeconds
	}
	for i := range records {
		if r := &records[i]; r.Purpose == action.ForWide && r.Charged() && c.now.Sub(r.Began) < day {
			c.spent[r.For.Group] += r.LostCoreSeconds
		}
	}
}

// waiting returns the wide jobs that have waited long enough, the longest first.
func (c *clearing) waiting() (jobs []wideJob) {
	for i, j := range c.Queue.Jobs {
		class := c.Queue.Classes[i]
		if !class.Runnable || !j.Eval(c.Policy.Wide.Jobs, c.now).IsTrue() || c.Gated(j) || j.Parallel(c.now) {
			continue
		}
		if since := j.IdleSince(c.now); c.now.Sub(since) >= c.Policy.Wide.After {
			jobs = append(jobs, wideJob{j, class, since})
		}
	}
	slices.SortStableFunc(jobs, func(a, b wideJob) int { return a.since.Compare(b.since) })
	return jobs
}

func (c *clearing) allowance(owner string) float64 {
	return c.Policy.Wide.CoreHours*time.Hour.Seconds() - c.spent[owner]
}

func (c *clearing) need(w wideJob) Need { return Need{Size: w.class.Request, Leavers: c.leavers} }

// fitsNow sets free room aside for a job, if there is some. It then waits for something other than room.
func (c *clearing) fitsNow(w wideJob) bool {
	for _, root := range c.open {
		if c.free[root].Covers(w.class.Request) && c.Open(root) && w.class.Suits(root) && c.Permits(w.Job, root) {
			c.free[root] = c.free[root].Minus(w.class.Request)
			return true
		}
	}
	return false
}

var sameKind = classad.MustParse(`TARGET.Owner =?= Who && TARGET.RequestCpus >= Cores && (TARGET.RequestGPUs ?: 0) >= Devices`)

// member admits the owner's jobs that are as wide. Naming the job itself would give every job its own autocluster.
func member(w wideJob) (string, bool) {
	return sameKind.Fill(pool.SetText("Who", w.Owner), pool.SetInt("Cores", w.class.Request.Cpus),
		pool.SetInt("Devices", w.class.Request.GPUs)).OldSyntax()
}

func (c *clearing) reserve(w wideJob) bool {
	text, ok := member(w)
	o, found := c.Cheapest(c.need(w), func(root *pool.Slot) bool { return w.class.Suits(root) && c.Permits(w.Job, root) })
	if !ok || !found {
		return false
	}
	if cost := cmp.Or(o.Lost, o.Waste); cost >= c.allowance(w.Owner) {
		c.Notes = append(c.Notes, fmt.Sprintf("no node is cleared for the wide jobs of %s: it would exceed BALANCER_WIDE_CORE_HOURS_PER_DAY", w.Owner))
		return false
	}
	c.keep(action.Reservation{
		Purpose: action.ForWide, For: w.Owner, Job: w.ID, Size: w.class.Request, Member: text,
		Reason: fmt.Sprintf("job %s of %s needs %g cores on one node, and none has room", w.ID, w.Owner, w.class.Request.Cpus),
	}, o)
	return true
}

func (c *clearing) keep(r action.Reservation, o Option) {
	if o.Lost >= c.allowance(r.For) {
		o.Leavers = nil
		o.Lost = 0
	}
	for _, j := range o.Leavers {
		c.leavers -= j.Size(c.now).Cpus
	}
	c.spent[r.For] += cmp.Or(o.Lost, o.Waste)
	c.Keep(r, o, false)
}

// renew keeps a reservation whose job still waits, unless it has been served, or costs too much, or is not being taken up.
func (c *clearing) renew(r action.Reservation, w wideJob) bool {
	root := c.Standing(&r)
	if root == nil || r.Size != w.class.Request || !c.Queue.Size(root).Covers(r.Size) || c.allowance(r.For) <= 0 || !c.Permits(w.Job, root) {
		return false
	}
	// Another of the owner's jobs has taken the room, so this node may no longer be the cheapest.
	if slices.ContainsFunc(c.Residents(root), func(j *pool.Job) bool {
		return j.Owner == r.For && j.Started.After(r.Since) && j.Size(c.now).Cpus >= r.Size.Cpus
	}) {
		return false
	}
	// Room that is neither free nor any job's is on its way back, and no reason to start again elsewhere.
	o, _ := c.Assess(root, c.need(w))
	if o.Waiting > 0 {
		r.Ready = time.Time{}
	} else {
		r.Ready = cmp.Or(r.Ready, c.now)
		if c.now.Sub(r.Ready) > c.Policy.MoveTimeout {
			if c.holdings.Declined == nil {
				c.holdings.Declined = map[string]time.Time{}
			}
			c.holdings.Declined[w.ID] = c.now
			return false
		}
	}
	c.keep(r, o)
	return true
}
