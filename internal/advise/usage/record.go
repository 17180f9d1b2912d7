// Package usage keeps, hour by hour, what a pool's cores did and who got them. docs/report.md defines the format.
package usage

import (
	"cmp"
	"maps"
	"slices"
	"sort"
	"time"

	"condor-balancer/internal/negotiator"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/plan/explain"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/history"
)

// Version is the format that this release writes, and the newest that it reads.
const Version = 2

// Kept is how much the record holds. Hours are counted for that, and not dated, so that no wrong clock can empty it.
const Kept = 180 * 24 * time.Hour

// Record is the hours so far, the oldest first.
type Record struct {
	Version int `json:"version"`
	// ActingSince is when the balancer first could act. It is zero until then.
	ActingSince time.Time `json:"actingSince,omitzero"`
	// Seen is the last look at the pool, and Counted has the starts shortly before it, by job, as Unix times.
	Seen    time.Time        `json:"seen,omitzero"`
	Counted map[string]int64 `json:"counted,omitempty"`
	// Doubted is the time of a look that was left out, since the clock seemed wrong.
	Doubted time.Time `json:"doubted,omitzero"`
	// Jobs says how far each recent job's time is counted, by a checksum of its id.
	Jobs map[uint32]Counted `json:"jobs,omitempty"`
	// MovesUntil is when the last move began that the hours have.
	MovesUntil time.Time `json:"movesUntil,omitzero"`
	Hours      []Hour    `json:"hours"`

	// Totals has what each of the negotiator's groups has had since this process started.
	Totals map[string]Sums `json:"-"`
	// unsaved are the days whose accounts have changed.
	unsaved map[time.Time]bool
	// isOfJobsAlone is true for one that no daemon has kept.
	isOfJobsAlone bool
}

// Hour is what was seen in one hour, or in the part of it in which the balancer could act, or could not.
// Its sums are over seconds.
type Hour struct {
	Start  time.Time `json:"start"`
	Acting bool      `json:"acting,omitempty"`

	Seconds         float64 `json:"seconds"`
	CoreSeconds     float64 `json:"coreSeconds"`
	UsedCoreSeconds float64 `json:"usedCoreSeconds"`
	IdleCoreSeconds float64 `json:"idleCoreSeconds,omitempty"` // reserved, and free
	// ViolationSeconds counts each violation, and BrokenSeconds the time with any.
	ViolationSeconds float64 `json:"violationSeconds,omitempty"`
	BrokenSeconds    float64 `json:"brokenSeconds,omitempty"`

	// Outcomes counts the moves that began in it, since the journal forgets those.
	Outcomes        map[action.Outcome]int `json:"outcomes,omitempty"`
	LostCoreSeconds float64                `json:"lostCoreSeconds,omitempty"`

	Cores map[explain.Cause]float64 `json:"cores,omitempty"`
	GPUs  map[explain.Cause]float64 `json:"gpus,omitempty"`

	Waits [len(Widths)]Waits `json:"waits"`
	// Waiting has the waits so far of the jobs that had never started at the hour's last look, which was at Looked.
	Waiting [len(Widths)]Waits `json:"waiting,omitzero"`
	Looked  time.Time          `json:"looked,omitzero"`

	// Accounts are stored apart, by the day.
	Accounts map[Who]Account `json:"-"`
}

// Look is the pool in one cycle.
type Look struct {
	State  *pool.State
	Groups *negotiator.Groups
	// Account may be that of an earlier cycle. Without one, only what the jobs' ads tell is recorded, all of it.
	Account    *explain.Account
	Moves      []action.Record
	Acting     bool
	Violations int
	IdleCores  pool.Cores
	// Interval is the time between cycles. A much longer gap is time that nobody saw.
	Interval time.Duration
}

// lateBy is how long after a start its ad may first show it.
const lateBy = 10 * time.Minute

// observation is the work on one look.
type observation struct {
	*Record
	Look
	now time.Time
	// watched is true if the time since the last look was short.
	watched bool
	who     map[string]Who // by submitter
}

