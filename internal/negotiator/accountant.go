package negotiator

import (
	"cmp"
	"math"
	"strconv"
	"strings"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/htcondor/config"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/reason"
	"condor-balancer/internal/pool/site"
	"condor-balancer/internal/pool/steer"
)

// Accountant knows who uses how much of a pool, and how much they may.
type Accountant struct {
	Groups *Groups

	site       *site.Policy
	submitters map[string]*Submitter // by name in lower case
	everyone   []*Submitter
	queues     map[Payer]*queue // the keys have no Owner and no Limits
	limits     map[reason.Reason]*Limit
	accounts   map[Payer]*Account
	halfLife   time.Duration
	// capsBind is NEGOTIATOR_STRICT_ENFORCE_QUOTA.
	capsBind bool
}

// NewAccountant starts with nothing in use, in a pool of some size.
func NewAccountant(policy *site.Policy, poolSize float64) *Accountant {
	knobs := policy.Negotiator.Knobs()
	const day = 24 * 60 * 60
	return &Accountant{
		Groups:     NewGroups(policy.Negotiator, poolSize),
		site:       policy,
		submitters: map[string]*Submitter{},
		queues:     map[Payer]*queue{},
		limits:     map[reason.Reason]*Limit{},
		accounts:   map[Payer]*Account{},
		halfLife:   time.Duration(min(max(knobs.NumberOr("PRIORITY_HALFLIFE", day), 1), 1e9)) * time.Second,
		capsBind:   knobs.Bool("NEGOTIATOR_STRICT_ENFORCE_QUOTA", true),
	}
}

// Submitter is a user, or a user within a group.
type Submitter struct {
	Name  string
	Group *Group
	// RecentUse is HTCondor's real priority: what the submitter has used, as a decaying average.
	RecentUse, Factor float64
	// Ceiling is infinite, and Floor 0, unless condor_userprio has set them.
	Ceiling, Floor float64
	Used           float64

	queues    []*queue
	countedIn *spin
}

// leastRecentUse is what a submitter starts with.
const leastRecentUse = 0.5

// Priority returns the effective one. The lowest is served first, and gets the largest share.
func (s *Submitter) Priority() float64 { return s.RecentUse * s.Factor }

func (s *Submitter) use(weight float64) {
	s.Used += weight
	s.Group.Used += weight
}

// Submitter finds or adds one.
func (a *Accountant) Submitter(name string) *Submitter {
	key := classad.Fold(name)
	if a.submitters[key] == nil {
		s := &Submitter{Name: name, Group: a.Groups.Of(name), RecentUse: leastRecentUse, Ceiling: math.Inf(1)}
		s.Factor = a.usualFactor(s)
		a.submitters[key] = s
		a.everyone = append(a.everyone, s)
	}
	return a.submitters[key]
}

func (a *Accountant) usualFactor(s *Submitter) float64 {
	knobs := a.site.Negotiator.Knobs()
	if strings.HasPrefix(s.Name, "nice-user") {
		return max(knobs.NumberOr("NICE_USER_PRIO_FACTOR", 1e10), 1)
	}
	ofGroup := knobs.NumberOr("GROUP_PRIO_FACTOR_"+s.Group.Name, 0)
	return max(cmp.Or(ofGroup, knobs.NumberOr("DEFAULT_PRIO_FACTOR", 1000)), 1)
}

// Submitters lists them in the order in which they were added.
func (a *Accountant) Submitters() []*Submitter { return a.everyone }

// Age brings the priorities forward by a time in which all submitters have used what they do now.
func (a *Accountant) Age(d time.Duration) {
	decay := math.Exp2(-d.Seconds() / a.halfLife.Seconds())
	for _, s := range a.everyone {
		s.RecentUse = max(decay*s.RecentUse+(1-decay)*s.Used, leastRecentUse)
	}
}

// Limit is a bound that jobs meet whichever slot they go to.
type Limit struct {
	// Why names it, as the reason of a job that it stops.
	Why        reason.Reason
	Used, Most float64
}

func (a *Accountant) limit(why reason.Reason, most float64) *Limit {
	if a.limits[why] == nil {
		a.limits[why] = &Limit{Why: why, Most: most}
	}
	return a.limits[why]
}

// ownerLimit is the MaxJobsRunning of an owner's record at a schedd.
func (a *Accountant) ownerLimit(schedd, owner string) *Limit {
	why := reason.Reason{Code: reason.AtOwnerLimit, Name: owner, Detail: "MaxJobsRunning at " + schedd}
	return a.limit(why, math.Inf(1))
}

// Payer is all that decides what a job counts against.
type Payer struct {
	Submitter, Schedd, Owner string
	// Limits is the job's ConcurrencyLimits, in lower case.
	Limits string
}

