package report

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	"condor-balancer/internal/act/gate"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/plan/explain"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/reason"
	"condor-balancer/internal/view/blockers"
	"condor-balancer/internal/view/terminal"
	"condor-balancer/internal/view/words"
)

// Why is the output of why.
type Why struct {
	Job     string        `json:"job"`
	Owner   string        `json:"owner"`
	Reasons []string      `json:"reasons"`
	Codes   []reason.Code `json:"codes"` // one for each of Reasons
	Moves   []Entry       `json:"moves"`

	Blockers []Blocker `json:"blockers"`
	// ExpectedStart is null for a job that does not wait, or whose start cannot be told.
	ExpectedStart *time.Time  `json:"expectedStart"`
	StartRange    *StartRange `json:"expectedStartRange"`
	// Notes name what the pool uses that the answer takes no account of.
	Notes []string `json:"notes"`
	// Node is there if one was asked about.
	Node *JobOnNode `json:"node,omitempty"`
}

// JobOnNode is how a job fares on one host.
type JobOnNode struct {
	Name  string       `json:"name"`
	Slots []JobOnSlots `json:"slots"`
}

// JobOnSlots is some slots that answer alike.
type JobOnSlots struct {
	Names []string       `json:"names"`
	Free  pool.Resources `json:"free"`
	// Code is empty if the job could start there now. Lasting is true if it never will, as the two are.
	Code    reason.Code `json:"code"`
	Lasting bool        `json:"lasting"`
	Text    string      `json:"text"`
}

func newJobOnNode(on *explain.OnNode) *JobOnNode {
	r := &JobOnNode{Name: on.Name, Slots: []JobOnSlots{}}
	for i := range on.Slots {
		s := &on.Slots[i]
		r.Slots = append(r.Slots, JobOnSlots{s.Names, s.Free, s.Refusal.Code, s.Lasting, blockers.OnSlots(s)})
	}
	return r
}

// Blocker is something that keeps a job from starting.
type Blocker struct {
	Code explain.BlockerCode `json:"code"`
	Text string              `json:"text"`
	// Remedy is the change that would start the job sooner.
	Remedy string `json:"remedy"`
}

// StartRange holds about four starts in five.
type StartRange struct {
	Earliest time.Time `json:"earliest"`
	Latest   time.Time `json:"latest"`
}

// NewWhy reports an explanation, with what the gate said of the job's move.
func NewWhy(e explain.Explanation, refused []gate.Refusal) *Why {
	r := &Why{Job: e.Job, Owner: e.Owner, Moves: entries(e.History), Blockers: []Blocker{}, Notes: []string{}}
	if e.OnNode != nil {
		r.Node = newJobOnNode(e.OnNode)
	}
	switch {
	case e.Moving != nil:
		r.addMoving(e.Moving)
	case e.Running != nil:
		r.addRunning(e.Running)
	case e.Queued != nil:
		r.addQueued(e.Queued)
	default:
		r.add(reason.NoLongerQueued, "It is no longer in a queue that answered.")
	}
	for _, refusal := range refused {
		if refusal.Move.Job.ID == e.Job {
			r.add(refusal.Reason.Code, "That move waits: "+words.Reason(refusal.Reason)+".")
		}
	}
	return r
}

func (r *Why) add(code reason.Code, sentence string) {
	r.Codes = append(r.Codes, code)
	r.Reasons = append(r.Reasons, sentence)
}

func (r *Why) addMoving(m *action.Record) {
	route := fmt.Sprintf("from %s to %s: %s.", m.From.Machine, cmp.Or(m.To.Machine, "the queue"), words.Motive(m.Motive))
	if m.InFlight() {
		r.add(reason.InMove, "It is being moved "+route)
	} else {
		r.add(reason.InMove, "Its move has just ended ("+words.Outcome(m.Outcome)+"). That was "+route)
	}
}