// Observe adds the time since the last look, and the waits of the jobs that have started. At the first look those are
// all that the queues and the histories tell of.
func (r *Record) Observe(look Look) {
	o := &observation{Record: r, Look: look, now: look.State.Now, who: map[string]Who{}}
	r.Version, r.isOfJobsAlone = Version, look.Account == nil
	if !r.believes(o.now) {
		return
	}
	if look.Acting && r.ActingSince.IsZero() {
		r.ActingSince = o.now
	}
	passed := o.now.Sub(r.Seen)
	o.watched = passed > 0 && passed <= 3*look.Interval+lateBy
	o.countRuns()
	o.countStarts()
	o.countWaiting()
	o.countMoves()
	if o.watched {
		o.addTime(o.hourOf(r.Seen), passed.Seconds())
	}
	r.Seen = o.now
	r.trim()
}

func (r *Record) trim() {
	const most = int(Kept/time.Hour) + 1
	hours := 0
	for i := len(r.Hours) - 1; i >= 0; i-- {
		if i+1 == len(r.Hours) || !r.Hours[i].Start.Equal(r.Hours[i+1].Start) {
			hours++
		}
		if hours > most {
			r.Hours = r.Hours[i+1:]
			return
		}
	}
}

// longestAbsence is the longest time between two looks that is believed at once.
const longestAbsence = 30 * 24 * time.Hour

// believes a clock that has gone back, or far ahead, only if the next look agrees.
func (r *Record) believes(now time.Time) bool {
	follows := func(earlier time.Time) bool { return !now.Before(earlier) && now.Sub(earlier) < longestAbsence }
	believed := r.Seen.IsZero() || follows(r.Seen) || follows(r.Doubted)
	r.Doubted = time.Time{}
	if !believed {
		r.Doubted = now
	}
	return believed
}

func (o *observation) addTime(h *Hour, seconds float64) {
	h.Seconds += seconds
	for _, j := range o.State.Jobs {
		if j.Root != nil {
			h.UsedCoreSeconds += seconds * float64(j.Size(o.now).Cpus)
		}
	}
	h.IdleCoreSeconds += seconds * float64(o.IdleCores)
	h.ViolationSeconds += seconds * float64(o.Violations)
	h.BrokenSeconds += seconds * float64(min(o.Violations, 1))
	if o.Account == nil {
		return
	}
	for _, use := range o.Account.Cores {
		h.CoreSeconds += seconds * use.Amount
		addTo(&h.Cores, use.Cause, seconds*use.Amount)
	}
	for _, use := range o.Account.GPUs {
		addTo(&h.GPUs, use.Cause, seconds*use.Amount)
	}
	for _, g := range o.Account.Groups {
		for _, s := range g.Submitters {
			o.charge(h, o.whoIs(s.Name), Account{Sums: Sums{Used: seconds * s.Used, Due: seconds * s.Due}})
		}
	}
}

func addTo[K comparable](amounts *map[K]float64, key K, amount float64) {
	if *amounts == nil {
		*amounts = map[K]float64{}
	}
	(*amounts)[key] += amount
}

// countStarts takes only a job's first start, since a later one may be our own doing.
func (o *observation) countStarts() {
	from := latest(o.Seen.Add(-lateBy), o.now.Add(-Kept))
	if o.Counted == nil {
		o.Counted = map[string]int64{}
	}
	for _, j := range slices.Concat(o.State.Jobs, o.State.Finished()) {
		if j.StandIn || j.Starts > 1 || !j.Started.After(from) || j.Started.After(o.now) || !j.WantsSlot(o.now) {
			continue
		}
		_, counted := o.Counted[j.ID]
		if submitted := j.Submitted(o.now); !submitted.IsZero() && (!counted || o.Account == nil) {
			o.Counted[j.ID] = j.Started.Unix()
			wait := waitOf(j.Started.Sub(submitted))
			h := o.hourOf(j.Started)
			h.Waits[WidthOf(j.Cores(o.now))].merge(wait)
			o.charge(h, o.whoRuns(j), Account{Waits: wait})
		}
	}
	maps.DeleteFunc(o.Counted, func(_ string, started int64) bool { return started <= o.now.Add(-lateBy).Unix() })
}

