package repair

import (
	"condor-balancer/internal/groupcount"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/plan/draft"
	"condor-balancer/internal/plan/index"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool/reason"
)

// Unfixed is a violation as it remains after the moves.
type Unfixed struct {
	action.Violation
	Code reason.Code
	// Jobs counts the jobs that could help but must stay.
	Jobs []reason.Tally
	// Slots counts the slots that refuse the smallest job that may move.
	Slots []reason.Tally
}

// maxExplaining bounds how many pairs of a job and a slot are looked at only to give reasons.
const maxExplaining = 200_000

type explainer struct {
	ix     *index.Index
	trial  *draft.Trial
	at     []int // the container of each object, after the moves
	effort int
}

// explain says why each violation that a trial leaves is still there.
func explain(ix *index.Index, trial *draft.Trial, left []groupcount.Breach) (unfixed []Unfixed) {
	e := &explainer{ix: ix, trial: trial, at: make([]int, len(ix.Jobs))}
	for object := range e.at {
		e.at[object] = ix.Home(object)
	}
	for _, step := range trial.Steps {
		e.at[step.Object] = step.To
	}
	members := make([]map[int][]int, len(ix.Rules)) // by rule and group
	for _, b := range left {
		if members[b.Rule] == nil {
			members[b.Rule] = map[int][]int{}
			for object, group := range ix.Rules[b.Rule].Solver.Groups {
				members[b.Rule][group] = append(members[b.Rule][group], object)
			}
		}
		unfixed = append(unfixed, e.explainOne(b, members[b.Rule][b.Group]))
	}
	return unfixed
}

func (e *explainer) explainOne(b groupcount.Breach, members []int) Unfixed {
	rule := e.ix.Rules[b.Rule]
	u := Unfixed{Violation: e.ix.Violation(b)}
	mayEmpty := rule.ZeroAllowed && rule.Bound == groupcount.Min
	outward := b.Count > b.Limit || rule.Bound == groupcount.Multiple || mayEmpty
	if outward && (rule.Definition == groupcount.During || rule.Definition == groupcount.DuringAndAfter) {
		u.Code = reason.CountsWhileMoving
		return u
	}
	var smallest int
	u.Jobs, smallest = e.surveyJobs(b, members, outward)
	switch {
	case smallest == groupcount.None && len(u.Jobs) == 0:
		u.Code = reason.NothingToBringIn
	case smallest == groupcount.None:
		u.Code = reason.JobsMustStay
	case outward && rule.FixedCeiling() && e.endedByWaiting(b):
		u.Code = reason.WaitingForEnds
	default:
		u.Code, u.Slots = e.surveySlots(b, smallest, outward)
	}
	return u
}

// surveyJobs looks at the jobs that could leave the item, or enter it. It returns the smallest that may move.
func (e *explainer) surveyJobs(b groupcount.Breach, members []int, outward bool) (stay []reason.Tally, smallest int) {
	ix := e.ix
	counter := reason.Counter{}
	smallest = groupcount.None
	for _, object := range members {
		if inside := ix.Rules[b.Rule].Solver.Items[e.at[object]] == b.Item; inside != outward {
			continue
		}
		why := e.trial.Choices.WhyStays(object)
		switch {
		case why.Applies():
			counter[why]++
		case e.at[object] != ix.Home(object):
			counter[reason.Of(reason.MovedAlready)]++
		case smallest == groupcount.None || ix.Jobs[object].Size(ix.Now).Cpus < ix.Jobs[smallest].Size(ix.Now).Cpus:
			smallest = object
		}
	}
	return counter.Tallies(), smallest
}

// surveySlots says why a job that may move does not.
func (e *explainer) surveySlots(b groupcount.Breach, object int, outward bool) (reason.Code, []reason.Tally) {
	rule := e.ix.Rules[b.Rule]
	e.effort += len(e.ix.Roots)
	if e.effort > maxExplaining {
		return reason.NoValidMove, nil
	}
	counter := reason.Counter{}
	lacksRoom := false
	for container := range e.ix.Roots {
		if inside := rule.Solver.Items[container] == b.Item; inside == outward {
			continue
		}
		why := e.trial.Refusal(object, container)
		if !why.Applies() && rule.Kind == policy.Goal {
			return reason.NotWorthItsPrice, nil
		}
		if !why.Applies() {
			return reason.NoHelpfulMove, nil
		}
		counter[why]++
		lacksRoom = lacksRoom || why.Code == reason.InUse || why.Code == reason.ShortOf
	}
	switch {
	case len(counter) == 0:
		return reason.NoOtherSlot, nil
	case lacksRoom && outward:
		return reason.NoRoom, counter.Tallies()
	}
	return reason.NoDestination, counter.Tallies()
}

func (e *explainer) endedByWaiting(b groupcount.Breach) bool {
	rule := e.ix.Rules[b.Rule]
	left := b.Count
	for _, object := range e.trial.Choices.Ending {
		if pair, _ := rule.PairAt(object, e.at[object]); pair == b.Pair {
			left -= rule.Amount(object)
		}
	}
	return left <= b.Limit
}
