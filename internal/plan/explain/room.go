package explain

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"condor-balancer/internal/negotiator/match"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/reason"
)

// nodeBlockers says why no node takes a job now, unless one does.
func (a *Asker) nodeBlockers(j *pool.Job, class *match.Class) (all []Blocker, hasRoom bool) {
	queue, now := a.ix.Queue(), a.now()
	full := Blocker{Code: NoRoom, Request: class.Request}
	if j.Parallel(a.ix.Now) {
		full.Hosts = j.Hosts(a.ix.Now)
	}
	var refusing []*pool.Slot // these have room, but do not suit
	guardedRoom := false
	for _, root := range queue.Roots {
		free := queue.Free(root)
		if !class.Suits(root) {
			if free.Covers(class.Least) {
				refusing = append(refusing, root)
			}
			continue
		}
		fits, guard := now.HasRoom(j, root), now.Guarded(j, root)
		if fits && !guard.Applies() {
			if full.Places += placesOn(root, free, class.Least); full.Places >= full.Hosts {
				return nil, true
			}
		}
		if guard.Applies() && (fits || guard.Code == reason.RuleForbids) {
			all = withNode(all, guardBlocker(guard), root.Machine)
			guardedRoom = guardedRoom || fits
		}
		full.Nodes = withMachine(full.Nodes, root.Machine)
		if nearness(free, class.Request) > nearness(full.Roomiest, class.Request) {
			full.Roomiest = free
		}
	}
	if guardedRoom && full.Hosts <= 1 {
		return all, false
	}
	// Where every node is full, a rule matters only if it bars them all.
	all = slices.DeleteFunc(all, func(b Blocker) bool { return b.Code == Rule && len(b.Nodes) < len(full.Nodes) })
	return append(append(all, full), a.refusedByFreeNodes(class, refusing)...), false
}

// placesOn counts the jobs of some size that fit in a root slot's free room.
func placesOn(root *pool.Slot, free, size pool.Resources) int {
	if root.Kind != pool.Partitionable {
		return 1
	}
	return int(1/size.ShareOf(free) + slack)
}

// refusedByFreeNodes answers an owner who sees free nodes in condor_status. Those that their own Requirements rule out
// need no word.
func (a *Asker) refusedByFreeNodes(class *match.Class, free []*pool.Slot) []Blocker {
	if len(free) == 0 {
		return nil
	}
	blame := a.ix.Queue().BlameOn(class, free)
	if blame.Culprit != match.NodeClause && blame.Culprit != match.NodeReading {
		return nil
	}
	return []Blocker{{Code: NodeRefuses, Blame: blame}}
}

func guardBlocker(guard reason.Reason) Blocker {
	if guard.Code == reason.RuleForbids {
		return Blocker{Code: Rule, Name: guard.Name, Most: guard.Count}
	}
	return Blocker{Code: Reserved, Name: guard.Name}
}

// nearness is the least share of any resource of a request that is free.
func nearness(free, request pool.Resources) float64 { return 1 - request.Minus(free).ShareOf(request) }

func withNode(all []Blocker, b Blocker, machine string) []Blocker {
	i := slices.IndexFunc(all, func(other Blocker) bool { return other.Code == b.Code && other.Name == b.Name })
	if i < 0 {
		i = len(all)
		all = append(all, b)
	}
	all[i].Nodes = withMachine(all[i].Nodes, machine)
	return all
}

// withMachine relies on the slots of one machine coming one after the other.
func withMachine(machines []string, machine string) []string {
	if len(machines) > 0 && machines[len(machines)-1] == machine {
		return machines
	}
	return append(machines, machine)
}

// OnNode is how one job fares on one host.
type OnNode struct {
	Name  string
	Slots []OnSlots
}

// OnSlots is some root slots of a host that answer alike.
type OnSlots struct {
	Names []string
	Free  pool.Resources // of the first
	// Refusal is what keeps the job off now. Blame is set if the slots would not take it when empty either.
	Refusal reason.Reason
	Blame   *match.Blame
	// Lasting is true if that will not pass by itself.
	Lasting bool
}

func (a *Asker) onNode(id, name string) (*OnNode, error) {
	node, err := a.ix.State.FindNode(name)
	if err != nil {
		return nil, unknown{err}
	}
	j := a.ix.State.Job(id)
	if j == nil || j.StandIn || !j.WantsSlot(a.ix.Now) {
		return nil, fmt.Errorf("job %s is in no queue, or takes no slot, so it cannot be tried on a node", id)
	}
	on := &OnNode{Name: node.Name}
	for _, root := range node.Slots {
		if !root.IsRoot() {
			continue
		}
		answer := a.onSlot(j, root)
		at := slices.IndexFunc(on.Slots, func(other OnSlots) bool {
			return other.Refusal == answer.Refusal && reflect.DeepEqual(other.Blame, answer.Blame)
		})
		if at < 0 {
			at = len(on.Slots)
			on.Slots = append(on.Slots, answer)
		}
		on.Slots[at].Names = append(on.Slots[at].Names, root.Name)
	}
	return on, nil
}

// onSlot tries a job that is not idle as it would be once it is, and without our guards.
func (a *Asker) onSlot(j *pool.Job, root *pool.Slot) OnSlots {
	queue := a.ix.Queue()
	answer := OnSlots{Free: queue.Free(root)}
	class := a.model().Class(j)
	if class != nil {
		answer.Refusal = a.now().Refusal(j, root)
	} else {
		class = queue.ClassOnceIdle(j)
		answer.Refusal = cmp.Or(queue.Closed(root), queue.Vacancy(root).Refusal(class.Ad))
	}
	if answer.Refusal.Applies() && class.Ad != nil && !class.Suits(root) {
		if blame := queue.BlameOn(class, []*pool.Slot{root}); blame.Culprit != match.NoNodes {
			answer.Blame = &blame
			answer.Lasting = !blame.Passes()
		}
	}
	return answer
}
