package explain

import (
	"math"
	"slices"

	"condor-balancer/internal/negotiator"
	"condor-balancer/internal/negotiator/match"
	"condor-balancer/internal/pool"
)

// Precedence is why another submitter's jobs come first.
type Precedence string

// The causes.
const (
	BetterPriority Precedence = "priority"
	BelowFairShare Precedence = "fair-share"
	EarlierGroup   Precedence = "group"
)

// Rivals are the idle jobs that come before one for the same nodes.
type Rivals struct {
	// Ahead counts those of other submitters, and Own those of the job's own.
	Ahead, Own int
	// First is the other submitter that is served first, and Cause says why.
	First string
	Cause Precedence
	// Estimated is true if the cores in use stand in for the priorities.
	Estimated bool
}

// rivalsForFreeRoom counts the jobs that the negotiator starts on the free room that a job could have had.
func (a *Asker) rivalsForFreeRoom(j *pool.Job, class *match.Class) Rivals {
	r := Rivals{Estimated: a.ix.Accounts().Estimated}
	own := a.now().Submitter(j)
	first := negotiator.Start{Order: math.MaxInt}
	for _, other := range a.ix.Queue().Jobs {
		start, starts := a.settled().StartOf(other)
		if !starts || !class.Suits(start.Root) || !a.now().HasRoom(j, start.Root) {
			continue
		}
		theirs := a.now().Submitter(other)
		if theirs == own {
			r.Own++
			continue
		}
		r.Ahead++
		if start.Order < first.Order {
			first = start
			r.First = theirs.Name
			r.Cause = precedence(theirs, own)
		}
	}
	return r
}

func precedence(theirs, own *negotiator.Submitter) Precedence {
	switch {
	case theirs.Group != own.Group:
		return EarlierGroup
	case theirs.Priority() < own.Priority():
		return BetterPriority
	}
	return BelowFairShare
}

// sampledSlots bounds the work of finding out whether two kinds of job want the same nodes.
const sampledSlots = 16

// rivalsInQueue counts the idle jobs that the negotiator would try first, within a job's group, once there is room.
func (a *Asker) rivalsInQueue(j *pool.Job, class *match.Class) Rivals {
	r := Rivals{Estimated: a.ix.Accounts().Estimated, Cause: BetterPriority}
	now := a.now()
	suited := slices.DeleteFunc(slices.Clone(a.ix.Queue().Roots), func(root *pool.Slot) bool { return !class.Suits(root) })
	var sample []*pool.Slot
	for i := 0; i < len(suited); i += 1 + len(suited)/sampledSlots {
		sample = append(sample, suited[i])
	}
	own := now.Submitter(j)
	best := own.Priority()
	turn := negotiator.Job{Number: j.Index, Priority: j.Priority(a.ix.Now)}
	for theirClass, jobs := range a.model().Kinds() {
		other := a.ix.State.Jobs[jobs[0].Number]
		theirs := now.Submitter(other)
		comesFirst := theirs == own || precedence(theirs, own) == BetterPriority
		competes := comesFirst && theirClass.Runnable && now.Headroom(other).Jobs > 0
		if !competes || !slices.ContainsFunc(sample, theirClass.Suits) {
			continue
		}
		if theirs == own {
			before, _ := slices.BinarySearchFunc(jobs, turn, negotiator.Job.Compare)
			r.Own += before
			continue
		}
		r.Ahead += len(jobs)
		if theirs.Priority() < best {
			best = theirs.Priority()
			r.First = theirs.Name
		}
	}
	return r
}
