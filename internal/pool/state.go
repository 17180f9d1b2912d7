// Package pool gives the ads of a pool their meaning: nodes, slots and jobs, and whether a job fits a slot.
package pool

import (
	"cmp"
	"maps"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"condor-balancer/internal/classad"
)

// State is a pool at one moment. Its lists are in an order that does not depend on the order of the ads.
type State struct {
	Ads   *Ads
	Now   time.Time
	Nodes []*Node
	Slots []*Slot
	Roots []*Slot // the slots that jobs are matched to
	Jobs  []*Job  // with a stand-in for each running job whose ad is missing
	// Schedds names those that have jobs in their queues.
	Schedds []string

	slots    map[string]*Slot
	jobs     map[string]*Job
	meters   *meters
	finished func() []*Job
}

// Node is one host.
type Node struct {
	Name  string
	Slots []*Slot

	partitionable []*Slot
}

// NewState joins slots to their parents and jobs to their slots.
func NewState(ads *Ads) *State {
	s := &State{Ads: ads, Now: ads.Now()}
	s.read(nil)
	// Reading is work too.
	_, _ = Bounded(s, func() (*State, error) { return s, nil })
	return s
}

func (s *State) read(costly []string) {
	*s = State{Ads: s.Ads, Now: s.Now, meters: newMeters(s.Ads, costly)}
	s.finished = sync.OnceValue(func() []*Job { return readFinished(s.Ads.History, s.Now) })

	slotsRead := InBackground(s, func() bool {
		s.readSlots()
		return true
	})
	s.readJobs()
	slotsRead()
	s.join()
}

// worthACore is for how many ads it pays to hand work to another core.
const worthACore = 4096

// InBackground starts work on a pool, and returns a function that waits for its result. On a small pool it does the
// work at once.
func InBackground[T any](s *State, work func() T) func() T {
	result := sync.OnceValue(work)
	if len(s.Ads.Slots)+len(s.Ads.Jobs) < worthACore {
		result()
	} else {
		go result()
	}
	return result
}

// InParallel calls work on the parts of a range, one for each core, if the range is long enough for that to pay.
func InParallel(count int, work func(from, to int)) {
	parts := min(runtime.GOMAXPROCS(0), 1+count/worthACore)
	var all sync.WaitGroup
	for part := 1; part < parts; part++ {
		all.Go(func() { work(count*part/parts, count*(part+1)/parts) })
	}
	work(0, count/parts)
	all.Wait()
}

// Slot returns the slot of that name, or nil.
func (s *State) Slot(name string) *Slot { return s.slots[classad.Fold(name)] }

// Job returns the job with that GlobalJobId, or nil. It may be a stand-in.
func (s *State) Job(id string) *Job { return s.jobs[id] }

func (s *State) readSlots() {
	slots := make([]Slot, len(s.Ads.Slots))
	InParallel(len(slots), func(from, to int) {
		for i := from; i < to; i++ {
			slots[i].read(s.Ads.Slots[i], s.Now)
		}
	})
	s.Slots = make([]*Slot, 0, len(slots))
	s.slots = make(map[string]*Slot, len(slots))
	nodes := map[string]*Node{}
	var node *Node
	for i := range slots {
		slot := &slots[i]
		if known := s.slots[slot.key]; known != nil {
			// Of two ads for one slot, the later counts.
			if !slot.Heard.Before(known.Heard) {
				*known = *slot
			}
			continue
		}
		if slot.Kind != Dynamic {
			// Plans go over the root slots again and again, which is faster if they lie together.
			slot = new(*slot)
		}
		if key := classad.Fold(slot.Machine); node == nil || node.Name != slot.Machine {
			node = nodes[key]
			if node == nil {
				node = &Node{Name: slot.Machine}
				nodes[key] = node
				s.Nodes = append(s.Nodes, node)
			}
		}
		s.slots[slot.key] = slot
		node.Slots = append(node.Slots, slot)
	}
	slices.SortFunc(s.Nodes, func(a, b *Node) int { return strings.Compare(classad.Fold(a.Name), classad.Fold(b.Name)) })
	for _, node := range s.Nodes {
		s.arrange(node)
	}
}

// arrange orders a node's slots, and gives each dynamic one its parent.
func (s *State) arrange(node *Node) {
	slices.SortFunc(
		node.Slots,
		func(a, b *Slot) int { return cmp.Or(len(a.key)-len(b.key), strings.Compare(a.key, b.key)) },
	)
	node.Name = node.Slots[0].Machine
	s.Slots = append(s.Slots, node.Slots...)
	for _, slot := range node.Slots {
		if slot.Kind == Partitionable {
			node.partitionable = append(node.partitionable, slot)
		}
	}
	for _, slot := range node.Slots {
		slot.Machine = node.Name
		slot.Root = slot
		if parent := node.parentOf(slot); slot.Kind == Dynamic && parent != nil {
			slot.Root = parent
		} else {
			slot.Index = len(s.Roots)
			s.Roots = append(s.Roots, slot)
		}
	}
}

func (s *State) readJobs() {
	jobs := make([]Job, len(s.Ads.Jobs))
	InParallel(len(jobs), func(from, to int) { s.meters.read(jobs[from:to], s.Ads.Jobs[from:to], s.Now) })
	s.jobs = make(map[string]*Job, len(jobs))
	queues := map[string]*[]*Job{}
	// Of two ads for one job, the later counts.
	for i := range slices.Backward(s.Ads.Jobs) {
		if j := &jobs[i]; s.jobs[j.ID] == nil {
			s.jobs[j.ID] = j
			if queues[j.Schedd] == nil {
				queues[j.Schedd] = new([]*Job)
			}
			*queues[j.Schedd] = append(*queues[j.Schedd], j)
		}
	}
	s.Jobs = make([]*Job, 0, len(s.jobs))
	for _, schedd := range slices.Sorted(maps.Keys(queues)) {
		if schedd != "" {
			s.Schedds = append(s.Schedds, schedd)
		}
		slices.SortFunc(*queues[schedd], func(a, b *Job) int {
			if order := cmp.Or(a.Cluster-b.Cluster, a.Proc-b.Proc); order != 0 {
				return order
			}
			return strings.Compare(a.ID, b.ID)
		})
		s.Jobs = append(s.Jobs, *queues[schedd]...)
	}
}

// StartedOn reports whether any job but one has started on a startd since some time. It may have finished again.
func (s *State) StartedOn(startd Startd, since time.Time, except string) bool {
	return slices.ContainsFunc(slices.Concat(s.Jobs, s.finished()), func(j *Job) bool {
		slot := cmp.Or(j.RemoteHost, ViewOf(j.Ad, s.Now).Text(AttrLastHost))
		return j.ID != except && !j.Started.Before(since) && strings.EqualFold(startdOf(slot), startd.Name)
	})
}
