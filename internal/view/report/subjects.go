package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"condor-balancer/internal/act/gate"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/plan/explain"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/reason"
	"condor-balancer/internal/view/terminal"
	"condor-balancer/internal/view/words"
)

// Answer has one of the four reports.
type Answer struct {
	Job   *Why      `json:"job,omitempty"`
	Owner *WhyOwner `json:"owner,omitempty"`
	Node  *WhyNode  `json:"node,omitempty"`
	Group *WhyGroup `json:"group,omitempty"`
}

// Report returns the one that it has.
func (a *Answer) Report() terminal.Report {
	switch {
	case a.Job != nil:
		return a.Job
	case a.Owner != nil:
		return a.Owner
	case a.Group != nil:
		return a.Group
	}
	return a.Node
}

// IsOf reports whether the answer is about a user's own jobs.
func (a *Answer) IsOf(user string) bool {
	return a.Job != nil && a.Job.Owner == user || a.Owner != nil && a.Owner.Owner == user
}

// NewAnswer words one. refused are the plan's moves that must wait.
func NewAnswer(a explain.Answer, refused []gate.Refusal) *Answer {
	switch {
	case a.Job != nil:
		return &Answer{Job: NewWhy(*a.Job, refused)}
	case a.Owner != nil:
		return &Answer{Owner: newWhyOwner(a.Owner)}
	case a.Group != nil:
		return &Answer{Group: newWhyGroup(a.Group)}
	case a.Node != nil:
		return &Answer{Node: newWhyNode(a.Node)}
	}
	return nil
}

// WhyOwner is the output of why for a user.
type WhyOwner struct {
	Owner   string     `json:"owner"`
	Running int        `json:"running"`
	Idle    int        `json:"idle"`
	Held    int        `json:"held"`
	Cores   pool.Cores `json:"cores"`
	// Waiting explains the first of each kind of job. OtherJobs are of kinds that it leaves out.
	Waiting   []WaitingKind `json:"waiting"`
	OtherJobs int           `json:"otherJobs"`
	Planned   []Move        `json:"planned"`
	Moves     []Entry       `json:"moves"`
}

// WaitingKind is some jobs that wait alike.
type WaitingKind struct {
	Count int `json:"count"`
	*Why
}

func planned(moves []action.Move) []Move {
	all := make([]Move, len(moves))
	for i := range moves {
		all[i] = newMove(&moves[i], reason.None)
	}
	return all
}

func newWhyOwner(o *explain.Owner) *WhyOwner {
	return &WhyOwner{
		Owner: o.Name, Running: o.Running, Idle: o.Idle, Held: o.Held, Cores: o.Cores,
		Waiting: waitingKinds(o.Kinds), OtherJobs: o.Others, Planned: planned(o.Planned), Moves: entries(o.History),
	}
}

func waitingKinds(kinds []explain.Kind) []WaitingKind {
	all := make([]WaitingKind, len(kinds))
	for i, kind := range kinds {
		all[i] = WaitingKind{kind.Count, NewWhy(kind.First, nil)}
	}
	return all
}

func printWaitingKinds(p *terminal.Page, kinds []WaitingKind, otherJobs int) {
	for _, kind := range kinds {
		p.Heading(words.Count(kind.Count, "job"), " like ", kind.Job)
		kind.waiting(p)
	}
	if otherJobs > 0 {
		p.Heading(words.Count(otherJobs, "job"), " of other kinds: ask about one by its id.")
	}
	if at := slices.IndexFunc(kinds, func(k WaitingKind) bool { return len(k.Notes) > 0 }); at >= 0 {
		p.List("Notes", kinds[at].Notes)
	}
}

