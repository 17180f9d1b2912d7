// Package index is what every stage of a plan knows of the pool. It is built once in a cycle and never changed.
//
// It numbers the pool for the solver. A root slot, which is a partitionable or a static one, is a container, and a job
// on one is an object.
package index

import (
	"slices"
	"time"

	"condor-balancer/internal/forecast"
	"condor-balancer/internal/groupcount"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/site"
	"condor-balancer/internal/rank"
)

// Input is all that a plan depends on.
type Input struct {
	Policy   *policy.Policy
	Ranks    rank.Ranks
	Finisher groupcount.Finisher // may be nil
	State    *pool.State
	// Site is the pool's own policy. WithSite fills it in.
	Site *site.Policy
	// Model is what a daemon has learned of run times. Without one, the pool's ads tell.
	Model    *forecast.Model
	History  *action.History // may be nil
	Controls action.Controls
}

// WithSite returns the input with the policy that the pool's ads record, or else the one that the config assumes.
func (in Input) WithSite() Input {
	if in.Site == nil {
		in.Site = in.State.Ads.Site.Policy(in.Policy.StandIn)
	}
	return in
}

// Index may be read from several goroutines.
type Index struct {
	Input
	Now       time.Time
	Roots     []*pool.Slot // by container
	Jobs      []*pool.Job  // by object
	Residents [][]int      // the objects, by container
	Rules     []*Rule
	Breaches  []groupcount.Breach
	Forecast  *forecast.Outlook

	objects  []int // by the index of a job
	inFlight map[*pool.Job]bool
	problem  groupcount.Problem
	start    *groupcount.Replay // with nothing moved

	slotFacts
	jobFacts
	negotiatorFacts
	preemptionFacts
}

// New counts the pool's jobs under each rule.
func New(in Input) *Index {
	ix := &Index{Input: in.WithSite(), Now: in.State.Now, Roots: in.State.Roots}
	ix.surveyNegotiator()
	ix.Forecast = forecast.NewOutlook(in.Model, in.State, ix.Site, in.Policy.Declarations())
	ix.numberJobs()
	for i := range in.Policy.Rules {
		rule := ix.newRule(&in.Policy.Rules[i])
		ix.Rules = append(ix.Rules, rule)
		ix.problem.Rules = append(ix.problem.Rules, rule.Solver)
	}
	ix.start = groupcount.NewReplay(&ix.problem, ix.SolverOptions())
	ix.Breaches = ix.start.Breaches()
	ix.surveyPreemption()
	ix.surveySlots()
	ix.surveyJobs()
	return ix
}

// numberJobs makes an object of each job that takes a slot. A job in flight counts where it is going.
func (ix *Index) numberJobs() {
	jobs := ix.State.Jobs
	ix.Jobs = make([]*pool.Job, 0, len(jobs))
	ix.objects = slices.Repeat([]int{groupcount.None}, len(jobs))
	ix.problem = groupcount.Problem{Containers: len(ix.Roots) + 1, Objects: make([]groupcount.Object, 0, len(jobs))}
	ix.Residents = make([][]int, ix.problem.Containers)

	ix.inFlight = map[*pool.Job]bool{}
	destinations := map[*pool.Job]*pool.Slot{}
	for _, r := range ix.History.InFlight() {
		j := ix.State.Job(r.Job.ID)
		ix.inFlight[j] = true
		if !r.Evicts() {
			destinations[j] = ix.State.Slot(r.To.Name)
		}
	}
	for _, j := range jobs {
		if destination, moving := destinations[j]; moving {
			ix.addObject(j, destination)
		} else if j.StandIn || j.OnSlot() && !j.Flocked {
			ix.addObject(j, j.Root)
		}
	}
}

func (ix *Index) addObject(j *pool.Job, root *pool.Slot) {
	object := len(ix.Jobs)
	container := ix.Container(root)
	ix.objects[j.Index] = object
	ix.Residents[container] = append(ix.Residents[container], object)
	ix.Jobs = append(ix.Jobs, j)
	ix.problem.Objects = append(ix.problem.Objects, groupcount.Object{Start: container, Pinned: true})
}

// Nowhere is the container of jobs whose node is unknown, or that are evicted. They still count in their group's size.
func (ix *Index) Nowhere() int { return len(ix.Roots) }

// Container is Nowhere for a slot that is nil, or has a parent.
func (ix *Index) Container(slot *pool.Slot) int {
	if slot == nil || !slot.IsRoot() {
		return ix.Nowhere()
	}
	return slot.Index
}

// Object is groupcount.None for a job that takes no slot.
func (ix *Index) Object(j *pool.Job) int { return ix.objects[j.Index] }

// Home returns the container that an object starts in.
func (ix *Index) Home(object int) int { return ix.problem.Objects[object].Start }

// InFlight reports whether an earlier cycle is still moving the job.
func (ix *Index) InFlight(j *pool.Job) bool { return ix.inFlight[j] }

// Problem returns the solver's problem with every object pinned. The caller may change its objects.
func (ix *Index) Problem() *groupcount.Problem {
	problem := ix.problem
	problem.Objects = slices.Clone(problem.Objects)
	return &problem
}

// SolverOptions returns the policy's settings for the solver.
func (ix *Index) SolverOptions() groupcount.Options {
	return groupcount.Options{
		Effort:    ix.Policy.Solver.Effort,
		GoalPrice: ix.Policy.Solver.GoalPrice * time.Hour.Seconds(),
		Ordered:   true,
		Finisher:  ix.Finisher,
	}
}

// CountAt returns a pair's count and limit before any move, and how far the pair is from its bound.
func (ix *Index) CountAt(rule int, pair groupcount.Pair) (count, limit, violation float64) {
	return ix.start.CountAt(rule, pair)
}

// Violators returns the objects that count in a violated pair.
func (ix *Index) Violators(b groupcount.Breach) []int { return ix.start.Occupants(b.Rule, b.Pair) }

// Violation gives a breach its names.
func (ix *Index) Violation(b groupcount.Breach) action.Violation {
	rule := ix.Rules[b.Rule]
	v := action.Violation{Pair: rule.Names(b.Pair), Count: b.Count, Limit: b.Limit, Bound: rule.Bound, Kind: rule.Kind}
	_, v.Everyone = rule.Partition.Constant()
	if rule.Dimension != nil {
		v.Dimension = rule.Dimension.String()
	}
	return v
}

// AtLimit reports whether one more job would put a pair over its limit.
func (ix *Index) AtLimit(pair action.Pair) bool {
	for i, rule := range ix.Rules {
		item, hasItem := rule.Items.Number(pair.Item)
		group, hasGroup := rule.Groups.Number(pair.Group)
		if rule.Name == pair.Rule && hasItem && hasGroup {
			count, limit, _ := ix.CountAt(i, groupcount.Pair{Item: item, Group: group})
			return count+1 > limit
		}
	}
	return false
}