// PayerOf reads a job's ad.
func PayerOf(j *pool.Job, now time.Time) Payer {
	p := Payer{Submitter: j.Submitter(now), Schedd: j.Schedd, Owner: j.Owner, Limits: j.ConcurrencyLimits(now)}
	if !j.StandIn && j.Parallel(now) {
		// The schedd claims these slots in its own name, in no group.
		p.Submitter = dedicatedScheduler
	}
	return p
}

const dedicatedScheduler = "DedicatedScheduler"

// Account is what the jobs of one Payer count against.
type Account struct {
	Submitter *Submitter

	queue *queue
	draws []draw
	// concurrency lists the site's concurrency limits among the draws. A claim passes only to a job with the same.
	concurrency string
}

// draw is how much one job takes of a limit.
type draw struct {
	*Limit
	amount float64
}

// Account finds or adds one.
func (a *Accountant) Account(p Payer) *Account {
	if known := a.accounts[p]; known != nil {
		return known
	}
	account := &Account{Submitter: a.Submitter(p.Submitter)}
	account.queue = a.queueOf(account.Submitter, p.Schedd)
	for _, item := range config.List(p.Limits) {
		// Those that keep our rules depend on the slot, and Rules stands for them.
		if strings.HasPrefix(item, steer.LimitPrefix) {
			continue
		}
		name, number, _ := strings.Cut(item, ":")
		amount, err := strconv.ParseFloat(number, 64)
		if err != nil || !(amount > 0) { // as the negotiator does
			amount = 1
		}
		limit := a.limit(reason.Named(reason.OverLimit, name), a.site.Negotiator.Limit(name))
		account.draws = append(account.draws, draw{limit, min(amount, maxDraw)})
		account.concurrency += item + ","
	}
	scheddFull := reason.Reason{Code: reason.ScheddFull, Name: p.Schedd, Detail: "MAX_JOBS_RUNNING"}
	for _, l := range []*Limit{a.limit(scheddFull, account.queue.schedd.MaxRunning), a.ownerLimit(p.Schedd, p.Owner)} {
		if !math.IsInf(l.Most, 1) {
			account.draws = append(account.draws, draw{l, 1})
		}
	}
	a.accounts[p] = account
	return account
}

// maxDraw keeps sums finite, whatever an owner writes.
const maxDraw = 1e9

func (a *Accountant) queueOf(s *Submitter, schedd string) *queue {
	key := Payer{Submitter: s.Name, Schedd: schedd}
	if a.queues[key] == nil {
		a.queues[key] = &queue{submitter: s, schedd: a.site.Schedd(schedd)}
		s.queues = append(s.queues, a.queues[key])
		s.Group.queues = append(s.Group.queues, a.queues[key])
	}
	return a.queues[key]
}

// charge counts one more job on a slot of some weight, or with a count of -1 one less.
func (account *Account) charge(weight float64, count int) {
	account.queue.running += count
	account.Submitter.use(float64(count) * weight)
	for _, d := range account.draws {
		d.Used += float64(count) * d.amount
	}
}

// chargeAtSchedd counts a job whose slot this negotiator does not see.
func (account *Account) chargeAtSchedd() {
	for _, d := range account.draws {
		if d.Why.Code != reason.OverLimit {
			d.Used += d.amount
		}
	}
}

// withinLimits reports whether one more job stays within all that it draws on.
func (account *Account) withinLimits() bool {
	for _, d := range account.draws {
		if d.Used+d.amount > d.Most+roundingSlack {
			return false
		}
	}
	return true
}

// Headroom is how many more jobs could be matched, were there slots for them all.
type Headroom struct {
	Jobs float64 // may be infinite
	// Limit is what sets that bound.
	Limit
}

// Headroom is for jobs of some weight. A job may pass a ceiling or a quota, as long as it starts below it.
func (a *Accountant) Headroom(account *Account, weight float64) Headroom {
	h := Headroom{Jobs: math.Inf(1)}
	bound := func(jobs float64, l Limit) {
		if jobs = max(jobs, 0); jobs < h.Jobs {
			h = Headroom{jobs, l}
		}
	}
	for _, d := range account.draws {
		bound(wholeUnits((d.Most-d.Used)/d.amount), *d.Limit)
	}
	s := account.Submitter
	bound(math.Ceil((s.Ceiling-s.Used)/weight), Limit{reason.Named(reason.AtCeiling, s.Name), s.Used, s.Ceiling})
	if g, left := a.capOn(s.Group); g != nil && !s.Group.Regroups {
		left = wholeUnits(s.Group.Used+left) - s.Group.Used
		bound(math.Ceil(left/weight), Limit{reason.Named(reason.OverQuota, g.Name), g.UsedWithSubgroups(), g.Quota})
	}
	return h
}

// capOn returns the group whose quota leaves a group least, and how much that is. It is nil if none is a bound.
func (a *Accountant) capOn(g *Group) (capped *Group, left float64) {
	if a.capsBind {
		return g.tightestCap()
	}
	if g.TakesSurplus || len(g.Children) > 0 {
		return nil, math.Inf(1)
	}
	return g, max(g.Quota-g.Used, 0)
}
