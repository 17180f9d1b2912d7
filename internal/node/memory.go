package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"condor-balancer/internal/cgroup"
	"condor-balancer/internal/pool"
)

// tenant is a running job whose cgroup and slot are both known.
type tenant struct {
	cgroup.Job
	slot               *pool.Slot
	request, guarantee cgroup.Bytes
	held               cgroup.Bytes // exact only when it is over the guarantee
	score              int

	verdict  string
	capped   bool
	recalled bool
}

func (t *tenant) excess() cgroup.Bytes { return t.held - t.guarantee }

// If the agent is too slow, or dead, the OOM killer decides by these scores, and so picks the same victim.
const (
	scoreWithin   = 100
	scoreOver     = 900
	scoreFurthest = 1000
)

// softLimits lends jobs the memory that others do not use.
type softLimits struct {
	*Agent
	base     *cgroup.Base
	pressure *cgroup.Pressure
	ceiling  cgroup.Bytes
	bound    cgroup.Bytes // the kernel's limit, which is above the ceiling if jobs already held more
	tenants  map[cgroup.Job]*tenant
	foreign  map[cgroup.Job]time.Time // groups that are no slot's, and when each was first seen

	held, heldAtScan       cgroup.Bytes
	listed, asked, scanned time.Time
	guaranteed             cgroup.Bytes
}

var errBaseGone = errors.New("HTCondor's cgroup is gone")

func newSoftLimits(a *Agent, base *cgroup.Base) (*softLimits, error) {
	ceiling, err := a.currentCeiling()
	if err != nil {
		return nil, err
	}
	s := &softLimits{
		Agent:      a,
		base:       base,
		ceiling:    ceiling,
		guaranteed: -1,
		tenants:    map[cgroup.Job]*tenant{},
		foreign:    map[cgroup.Job]time.Time{},
	}
	s.pressure, err = base.WatchPressure()
	if err != nil {
		return nil, err
	}
	return s, nil
}

func (s *softLimits) close() { s.pressure.Close() }

// threshold is where a borrower is stopped: early enough for a hold to beat the OOM killer.
func (s *softLimits) threshold() cgroup.Bytes { return s.ceiling - s.ceiling/16 }

const (
	// fastestGrowth is how much memory jobs are taken to be able to touch in a second.
	fastestGrowth = 2048 * cgroup.MiB
	shortestWait  = 100 * time.Millisecond
	listEvery     = 4 * time.Second
	scanEvery     = 10 * time.Second
	// slotLag is how long a new cgroup may go without a slot before it is taken to be someone else's.
	slotLag = 30 * time.Second
)

// wait sleeps for as long as the jobs would need to fill the node, or until the kernel says that they have.
func (s *softLimits) wait(ctx context.Context) {
	room := time.Duration(float64(s.threshold()-s.held) / float64(fastestGrowth) * float64(time.Second))
	if !slices.ContainsFunc(s.all(), func(t *tenant) bool { return t.excess() > 0 }) {
		room = max(room, 5*shortestWait)
	}
	// A node whose page cache is full has events without end.
	time.Sleep(shortestWait)
	if ctx.Err() == nil {
		s.pressure.Wait(int((min(max(room, shortestWait), idleWait) - shortestWait).Milliseconds()))
	}
}

func (s *softLimits) all() []*tenant { return slices.Collect(maps.Values(s.tenants)) }

// turn reports whether the verdicts have changed.
func (s *softLimits) turn(ctx context.Context, now time.Time) (changed bool, err error) {
	s.held, err = s.base.Held()
	if err != nil {
		return false, errors.Join(errBaseGone, err)
	}
	moved := max(s.held-s.heldAtScan, s.heldAtScan-s.held) > s.ceiling/64
	if moved || now.Sub(s.listed) > listEvery {
		err = s.enrol(ctx, now)
		if errors.Is(err, errBaseGone) {
			return false, err
		}
	}
	tight := s.held > s.threshold()
	if moved || now.Sub(s.scanned) > scanEvery || tight && now.Sub(s.scanned) > time.Second {
		err = errors.Join(err, s.scan(now))
		changed = tight && s.judge()
	}
	return changed, err
}

