package usage

import (
	"cmp"
	"hash/crc32"
	"maps"
	"slices"
	"strings"
	"time"

	"condor-balancer/internal/negotiator"
	"condor-balancer/internal/pool"
)

// Who is a user within an accounting group.
type Who struct{ Group, User string }

// Account is what one of them has had.
type Account struct {
	Sums
	// Waits are those of the jobs that started, and Waiting those so far of the jobs that had not at the last look.
	Waits, Waiting Waits
}

// Sums are over seconds.
type Sums struct {
	// Cores and GPUs are what the jobs have had, by their own ads. Lost is the part of Cores that evictions threw away.
	Cores, GPUs, Lost float64
	// Used and Due are in slot weight, and only for the time that a daemon has watched.
	Used, Due float64
	// These are for the jobs whose use was measured.
	OfCores, OfMemory, OfGPUs Efficiency
}

// Efficiency is how much was used of what was had.
type Efficiency struct{ Used, Had float64 }

// Share is nil if nothing was measured.
func (e Efficiency) Share() *float64 {
	if e.Had <= 0 {
		return nil
	}
	return new(e.Used / e.Had)
}

// fields are in the order in which they are stored.
func (s *Sums) fields() [sumsStored]*float64 {
	return [...]*float64{
		&s.Cores, &s.Used, &s.Due, &s.Lost, &s.OfCores.Used, &s.OfCores.Had, &s.OfMemory.Used, &s.OfMemory.Had,
		&s.GPUs, &s.OfGPUs.Used, &s.OfGPUs.Had,
	}
}

const sumsStored = 11

func (s *Sums) add(other *Sums, times float64) {
	theirs := other.fields()
	for i, own := range s.fields() {
		*own += times * *theirs[i]
	}
}

func (a *Account) add(other *Account) {
	a.Sums.add(&other.Sums, 1)
	a.Waits.merge(other.Waits)
	a.Waiting.merge(other.Waiting)
}

// Users may name their own accounts, so an hour has at most so many, of names that are so long.
const (
	maxAccounts = 2000
	longestName = 100
	otherUsers  = "(others)"
)

func (o *observation) charge(h *Hour, who Who, more Account) {
	if h.Accounts == nil {
		h.Accounts = map[Who]Account{}
	}
	if _, isKnown := h.Accounts[who]; !isKnown && len(h.Accounts) >= maxAccounts {
		who = Who{who.listedIn(o.Groups), otherUsers}
	}
	account := h.Accounts[who]
	account.add(&more)
	h.Accounts[who] = account
	o.touch(h.Start)

	if o.Totals == nil {
		o.Totals = map[string]Sums{}
	}
	total := o.Totals[who.listedIn(o.Groups)]
	total.add(&more.Sums, 1)
	o.Totals[who.listedIn(o.Groups)] = total
}

// listedIn returns a name that no user can choose.
func (w Who) listedIn(groups *negotiator.Groups) string {
	if groups.AreConfigured() {
		return w.Group
	}
	return negotiator.NoGroup
}

// whoIs goes by the negotiator's groups.
func (o *observation) whoIs(submitter string) Who {
	who, isKnown := o.who[submitter]
	if !isKnown {
		g := o.Groups.Of(submitter)
		who = Who{g.Name, submitter}
		if g.Parent != nil {
			who.User = submitter[len(g.Name)+1:]
		}
		who.User = shortened(who.User)
		o.who[submitter] = who
	}
	return who
}

// whoRuns goes by the job's own word where the negotiator lists no groups, as when only a history is known.
func (o *observation) whoRuns(j *pool.Job) Who {
	submitter := j.Submitter(o.now)
	if at := strings.LastIndexByte(submitter, '.'); at > 0 && submitter != j.Owner && !o.Groups.AreConfigured() {
		o.who[submitter] = Who{shortened(submitter[:at]), shortened(submitter[at+1:])}
	}
	return o.whoIs(submitter)
}

func shortened(name string) string {
	return strings.ToValidUTF8(name[:min(len(name), longestName)], "")
}

// Counted has two Unix times: until when a job's time is counted, and when its last run ended that is.
type Counted [2]int64

// How far back a daemon goes: for a job that it has not seen before, and for one that ran on while it was away.
const (
	lateAtMost     = time.Hour
	longestCatchUp = 30 * 24 * time.Hour
)

