package workload

import (
	"fmt"
	"slices"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/forecast"
	"condor-balancer/internal/negotiator/match"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/failures"
	"condor-balancer/internal/pool/steer"
)

type classAt struct {
	number int
	schedd string
}

// classes sorts recorded jobs into classes.
type classes struct {
	classifier *match.Classifier
	known      map[classAt]*Class
	slot       *classad.Ad
	now        time.Time
}

func (s *Scenario) newClasses(declared *classad.Expr) *classes {
	c := &classes{known: map[classAt]*Class{}, now: s.Start}
	var slots []*classad.Ad
	for _, n := range s.Nodes {
		slots = append(slots, n.Ad)
		c.slot = n.Ad
	}
	c.classifier = match.NewClassifier(
		append([]string{"Owner", "Rank", "AccountingGroup", "ConcurrencyLimits"}, match.Attributes...),
		[]*classad.Expr{declared},
		slots,
	)
	return c
}

func (c *classes) of(j *pool.Job) *Class {
	key := classAt{c.classifier.ClassOf(j), j.Schedd}
	if c.known[key] == nil {
		ad := steer.Unsteered.Over(j.Ad)
		c.known[key] = &Class{
			Owner:   j.Owner,
			Schedd:  j.Schedd,
			Ad:      ad,
			Request: pool.Request(classad.Context{My: ad, Target: c.slot, Now: c.now}),
		}
	}
	return c.known[key]
}

// LikePool returns empty nodes of a pool's sizes, which take any job that fits.
func LikePool(state *pool.State) *Scenario {
	s := &Scenario{Start: state.Now, Records: state.Ads.Accounting}
	for i, root := range state.Roots {
		if !root.Closed().Applies() {
			node := NewNode(fmt.Sprint("node", i), "", root.Total())
			node.Static = root.Kind == pool.Static
			s.Nodes = append(s.Nodes, node)
		}
	}
	return s
}

// FromSnapshot starts from a recorded pool. A job whose run time is not known gets a random one: for a running job,
// about as much again as it has had.
func FromSnapshot(state *pool.State, declared forecast.Declarations, seed uint64) *Scenario {
	outlook := forecast.NewOutlook(nil, state, nil, declared)
	s := &Scenario{Start: state.Now, Records: state.Ads.Accounting}
	index := map[*pool.Slot]int{}
	random := Random(seed)
	holes := failures.BlackHoles(state)
	for _, root := range state.Roots {
		if !root.Closed().Applies() {
			index[root] = len(s.Nodes)
			s.Nodes = append(s.Nodes, Node{
				Ad: steer.Unguarded.Over(root.Ad), Size: root.Total(), Static: root.Kind == pool.Static,
				Fails: slices.ContainsFunc(holes, func(h failures.BlackHole) bool { return h.Host == classad.Fold(root.Machine) }),
			})
		}
	}
	classes := s.newClasses(declared.Submitted)
	for _, j := range state.Jobs {
		node, placed := index[j.Root]
		if !placed && (j.Status != pool.Idle || !j.WantsSlot(s.Start)) {
			continue
		}
		task := Task{Ad: j.Ad, Cluster: j.Cluster, Runtime: pool.Seconds(j.Eval(declared.Current, s.Start))}
		if j.StandIn {
			task.Class = NewClass(j.Owner, j.Size(s.Start), pool.SetText("AccountingGroup", j.Submitter(s.Start)))
			task.Ad = nil
		} else {
			task.Class = classes.of(j)
		}
		if placed && !j.Started.IsZero() {
			task.Age = max(s.Start.Sub(j.Started), 0)
		}
		if end := outlook.ExpectedEnd(j); placed && end.After(s.Start) {
			task.Runtime = end.Sub(j.Started)
		} else if placed || task.Runtime == 0 {
			task.Runtime = task.Age + spread(random, max(task.Age, medianRuntime), betweenClusters)
		}
		if placed {
			task.Node = &s.Nodes[node]
		}
		s.Tasks = append(s.Tasks, task)
	}
	return s
}
