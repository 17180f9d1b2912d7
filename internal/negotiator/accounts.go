package negotiator

import (
	"slices"
	"sync"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/reason"
	"condor-balancer/internal/pool/site"
)

// Accounts is what a real pool's jobs count against now. It may be used from several goroutines.
type Accounts struct {
	// Estimated is true if the negotiator's priorities are missing, so that the cores in use stand in for them.
	Estimated bool

	state   *pool.State
	site    *site.Policy
	offered []bool // by the index of a root slot
	payers  []Payer
	// payerOf is by the index of a job that uses a slot or wants one.
	payerOf []int32

	current  *Accountant
	accounts []*Account // by payer
	// These have idle jobs, a group if only in a subgroup.
	wantedLimits  map[*Limit]bool
	wanting       map[*Submitter]bool
	wantingGroups map[*Group]bool
	lastOffers    func() map[*queue]Job
	idleByGroup   func() []idleWeight

	mutex   sync.Mutex
	risesTo map[groupAt]float64
}

// ReadAccounts charges each running job.
func ReadAccounts(state *pool.State, policy *site.Policy) *Accounts {
	a := &Accounts{
		state: state, site: policy, payerOf: make([]int32, len(state.Jobs)),
		wantedLimits: map[*Limit]bool{}, wanting: map[*Submitter]bool{}, wantingGroups: map[*Group]bool{},
	}
	for _, root := range state.Roots {
		a.offered = append(a.offered, Offered(policy, root, state.Now))
	}
	a.numberPayers()
	hasPriority := func(ad *classad.Ad) bool { return ad.Lookup(priority) != nil }
	a.Estimated = !slices.ContainsFunc(state.Ads.Accounting, hasPriority)
	a.current, a.accounts = a.newAccountant()
	wants := make([]bool, len(a.payers))
	for i, j := range state.Jobs {
		switch {
		case a.isCharged(j):
			a.accounts[a.payerOf[i]].charge(a.weightOf(j), 1)
		case j.OnSlot():
			a.accounts[a.payerOf[i]].chargeAtSchedd()
		case j.Status == pool.Idle && j.WantsSlot(state.Now):
			wants[a.payerOf[i]] = true
		}
	}
	for payer, account := range a.accounts {
		if wants[payer] {
			a.noteWanting(account)
		}
	}
	a.estimatePriorities(a.current)
	a.idleByGroup = sync.OnceValue(a.sumIdleJobs)
	a.risesTo = map[groupAt]float64{}
	a.lastOffers = sync.OnceValue(a.findLastOffers)
	return a
}

func (a *Accounts) numberPayers() {
	numbers := map[Payer]int32{}
	for i, j := range a.state.Jobs {
		p := PayerOf(j, a.state.Now)
		if i > 0 && p == a.payers[a.payerOf[i-1]] {
			a.payerOf[i] = a.payerOf[i-1]
			continue
		}
		if _, known := numbers[p]; !known {
			numbers[p] = int32(len(a.payers))
			a.payers = append(a.payers, p)
		}
		a.payerOf[i] = numbers[p]
	}
}

func (a *Accounts) noteWanting(account *Account) {
	for _, d := range account.draws {
		a.wantedLimits[d.Limit] = true
	}
	a.wanting[account.Submitter] = true
	for g := account.Submitter.Group; g != nil; g = g.Parent {
		a.wantingGroups[g] = true
	}
}

// isCharged reports whether a job has a slot that the negotiator sees.
func (a *Accounts) isCharged(j *pool.Job) bool {
	return j.UsesSlot(a.state.Now) && (j.Root == nil || a.offered[j.Root.Index])
}

func (a *Accounts) weightOf(j *pool.Job) float64 { return pool.Weight(j.Size(a.state.Now), a.site) }

// newAccountant has charged nothing yet. It returns the account of each payer too.
func (a *Accounts) newAccountant() (*Accountant, []*Account) {
	size := 0.0
	for _, root := range a.state.Roots {
		if a.offered[root.Index] && counts(a.site, root, a.state.Now) {
			size += sizeOfSlot(root.Total(), root.Kind != pool.Partitionable, a.site)
		}
	}
	accountant := NewAccountant(a.site, size)
	accountant.Read(a.state.Ads.Accounting)
	accounts := make([]*Account, len(a.payers))
	for i, p := range a.payers {
		accounts[i] = accountant.Account(p)
	}
	return accountant, accounts
}

func (a *Accounts) estimatePriorities(charged *Accountant) {
	for i := 0; a.Estimated && i < len(charged.everyone); i++ {
		s := charged.everyone[i]
		s.RecentUse = max(s.Used, leastRecentUse)
	}
}

func holds(constraint *classad.Expr, ad *classad.Ad, now time.Time) bool {
	return constraint == nil || classad.Context{My: ad, Now: now}.Eval(constraint).IsTrue()
}

// Offered reports whether the negotiator sees a slot.
func Offered(policy *site.Policy, root *pool.Slot, now time.Time) bool {
	return holds(policy.Negotiator.SlotConstraint, root.Ad, now)
}

// counts reports whether a slot that it sees is part of what quotas are shares of.
func counts(policy *site.Policy, root *pool.Slot, now time.Time) bool {
	return !root.Backfill && holds(policy.Negotiator.PoolSizeConstraint, root.Ad, now)
}

// Headroom is for jobs like an idle one.
func (a *Accounts) Headroom(j *pool.Job) Headroom { return a.headroomIn(a.current, a.accounts, j) }

func (a *Accounts) headroomIn(accountant *Accountant, byPayer []*Account, j *pool.Job) Headroom {
	if !holds(a.site.Negotiator.JobConstraint, j.Ad, a.state.Now) {
		return Headroom{Limit: Limit{Why: reason.Named(reason.NotNegotiated, "NEGOTIATOR_JOB_CONSTRAINT")}}
	}
	return accountant.Headroom(byPayer[a.payerOf[j.Index]], a.weightOf(j))
}

// Groups returns the tree, with what each group uses. It must not be changed.
func (a *Accounts) Groups() *Groups { return a.current.Groups }

// Submitter returns whom a job is charged to. It must not be changed.
func (a *Accounts) Submitter(j *pool.Job) *Submitter { return a.accounts[a.payerOf[j.Index]].Submitter }

// hostsOf returns how many slots a job of the dedicated scheduler needs at once, and 0 for any other job.
func (a *Accounts) hostsOf(j *pool.Job) int {
	if a.payers[a.payerOf[j.Index]].Submitter != dedicatedScheduler {
		return 0
	}
	return j.Hosts(a.state.Now)
}