// countWaiting replaces what the hour's last look found.
func (o *observation) countWaiting() {
	h := o.hourAt(o.now, o.Acting)
	h.Looked = o.now.UTC()
	h.Waiting = [len(Widths)]Waits{}
	waiting := map[Who]Waits{}
	for _, j := range o.State.Jobs {
		if j.Status != pool.Idle || j.Starts > 0 || !j.WantsSlot(o.now) {
			continue
		}
		wait := o.now.Sub(cmp.Or(j.Submitted(o.now), o.now))
		h.Waiting[WidthOf(j.Cores(o.now))].add(wait)
		who := o.whoRuns(j)
		waits := waiting[who]
		waits.add(wait)
		waiting[who] = waits
	}
	for who, account := range h.Accounts {
		account.Waiting = Waits{}
		h.Accounts[who] = account
	}
	for who, waits := range waiting {
		o.charge(h, who, Account{Waiting: waits})
	}
}

// countMoves takes those whose outcomes are settled, up to the first that is not.
func (o *observation) countMoves() {
	until := o.now.Add(-time.Hour)
	if open := slices.IndexFunc(o.Moves, func(m action.Record) bool { return m.InFlight() }); open >= 0 {
		until = earliest(until, o.Moves[open].Began)
	}
	from := o.MovesUntil
	for i := range o.Moves {
		if m := &o.Moves[i]; m.Began.After(from) && m.Began.Before(until) {
			o.hourAt(m.Began, true).addMove(m)
			o.MovesUntil = latest(o.MovesUntil, m.Began)
		}
	}
}

func (h *Hour) addMove(m *action.Record) {
	if h.Outcomes == nil {
		h.Outcomes = map[action.Outcome]int{}
	}
	h.Outcomes[cmp.Or(m.Outcome, UnderWay)]++
	if !m.Vacated.IsZero() {
		h.LostCoreSeconds += m.LostCoreSeconds
	}
}

func latest(times ...time.Time) time.Time   { return slices.MaxFunc(times, time.Time.Compare) }
func earliest(times ...time.Time) time.Time { return slices.MinFunc(times, time.Time.Compare) }

// hourOf takes the balancer to have acted only in the time that it has watched itself do so.
func (o *observation) hourOf(t time.Time) *Hour {
	isSinceActing := !o.ActingSince.IsZero() && !t.Before(o.ActingSince)
	return o.hourAt(t, o.Acting && isSinceActing)
}

// hourAt is good until the next call.
func (r *Record) hourAt(t time.Time, acting bool) *Hour {
	wanted := Hour{Start: t.Truncate(time.Hour).UTC(), Acting: acting}
	order := func(h *Hour) int64 {
		if h.Acting {
			return h.Start.Unix() + 1
		}
		return h.Start.Unix()
	}
	i := sort.Search(len(r.Hours), func(i int) bool { return order(&r.Hours[i]) >= order(&wanted) })
	if i == len(r.Hours) || order(&r.Hours[i]) != order(&wanted) {
		r.Hours = slices.Insert(r.Hours, i, wanted)
	}
	return &r.Hours[i]
}

// BeginningOf returns when a pool's history begins, without its stragglers. It is zero if no job has run.
func BeginningOf(state *pool.State) time.Time {
	var runs []pool.RunSpan
	for _, j := range state.Finished() {
		if run := j.LastRun(state.Now); run.Length() > 0 {
			runs = append(runs, pool.RunSpan{From: cmp.Or(j.EarlierRuns(state.Now).From, run.From), To: run.To})
		}
	}
	if len(runs) == 0 {
		return time.Time{}
	}
	return latest(history.Beginning(runs), state.Now.Add(-Kept))
}