// countRuns goes by each job's own start and end, so that neither a short job nor a gap between two looks is missed.
func (o *observation) countRuns() {
	if o.Jobs == nil || o.now.Before(o.Seen) {
		o.Jobs = map[uint32]Counted{}
	}
	earliestKnown := latest(earliest(cmp.Or(o.Seen, o.now), o.now).Add(-lateAtMost), o.now.Add(-longestCatchUp))
	for _, j := range slices.Concat(o.State.Finished(), o.State.Jobs) {
		switch {
		case j.Unconfirmed || j.Flocked || j.Started.IsZero() && !j.StandIn || !j.WantsSlot(o.now):
		case o.Account == nil:
			o.countAllRuns(j)
		default:
			o.countNewRuns(j, earliestKnown)
		}
	}
	maps.DeleteFunc(o.Jobs, func(_ uint32, c Counted) bool { return c[0] < o.now.Add(-2*lateAtMost).Unix() })
}

func (o *observation) countAllRuns(j *pool.Job) {
	runs := []pool.RunSpan{j.EarlierRuns(o.now), j.LastRun(o.now)}
	if j.OnSlot() && !j.Started.IsZero() {
		runs = append(runs, pool.RunSpan{From: j.Started, To: o.now})
	}
	for _, run := range runs {
		if run.From = latest(run.From, o.now.Add(-Kept)); run.Length() > 0 {
			o.countRun(j, run)
		}
	}
}

func (o *observation) countNewRuns(j *pool.Job, earliestKnown time.Time) {
	key := crc32.ChecksumIEEE([]byte(j.ID))
	counted, isKnown := o.Jobs[key]
	until, ended := latest(time.Unix(counted[0], 0), o.now.Add(-longestCatchUp)), time.Unix(counted[1], 0)
	if !isKnown {
		until, ended = earliestKnown, earliestKnown
	}
	runs := j.OnSlot() || j.StandIn
	// It may have been evicted, started again and ended, all between two looks.
	if before := j.EvictedRun(o.now); !runs && before.To.After(ended) {
		before.From = earliest(latest(before.From, until), before.To)
		until, ended = latest(until, before.To), before.To
		o.countRun(j, before)
	}
	if last := j.LastRun(o.now); last.To.After(ended) {
		// A job that was still in its queue just after its end has had too much counted, and gets that back.
		if last.From = latest(last.From, until); !runs || last.Length() > 0 {
			until = last.To
		} else {
			last.From = last.To
		}
		ended = last.To
		o.countRun(j, last)
	} else if !runs {
		return
	}
	if runs {
		o.countRun(j, pool.RunSpan{From: earliest(latest(j.Started, until), o.now), To: o.now})
		until = o.now
	}
	o.Jobs[key] = Counted{until.Unix(), ended.Unix()}
}

// countRun spreads a run over its hours. One that ends before it begins takes that much back.
func (o *observation) countRun(j *pool.Job, run pool.RunSpan) {
	who, rate := o.whoRuns(j), ratesOf(j, o.now)
	run.To = earliest(run.To, o.now)
	for from := run.From; ; {
		to := earliest(from.Truncate(time.Hour).Add(time.Hour), run.To)
		var part Account
		part.Sums.add(&rate, to.Sub(from).Seconds())
		if to.Equal(run.To) {
			part.Lost = rate.Cores * run.Lost.Seconds()
		}
		o.charge(o.hourOf(earliest(from, o.now)), who, part)
		if from = to; from.Equal(run.To) {
			return
		}
	}
}

// ratesOf returns what a job adds in a second.
func ratesOf(j *pool.Job, now time.Time) Sums {
	// Its request, and not its slot's size, since a history has only that.
	had := j.Request(now)
	if j.StandIn {
		had = j.Size(now)
	}
	had = had.Times(float64(j.Hosts(now)))
	rate := Sums{Cores: float64(had.Cpus), GPUs: float64(had.GPUs)}
	used := j.Measured(now)
	if used.HasCores {
		rate.OfCores = Efficiency{float64(used.Cpus), rate.Cores}
	}
	if used.HasMemory && had.Memory > 0 {
		rate.OfMemory = Efficiency{float64(used.Memory), float64(had.Memory)}
	}
	if used.HasGPUs && had.GPUs > 0 {
		rate.OfGPUs = Efficiency{float64(used.GPUs), rate.GPUs}
	}
	return rate
}

// WaitingByGroup returns the waits so far, as of the last look, of each of the negotiator's groups.
func (r *Record) WaitingByGroup(groups *negotiator.Groups) map[string]Waits {
	waiting := map[string]Waits{}
	for who, account := range lastLooked(r.between(r.Seen, r.Seen.Add(time.Hour))).Accounts {
		sum := waiting[who.listedIn(groups)]
		sum.merge(account.Waiting)
		waiting[who.listedIn(groups)] = sum
	}
	return waiting
}
