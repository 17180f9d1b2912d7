package wide

import (
	"cmp"
	"slices"
	"strings"

	"condor-balancer/internal/negotiator"
	"condor-balancer/internal/negotiator/match"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/pool"
)

// maxSuccessors bounds how many classes of a group's waiting jobs are tried for the room of a running one.
const maxSuccessors = 16

// successors are waiting wide jobs, one of each class, the widest first.
type successors []job

// keepRoom keeps the room of each running wide job for which a job that is owed it waits. Any of them may end first, so
// one waiting job is reason enough for all.
func (s *stage) keepRoom(waiting []job) {
	byGroup := s.successorsByGroup(waiting)
	earlier := map[string]action.KeptRoom{}
	for _, k := range s.ix.Controls.Kept {
		earlier[k.Slot.Name] = k
	}
	for _, root := range s.nodes.Queue.Roots {
		// Where a minimum is reserved, each guard would refuse the other's jobs.
		isFree := s.draft.Reservable(root) || s.standing[root] != nil && s.ix.Reservable(root)
		if root.Kind != pool.Partitionable || !isFree {
			continue
		}
		k, before := s.keptRoomOn(root, byGroup), earlier[root.Name]
		// The job that has left its queue may be the wide one, whose room is about to come free.
		comingFree := s.nodes.Queue.Unoccupied(root).Cpus - root.Free().Cpus
		if k.Jobs < before.Jobs && comingFree >= before.Size.Cpus {
			k = before
		}
		if k.Jobs > 0 {
			k.Slot = action.RefOf(root)
			k.Until = s.nodes.Renewed(before.Until)
			s.Kept = append(s.Kept, k)
		}
	}
}

func (s *stage) successorsByGroup(waiting []job) map[*negotiator.Group]successors {
	byGroup := map[*negotiator.Group]successors{}
	listed := map[*match.Class]bool{}
	for _, w := range waiting {
		g := s.groupOf(w.Job)
		if !listed[w.class] && len(byGroup[g]) < maxSuccessors && s.budget.left(w.Owner) > 0 {
			listed[w.class] = true
			byGroup[g] = append(byGroup[g], w)
		}
	}
	for _, some := range byGroup {
		slices.SortStableFunc(some, func(a, b job) int { return cmp.Compare(b.class.Request.Cpus, a.class.Request.Cpus) })
	}
	return byGroup
}

// keptRoomOn has one size for a node: that of the narrowest successor, which any of its wide jobs makes room for.
func (s *stage) keptRoomOn(root *pool.Slot, byGroup map[*negotiator.Group]successors) (k action.KeptRoom) {
	for _, running := range s.draft.Residents(root) {
		next, found := s.successorOf(running, byGroup[s.groupOf(running)])
		if !found {
			continue
		}
		if k.Jobs == 0 || next.class.Request.Cpus < k.Size.Cpus {
			k.For, k.Size, k.Member = next.Owner, next.class.Request, s.heirs(next)
		}
		k.Jobs++
		s.replaced[running.Index] = s.ledger.NeedsMoreRoom(running)
	}
	return k
}

// successorOf finds none for as many of the running jobs as their owners have beyond their shares.
func (s *stage) successorOf(running *pool.Job, candidates successors) (next job, found bool) {
	if len(candidates) == 0 || running.Root == nil {
		return next, false
	}
	room := running.Size(s.ix.Now)
	// The node's spare memory may make up for what the running job does not have.
	free := running.Root.Free()
	free.Cpus = 0
	anyFits := false
	for _, w := range candidates {
		if !room.Covers(s.widthOf(w.class.Request)) || !room.Plus(free).Covers(w.class.Request) {
			continue
		}
		if s.ledger.Succeeds(w.Job, running) && s.couldFollow(w, running) {
			return w, true
		}
		anyFits = true
	}
	if anyFits {
		s.ledger.GiveUp(running)
	}
	return next, false
}

// couldFollow lets a job follow one of its own owner at a rule's limit, since that one will have left by then.
func (s *stage) couldFollow(w job, running *pool.Job) bool {
	root := running.Root
	return w.class.Suits(root) && (w.Owner == running.Owner || s.draft.Permits(w.Job, root)) &&
		!s.whyLeftToNarrowJobs(w, root).Applies()
}

// heirs admits any wide job, since one that is less wide would need a node cleared too. But where groups have quotas,
// that would take the room out of a group's share.
func (s *stage) heirs(next job) string {
	asWide := s.member(next, false)
	if s.ledger.HasGroups() {
		return asWide
	}
	isWide, _ := s.ix.Policy.Wide.Jobs.FromOtherSide().OldSyntax() // it came from a config file
	return asWide + " || (" + isWide + ")"
}

// keptOn returns the room that is kept on a root slot, or nil.
func (s *stage) keptOn(root *pool.Slot) *action.KeptRoom {
	at := slices.IndexFunc(s.Kept, func(k action.KeptRoom) bool { return k.Slot.Name == root.Name })
	if at < 0 {
		return nil
	}
	return &s.Kept[at]
}

// admitToKeptRoom keeps a node's two guards from each refusing the other's jobs.
func (s *stage) admitToKeptRoom(root *pool.Slot, member string) {
	if k := s.keptOn(root); k != nil && !strings.Contains(k.Member, member) {
		k.Member += " || " + member
	}
}