// enrol learns of new jobs. Their requests come from the startd, never from files that a job can write.
func (s *softLimits) enrol(ctx context.Context, now time.Time) error {
	jobs, err := s.base.Jobs()
	s.listed = now
	if err != nil {
		return errors.Join(errBaseGone, err)
	}
	present := make(map[cgroup.Job]bool, len(jobs))
	for _, job := range jobs {
		present[job] = true
	}
	maps.DeleteFunc(s.tenants, func(job cgroup.Job, _ *tenant) bool { return !present[job] })
	maps.DeleteFunc(s.foreign, func(job cgroup.Job, _ time.Time) bool { return !present[job] })
	fresh := slices.DeleteFunc(jobs, func(job cgroup.Job) bool {
		seen, known := s.foreign[job]
		return s.tenants[job] != nil ||
			known && (now.Sub(s.asked) < time.Second || now.Sub(seen) > slotLag && now.Sub(s.asked) < 10*slotLag)
	})
	if len(fresh) > 0 {
		err = s.identify(ctx, fresh, now)
	}
	if ceiling, err := s.currentCeiling(); err == nil && ceiling != s.ceiling {
		s.ceiling = ceiling
		s.guaranteed = -1
	}
	var guaranteed cgroup.Bytes
	for _, t := range s.tenants {
		guaranteed += t.guarantee
	}
	if s.Policy.EnforcesMemory() && guaranteed != s.guaranteed && s.mayBound(ctx, now) {
		// Lowering the ceiling below what jobs hold would kill one on the spot.
		s.bound = max(s.ceiling, s.held+s.ceiling/64)
		if boundErr := s.base.Bound(s.bound, guaranteed); boundErr != nil {
			return errors.Join(err, boundErr)
		} else if s.held < s.threshold() {
			s.guaranteed = guaranteed
		}
	}
	return err
}

// mayBound is false while a startd in the base may be starting, since it would take our limit for the node's memory.
// One that has jobs, or answers, is past that. Each start makes the cgroup anew, so an earlier answer does not count.
func (s *softLimits) mayBound(ctx context.Context, now time.Time) bool {
	if !s.base.HasStartd || len(s.tenants) > 0 {
		return true
	}
	if s.sight.problem == "" {
		_, _ = s.look(ctx, now) // it notes a failure as the problem
	}
	return s.sight.problem == ""
}

func (s *softLimits) identify(ctx context.Context, fresh []cgroup.Job, now time.Time) error {
	ads, err := s.look(ctx, now)
	s.asked = now
	s.scanned = time.Time{}
	slots := make([]*pool.Slot, len(ads))
	for i, ad := range ads {
		slots[i] = pool.NewSlot(ad, now)
	}
	for _, job := range fresh {
		i := slices.IndexFunc(slots, func(slot *pool.Slot) bool {
			return job.IsFor(slot.Name) && slot.JobID != "" && !slot.JobStart().IsZero()
		})
		// The group was there before the answer and still is, so the answer is about its job.
		if i < 0 || !job.Alive() {
			s.foreign[job] = cmp.Or(s.foreign[job], now)
			continue
		}
		t := &tenant{Job: job, slot: slots[i], request: cgroup.Bytes(slots[i].Size.Memory) * cgroup.MiB}
		t.guarantee = t.request + cgroup.Bytes(s.Policy.Node.Overhead)*cgroup.MiB
		s.tenants[job] = t
		if s.Policy.EnforcesMemory() {
			err = errors.Join(err, unlessGone(t.Guarantee(t.guarantee)))
		}
		delete(s.foreign, job)
	}
	return err
}

func unlessGone(err error) error {
	if errors.Is(err, cgroup.ErrGone) {
		return nil
	}
	return err
}

// borrowers returns the jobs that are over their guarantee, the furthest first.
func (s *softLimits) borrowers() []*tenant {
	over := slices.DeleteFunc(s.all(), func(t *tenant) bool { return t.excess() <= 0 })
	slices.SortFunc(over, func(a, b *tenant) int {
		return cmp.Or(cmp.Compare(b.excess(), a.excess()), cmp.Compare(a.Name, b.Name))
	})
	return over
}