// Print writes it as text.
func (r *WhyOwner) Print(p *terminal.Page) {
	p.Line(fmt.Sprintf("%s has %s running on %s cores, %d idle and %d held",
		r.Owner, words.Count(r.Running, "job"), words.Number(r.Cores), r.Idle, r.Held))
	printWaitingKinds(p, r.Waiting, r.OtherJobs)
	printPlannedMoves(p, r.Planned)
	if len(r.Moves) > 0 {
		p.Heading("Moves so far")
		printEntries(p, r.Moves)
	}
}

func printPlannedMoves(p *terminal.Page, moves []Move) {
	if len(moves) > 0 {
		p.Heading("Planned moves")
	}
	for _, m := range moves {
		p.Row(m.Job, m.From+" to "+cmp.Or(m.To, "the queue"), m.Reason)
	}
}

// WhyNode is the output of why for a host.
type WhyNode struct {
	Node    string         `json:"node"`
	Total   pool.Resources `json:"total"`
	Free    pool.Resources `json:"free"`
	Reasons []string       `json:"reasons"`
	Codes   []reason.Code  `json:"codes"` // one for each of Reasons
	Jobs    []Resident     `json:"jobs"`
	EmptyAt time.Time      `json:"emptyAt,omitzero"`
	// Startable counts the idle jobs that could start there now, and Refusals the others.
	Startable int     `json:"startable"`
	Refusals  []Tally `json:"refusals"`
	Planned   []Move  `json:"planned"`
}

// Resident is a job on a node.
type Resident struct {
	Job         string     `json:"job"`
	Owner       string     `json:"owner"`
	Cores       pool.Cores `json:"cores"`
	ExpectedEnd time.Time  `json:"expectedEnd"`
}

func newWhyNode(n *explain.Node) *WhyNode {
	r := &WhyNode{
		Node: n.Name, Total: n.Total, Free: n.Free, Reasons: []string{}, Codes: []reason.Code{}, Jobs: []Resident{},
		EmptyAt: n.EmptyAt.UTC(), Startable: n.Startable, Refusals: newTallies(n.Refusals), Planned: planned(n.Planned),
	}
	add := func(code reason.Code, sentence string) {
		r.Codes = append(r.Codes, code)
		r.Reasons = append(r.Reasons, sentence)
	}
	for _, why := range n.Closed {
		add(why.Code, "It is "+words.State(why)+".")
	}
	for _, v := range n.Violations {
		add(reason.InViolation, words.Violation(v)+".")
	}
	for i := range n.Reservations {
		why := n.Reservations[i].Motive
		add(why.Code, "The plan reserves it: "+words.Motive(why)+".")
	}
	for i := range n.Kept {
		add(reason.WideRoomKept, "The plan keeps it wide: "+words.KeptRoom(&n.Kept[i])+".")
	}
	for _, c := range n.Closures {
		add(reason.Code(c.Purpose), "The plan closes it to new jobs: "+words.Closure(c)+".")
	}
	for _, j := range n.Jobs {
		r.Jobs = append(r.Jobs, Resident{j.ID, j.Owner, j.Cores, j.End.UTC()})
	}
	return r
}

// Print writes it as text.
func (r *WhyNode) Print(p *terminal.Page) {
	p.Line("Node ", r.Node, " runs ", words.Count(len(r.Jobs), "job"), ", and has ", r.Free.String(), " free")
	for _, sentence := range r.Reasons {
		p.Line("  ", sentence)
	}
	if len(r.Jobs) > 0 {
		p.Heading("Its jobs, which should all have ended by ", words.Moment(r.EmptyAt))
		p.Row("JOB", "OWNER", "CORES", "LIKELY END")
	}
	for _, j := range r.Jobs {
		p.Row(j.Job, j.Owner, words.Number(j.Cores), words.Moment(j.ExpectedEnd))
	}
	p.Heading("Idle jobs that could start there now: ", strconv.Itoa(r.Startable))
	for _, t := range r.Refusals {
		p.Line("  - for ", words.Count(t.Count, "job"), " it is ", t.Reason)
	}
	printPlannedMoves(p, r.Planned)
}
