package admit

import (
	"slices"
	"strings"

	"condor-balancer/internal/negotiator/match"
	"condor-balancer/internal/plan/index"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/steer"
)

// borders knows which jobs the backlog is not about: those that we cannot hold back, and those that must reach the
// negotiator to get room of their own.
type borders struct {
	ix *index.Index
	// gated has the schedds that have our config, and silent those that might.
	gated, silent map[string]bool

	wakes      map[*match.Class]bool
	preferring []*pool.Slot // the busy slots that preempt by rank
	preempted  map[*pool.Slot]bool
	nextToTry  map[*match.Class]int // in preferring
}

func newBorders(ix *index.Index) *borders {
	b := &borders{
		ix:        ix,
		gated:     map[string]bool{},
		silent:    map[string]bool{},
		wakes:     map[*match.Class]bool{},
		preempted: map[*pool.Slot]bool{},
		nextToTry: map[*match.Class]int{},
	}
	last := ""
	for i := 0; i < len(ix.State.Jobs) && len(b.gated) < len(ix.State.Schedds); i++ {
		j := ix.State.Jobs[i]
		if j.Schedd != last && steer.UnderAdmission(j.Ad) {
			b.gated[j.Schedd] = true
			last = j.Schedd
		}
	}
	for _, s := range ix.State.Ads.Silent {
		b.silent[s.Schedd] = true
	}
	for _, root := range ix.Roots {
		if ix.PreemptsByRank(root) {
			b.addPreferring(root)
		}
	}
	return b
}

func (b *borders) addPreferring(root *pool.Slot) {
	for _, object := range b.ix.Residents[root.Index] {
		if slot := b.ix.Jobs[object].Slot; slot != nil && slot.Running() {
			b.preferring = append(b.preferring, slot)
		}
	}
}

// assumed is true if no schedd has our config. The plan then shows what would happen if all had it.
func (b *borders) assumed() bool { return len(b.gated) == 0 }

// isForeign is true for a job that flocked in, or whose schedd is not governed or lacks our config.
// If those were counted, they could keep the backlog full for good.
// So is one that is outside the rollout.
func (b *borders) isForeign(j *pool.Job) bool {
	if !j.StandIn && !b.ix.Policy.Rollout.HasJob(j.Ad, b.ix.Now) {
		return true
	}
	if !j.StandIn && b.ix.Policy.Schedds == nil && len(b.gated) == len(b.ix.State.Schedds) {
		return false // as in most pools, and this is asked of every job
	}
	if !j.StandIn {
		return !b.ix.Policy.Governs(j.Schedd) || !b.assumed() && !b.gated[j.Schedd]
	}
	schedd, _, named := strings.Cut(j.ID, "#")
	ads := b.ix.State.Ads
	return named && len(ads.Schedds) > 0 && !b.silent[schedd] && !slices.Contains(ads.Schedds, schedd)
}

// bringsItsOwnRoom is true for a job that would flock out, wake a node or preempt. The last takes that slot.
func (b *borders) bringsItsOwnRoom(j *pool.Job, class *match.Class) bool {
	if class.Runnable {
		return b.preempts(class)
	}
	if j.SetAside() {
		return false
	}
	if _, known := b.wakes[class]; !known {
		b.wakes[class] = class.Wakes()
	}
	return b.wakes[class] || b.ix.Site.Schedd(j.Schedd).Flocks
}

func (b *borders) preempts(class *match.Class) bool {
	if len(b.preferring) == 0 {
		return false
	}
	for i := b.nextToTry[class]; i < len(b.preferring); i++ {
		slot := b.preferring[i]
		fits := !b.preempted[slot] && slot.Size.Covers(class.Request)
		if fits && slot.Prefers(class.Ad, b.ix.Now) && class.Suits(slot.Root) {
			b.preempted[slot] = true
			b.nextToTry[class] = i + 1
			return true
		}
	}
	b.nextToTry[class] = len(b.preferring)
	return false
}
