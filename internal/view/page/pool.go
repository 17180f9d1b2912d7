package page

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"condor-balancer/internal/act/gate"
	"condor-balancer/internal/classad"
	"condor-balancer/internal/groupcount"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/plan/explain"
	"condor-balancer/internal/plan/index"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/census"
	"condor-balancer/internal/pool/reason"
	"condor-balancer/internal/view/report"
	"condor-balancer/internal/view/status"
	"condor-balancer/internal/view/words"
)

// Source is a plan, with the index of its input and the journal as it is now.
type Source struct {
	*status.Status
	Index *index.Index
	Gate  *gate.Gate
}

// Pool is the data of the overview and of the search.
type Pool struct {
	Usage      census.Usage `json:"usage"`
	Racks      []rack       `json:"racks"`
	Owners     []owner      `json:"owners"` // the largest first
	Violations []violation  `json:"violations"`
	// Warnings are the parts of the pool that are unknown, and what is wrong with its config.
	Warnings        []string `json:"warnings"`
	PlannedMoves    int      `json:"plannedMoves"`
	LostCoreSeconds float64  `json:"lostCoreSeconds"`
	// DrainTroubles are what the drains need a person for.
	DrainTroubles []string `json:"drainTroubles"`
	division
	Charts []chart `json:"charts"`
}

type rack struct {
	Name  string `json:"name"` // empty for the hosts in none
	Hosts []host `json:"hosts"`
}

type host struct {
	Name  string     `json:"name"`
	Cores pool.Cores `json:"cores"`
	Used  pool.Cores `json:"used"`
	Jobs  int        `json:"jobs"`
	// Owner has the most cores there.
	Owner string `json:"owner,omitempty"`
	// Closed says why it takes no new jobs.
	Closed string `json:"closed,omitempty"`
	// Ails is true if it is closed by no drain, and not by us.
	Ails        bool     `json:"ails,omitempty"`
	BrokenRules []string `json:"brokenRules,omitempty"`
	ReservedFor []string `json:"reservedFor,omitempty"`
}

type owner struct {
	Name  string     `json:"name"`
	Cores pool.Cores `json:"cores"`
	Jobs  int        `json:"jobs"`
}

type violation struct {
	report.Violation
	Wanted string `json:"wanted"`
	// Unfixed says why the plan does not end it.
	Unfixed string `json:"unfixed"`
}

// NewPool describes every host and every owner.
func NewPool(s Source) *Pool {
	r := report.NewPlan(s.Plan, s.Index.Policy, s.Decision.Refused)
	p := &Pool{
		Usage: census.Of(s.State), Racks: s.racks(), Owners: s.owners(), Violations: violations(r),
		Warnings:     append([]string{}, slices.Concat(r.Unknown, r.Prerequisites, r.Warnings)...),
		PlannedMoves: len(r.Moves), LostCoreSeconds: r.LostCoreSeconds, Charts: poolCharts(s.Timeline),
		DrainTroubles: []string{}, division: s.division(),
	}
	for _, u := range r.Unlisted {
		p.Warnings = append(p.Warnings, words.Unlisted(u))
	}
	for i := range s.Plan.Drains {
		p.DrainTroubles = append(p.DrainTroubles, report.NewDrain(&s.Plan.Drains[i], nil, time.UTC).Troubles()...)
	}
	return p
}

func violations(r *report.Plan) []violation {
	unfixed := map[action.Pair]string{}
	for i := range r.Unfixed {
		unfixed[r.Unfixed[i].Pair] = r.Unfixed[i].Reason
	}
	all := make([]violation, len(r.Violations))
	for i, v := range r.Violations {
		all[i] = violation{v, v.Wanted, unfixed[v.Pair]}
	}
	return all
}

// owners has those too whose jobs were moved, and have left the queue since.
func (s Source) owners() []owner {
	byName := map[string]owner{}
	for i := range s.Gate.History.Records {
		name := s.Gate.History.Records[i].Owner
		byName[name] = owner{Name: name}
	}
	for _, j := range s.State.Jobs {
		o := byName[j.Owner]
		o.Name = j.Owner
		o.Jobs++
		if j.Root != nil {
			o.Cores += j.Size(s.State.Now).Cpus
		}
		byName[j.Owner] = o
	}
	all := slices.AppendSeq([]owner{}, maps.Values(byName))
	slices.SortFunc(all, largestFirst)
	return all
}

func largestFirst(a, b owner) int {
	return cmp.Or(cmp.Compare(b.Cores, a.Cores), cmp.Compare(a.Name, b.Name))
}

