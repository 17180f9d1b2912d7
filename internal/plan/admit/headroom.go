package admit

import (
	"slices"

	"condor-balancer/internal/groupcount"
	"condor-balancer/internal/plan/index"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/reason"
)

// headroom is how much more of each group the prevented rules let start, in the whole pool.
type headroom struct {
	ix       *index.Index
	bounding []int // the rules that cover every slot. Under any other, no end of jobs can start somewhere.
	left     map[ruleGroup]float64
}

type ruleGroup struct {
	rule  int
	group string
}

func newHeadroom(ix *index.Index) *headroom {
	h := &headroom{ix: ix, left: map[ruleGroup]float64{}}
	for i, rule := range ix.Rules {
		if rule.Prevented() && !slices.Contains(rule.Solver.Items[:ix.Nowhere()], groupcount.None) {
			h.bounding = append(h.bounding, i)
		}
	}
	return h
}

// take counts a job toward its groups' limits. If one could not let it start anywhere, it names that rule instead.
func (h *headroom) take(j *pool.Job) reason.Reason {
	for _, i := range h.bounding {
		rule := h.ix.Rules[i]
		group, governed := rule.GroupOf(j)
		if !governed {
			continue
		}
		key := ruleGroup{i, group}
		if _, known := h.left[key]; !known {
			h.left[key] = h.measure(i, group)
		}
		amount := rule.AmountOf(j)
		if h.left[key] < amount {
			return reason.Named(reason.GroupAtLimit, rule.Name)
		}
		h.left[key] -= amount
	}
	return reason.None
}

func (h *headroom) measure(ruleNumber int, groupName string) (room float64) {
	rule := h.ix.Rules[ruleNumber]
	group, running := rule.Groups.Number(groupName)
	for item, itemName := range rule.Items.Names {
		if !running {
			room += rule.LimitOf(itemName, groupName)
			continue
		}
		count, limit, _ := h.ix.CountAt(ruleNumber, groupcount.Pair{Item: item, Group: group})
		room += max(limit-count, 0)
	}
	return room
}