func (r *Why) addRunning(job *explain.Running) {
	if m := job.Move; m != nil {
		to := cmp.Or(m.To.Machine, "the queue")
		r.add(m.Motive.Code, fmt.Sprintf("The plan moves it from %s to %s: %s.", m.From.Machine, to, words.Motive(m.Motive)))
	} else if len(job.Violations) == 0 {
		r.add(reason.BreaksNoRule, "It runs on "+job.Machine+" and breaks no rule.")
	}
	for _, v := range job.Violations {
		r.add(reason.InViolation, "It is part of a violation: "+words.Violation(v.Violation)+".")
		if v.Unfixed == nil {
			r.add(reason.OthersMove, "The plan ends that violation by moving other jobs.")
		} else {
			r.add(v.Unfixed.Code, "The plan does not end that violation: "+words.Unfixed(*v.Unfixed)+".")
		}
	}
	if job.Stays.Applies() {
		r.add(job.Stays.Code, "It is spared: it is "+words.State(job.Stays)+".")
	}
}

func (r *Why) addQueued(job *explain.Queued) {
	r.add(reason.NotOnSlot, "It is "+job.Status.String()+", on no slot of this pool.")
	for i := range job.Blockers {
		text, remedy := blockers.Word(&job.Blockers[i])
		r.Blockers = append(r.Blockers, Blocker{job.Blockers[i].Code, text, remedy})
	}
	if start := job.Start; start != nil {
		r.ExpectedStart = new(start.Expected.UTC())
		r.StartRange = &StartRange{start.Earliest.UTC(), start.Latest.UTC()}
	}
	r.Notes = words.Reasons(job.Caveats)
	if job.SetAside {
		r.add(reason.SetAside, "It is "+words.State(reason.Of(reason.SetAside))+".")
	}
	for _, k := range job.KeptOut {
		r.add(reason.KeptOutByRule, fmt.Sprintf(
			"Rule %s keeps it out of %d of the %d places that the rule counts in, where %s is at its limit.",
			k.Rule, k.Full, k.Items, k.Group))
	}
	if job.Waits.Applies() {
		r.add(job.Waits.Code, "It waits for admission: "+words.Reason(job.Waits)+".")
	}
	if job.Admitted {
		r.add(reason.Admitted, "It is admitted to matchmaking.")
	}
	is := "would be"
	if job.Acts {
		is = "is"
	}
	for _, kept := range job.Reservations {
		r.add(kept.Motive.Code, fmt.Sprintf("%s %s reserved for it, and %g of %g cores there are free: %s.",
			kept.Slot.Machine, is, kept.Idle.Cpus, kept.Unused.Cpus, words.Motive(kept.Motive)))
	}
}

func (r *Why) waiting(p *terminal.Page) {
	for _, b := range r.Blockers {
		p.Line("  - ", string(b.Code), ": ", b.Text)
		if b.Remedy != "" {
			p.Line("    ", b.Remedy)
		}
	}
	if r.ExpectedStart != nil {
		p.Line("  It should start around ", words.Moment(*r.ExpectedStart), ", and most likely between ",
			words.Moment(r.StartRange.Earliest), " and ", words.Moment(r.StartRange.Latest), ".")
	}
}

// Print writes it as text.
func (r *Why) Print(p *terminal.Page) {
	p.Line("Job ", r.Job, " of ", r.Owner)
	for _, sentence := range r.Reasons {
		p.Line("  ", sentence)
	}
	r.waiting(p)
	if r.Node != nil {
		p.Heading("On ", r.Node.Name)
		for _, s := range r.Node.Slots {
			p.Line("  - ", words.Some(s.Names), ": ", s.Text)
		}
	}
	p.List("Notes", r.Notes)
	if len(r.Moves) == 0 {
		return
	}
	p.Heading("Its moves")
	printEntries(p, r.Moves)
	for i := range r.Moves {
		p.Line("  Move ", strconv.FormatUint(r.Moves[i].Number, 10), " was made because ", r.Moves[i].Reason, ".")
	}
}