func (s *softLimits) scan(now time.Time) (err error) {
	s.scanned = now
	s.heldAtScan = s.held
	for _, t := range s.tenants {
		var readErr error
		t.held, readErr = t.Total()
		if t.held > t.guarantee {
			t.held, readErr = t.Held()
		}
		if readErr != nil {
			t.held = 0
			err = errors.Join(err, unlessGone(readErr))
		}
	}
	over := s.borrowers()
	for _, t := range s.tenants {
		score := scoreWithin
		if len(over) > 0 && t == over[0] || t.verdict != "" {
			score = scoreFurthest
		} else if t.excess() > 0 {
			score = scoreOver
		}
		if score != t.score && s.Policy.EnforcesMemory() {
			err = errors.Join(err, unlessGone(t.Expose(score)))
			t.score = score
		}
	}
	return err
}

// judge names victims, the furthest over first, until what they free is enough.
// It never names a job within its guarantee.
func (s *softLimits) judge() (changed bool) {
	held := s.held
	for _, t := range s.tenants {
		if t.verdict != "" {
			held -= t.held
		}
	}
	// What a job that has ended held may be gone by now.
	if fresh, err := s.base.Held(); err != nil || fresh < s.held {
		held -= s.held - fresh
	}
	for _, t := range s.borrowers() {
		if t.verdict != "" || held <= s.threshold() {
			continue
		}
		used := (t.held + cgroup.MiB - 1) / cgroup.MiB
		t.verdict = fmt.Sprintf("The job asked for %d MiB of memory and was using %d MiB when its node ran short. "+
			"Set request_memory to at least %d, or use less, and release the job.", t.request/cgroup.MiB, used, (used+used/10+
			127)/128*128)
		held -= t.held
		changed = true
		message := "holding a job"
		if !s.Policy.EnforcesMemory() {
			message = "would hold a job, with soft limits on"
		}
		s.Log.Warn(message, "job", t.slot.JobID, "slot", t.slot.Name, "requestMiB", t.request/cgroup.MiB, "usedMiB", used)
	}
	return changed
}

// slack lets a capped job breathe until its hold, rather than die of its next page.
func (s *softLimits) slack() cgroup.Bytes { return s.ceiling / 64 }

// cannotWaitForHold reports whether the jobs are about to reach the kernel's limit. Its OOM killer would then choose
// among them all, and may take a second job while the first is still giving its memory back.
// Only version 2 lets a limit go below a job's use.
func (s *softLimits) cannotWaitForHold() bool {
	return s.base.Version == 2 && s.bound == s.ceiling && s.held > s.ceiling-s.ceiling/64
}

// capVictims keeps the jobs that are to be held from growing, and takes back their loans if the holds come too late.
func (s *softLimits) capVictims() (err error) {
	if !s.Policy.EnforcesMemory() {
		return nil
	}
	for _, t := range s.tenants {
		switch {
		case t.verdict == "" || t.recalled:
		case s.cannotWaitForHold():
			s.Log.Warn("taking back a job's borrowed memory, since the node is full before its hold", "job", t.slot.JobID)
			err = errors.Join(err, unlessGone(t.Cap(t.guarantee)))
			t.recalled = true
		case !t.capped:
			err = errors.Join(err, s.capAsItIs(t))
			t.capped = true
		}
	}
	return err
}

func (s *softLimits) capAsItIs(t *tenant) error {
	held, err := t.Held()
	if err == nil && held > t.request {
		err = t.Cap(max(held+s.slack(), t.guarantee))
	} else if err == nil {
		err = t.Cap(t.guarantee)
	}
	return unlessGone(err)
}

func (s *softLimits) harden(ctx context.Context) error {
	now := time.Now()
	var err error
	s.held, err = s.base.Held()
	err = errors.Join(err, s.enrol(ctx, now), s.scan(now))
	for _, t := range s.tenants {
		err = errors.Join(err, s.capAsItIs(t))
	}
	return err
}
