package negotiator

import (
	"math"
	"slices"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/reason"
)

// Rules stands for the match-time limits of our generated config, and takes them to hold exactly.
type Rules struct {
	rules     []*policy.Rule
	prevented []bool // by rule
	rollout   policy.Rollout
	// The counts are those before, which forks share, plus those since.
	before, since map[count]float64
	fenced        map[count]bool
}

// count names one group's jobs in one item of a rule's scope.
type count struct {
	rule        int
	item, group string
}

// Items has, for each rule, the item that a slot is in, or "".
type Items []string

// Membership has, for each rule, the group that a job is in.
type Membership []member

// member has no name if the rule does not govern the job.
type member struct {
	group  string
	amount float64
}

// Fence keeps a group out of an item, until one of its jobs there ends.
type Fence struct{ Rule, Item, Group string }

// NewRules takes the rules of a policy, which may be nil, that are prevented or have a fence.
func NewRules(p *policy.Policy, fences []Fence) *Rules {
	r := &Rules{since: map[count]float64{}, fenced: map[count]bool{}}
	if p == nil {
		return r
	}
	r.rollout = p.Rollout
	for i := range p.Rules {
		rule := &p.Rules[i]
		binds := rule.Prevented()
		for _, f := range fences {
			if f.Rule == rule.Name {
				r.fenced[count{len(r.rules), f.Item, f.Group}] = true
				binds = true
			}
		}
		if binds {
			r.rules = append(r.rules, rule)
			r.prevented = append(r.prevented, rule.Prevented())
		}
	}
	return r
}

// IsEmpty reports whether there are none.
func (r *Rules) IsEmpty() bool { return len(r.rules) == 0 }

// SpanHosts reports whether the end of a job may let another start on a different host.
func (r *Rules) SpanHosts() bool {
	return slices.ContainsFunc(r.rules, func(rule *policy.Rule) bool { return !rule.PerHost() })
}

// NeedNegotiator reports whether any is kept by concurrency limits, which a schedd passes by when it fills a slot.
func (r *Rules) NeedNegotiator() bool {
	return slices.ContainsFunc(r.rules, (*policy.Rule).LimitsEveryMatch)
}

// fork returns rules that count on from these, which must not change any more.
func (r *Rules) fork() *Rules {
	fork := *r
	fork.before = r.since
	fork.since = map[count]float64{}
	return &fork
}

func (r *Rules) expressions() (all []*classad.Expr) {
	for _, rule := range r.rules {
		all = append(all, rule.Partition, rule.Dimension)
	}
	return all
}

// ItemsOf places a slot.
func (r *Rules) ItemsOf(slot *classad.Ad, now time.Time) (items Items) {
	for _, rule := range r.rules {
		item, _ := pool.Label(classad.Context{My: slot, Now: now}.Eval(rule.Scope))
		if !rule.Scores(item) || !r.rollout.HasNode(slot, now) {
			item = ""
		}
		items = append(items, item)
	}
	return items
}

// MembershipOf places a job.
func (r *Rules) MembershipOf(job *classad.Ad, now time.Time) (all Membership) {
	c := classad.Context{My: job, Now: now}
	for _, rule := range r.rules {
		m := member{amount: 1}
		if r.rollout.HasJob(job, now) {
			m.group, _ = pool.Label(c.Eval(rule.Partition))
		}
		if rule.Dimension != nil {
			m.amount = pool.Amount(c.Eval(rule.Dimension))
		}
		all = append(all, m)
	}
	return all
}

// Count adds a job that has started, or with a sign of -1 takes away one that has ended.
func (r *Rules) Count(job Membership, slot Items, sign float64) {
	for i, m := range job {
		key := count{i, slot[i], m.group}
		if r.since[key] += sign * m.amount; math.Abs(r.since[key]) < roundingSlack {
			delete(r.since, key)
		}
	}
}

// Refusal names a rule that keeps a job off a slot. Its Count is the limit there.
func (r *Rules) Refusal(job Membership, slot Items) reason.Reason {
	for i, m := range job {
		if slot[i] == "" || m.group == "" {
			continue
		}
		key := count{i, slot[i], m.group}
		limit := r.rules[i].LimitOf(key.item, key.group)
		isFull := r.prevented[i] && r.before[key]+r.since[key]+m.amount > limit
		if isFull || r.fenced[key] && r.since[key] >= 0 {
			return reason.Reason{Code: reason.RuleForbids, Name: r.rules[i].Name, Count: limit}
		}
	}
	return reason.None
}