var rackAttribute = classad.MustParse("Rack")

// rackOf goes by the scope of the first rule that is not about hosts, if there is one.
func (s Source) rackOf(node *pool.Node) string {
	scope := rackAttribute
	rules := s.Index.Policy.Rules
	if i := slices.IndexFunc(rules, func(r policy.Rule) bool { return !r.PerHost() }); i >= 0 {
		scope = rules[i].Scope
	}
	name, _ := pool.Label(classad.Context{My: node.Slots[0].Ad, Now: s.State.Now}.Eval(scope))
	return name
}

func (s Source) racks() []rack {
	hosts := make(map[string]*host, len(s.State.Nodes))
	for _, node := range s.State.Nodes {
		hosts[node.Name] = s.host(node)
	}
	s.markBrokenRules(hosts)
	for i := range s.Plan.Reserved.Reservations {
		r := &s.Plan.Reserved.Reservations[i]
		if h := hosts[r.Slot.Machine]; h != nil {
			h.ReservedFor = withName(h.ReservedFor, r.For)
		}
	}
	for _, c := range s.Gate.Controls.Closures {
		if h := hosts[c.Machine]; h != nil {
			h.Closed = cmp.Or(h.Closed, words.Closure(c))
		}
	}
	byRack := map[string][]host{}
	for _, node := range s.State.Nodes {
		name := s.rackOf(node)
		byRack[name] = append(byRack[name], *hosts[node.Name])
	}
	racks := []rack{}
	for _, name := range slices.SortedFunc(maps.Keys(byRack), classad.CompareVersions) {
		racks = append(racks, rack{name, byRack[name]})
	}
	return racks
}

// host counts only jobs' cores as used on a closed slot, which has none free either.
func (s Source) host(node *pool.Node) *host {
	h := &host{Name: node.Name}
	var closed string
	var largest owner
	cores := map[string]pool.Cores{}
	isOpen := false
	for _, slot := range node.Slots {
		if slot.Backfill || !slot.IsRoot() {
			continue
		}
		var ofJobs pool.Cores
		for _, object := range s.Index.Residents[slot.Index] {
			j := s.Index.Jobs[object]
			size := j.Size(s.State.Now).Cpus
			h.Jobs++
			ofJobs += size
			cores[j.Owner] += size
			if o := (owner{Name: j.Owner, Cores: cores[j.Owner]}); largestFirst(o, largest) < 0 {
				largest = o
			}
		}
		h.Cores += slot.Total().Cpus
		if why, ails := s.whyClosed(slot); why != "" {
			closed, h.Ails = why, ails
			h.Used += ofJobs
		} else {
			isOpen = true
			h.Used += slot.Total().Cpus - slot.Free().Cpus
		}
	}
	h.Owner = largest.Name
	if h.Ails = h.Ails && !isOpen; !isOpen {
		h.Closed = closed
	}
	return h
}

// whyClosed is empty for a slot that takes jobs, or that only we have closed.
func (s Source) whyClosed(root *pool.Slot) (why string, ails bool) {
	closed := s.Index.Queue().Closed(root)
	switch state := explain.StateOf(s.Index, root); {
	case closed.Applies() && closed.Code != reason.DynamicSlot:
		return "it is " + words.State(closed), state != explain.CauseDraining && !root.Offline
	case state == explain.CauseNodeRefuses && !root.Claimed():
		return "its START refuses all jobs", true
	}
	return "", false
}

// markBrokenRules marks the hosts with the jobs that are too many.
// Jobs that are missing are so on all hosts of a place.
func (s Source) markBrokenRules(hosts map[string]*host) {
	ix := s.Index
	mark := func(root *pool.Slot, rule int) {
		h := hosts[root.Machine]
		h.BrokenRules = withName(h.BrokenRules, ix.Rules[rule].Name)
	}
	type place struct{ rule, item int }
	wholly := map[place]bool{}
	for _, b := range ix.Breaches {
		if ix.Rules[b.Rule].Bound != groupcount.Max {
			wholly[place{b.Rule, b.Item}] = true
			continue
		}
		for _, object := range ix.Violators(b) {
			mark(ix.Roots[ix.Home(object)], b.Rule)
		}
	}
	for number, rule := range ix.Rules {
		for _, root := range ix.Roots {
			if wholly[place{number, rule.Solver.Items[root.Index]}] {
				mark(root, number)
			}
		}
	}
}

func withName(names []string, name string) []string {
	if slices.Contains(names, name) {
		return names
	}
	return append(names, name)
}
