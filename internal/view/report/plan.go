package report

import (
	"cmp"
	"strconv"
	"time"

	"condor-balancer/internal/act/gate"
	"condor-balancer/internal/plan"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/policy"
)

// Plan is the output of plan.
type Plan struct {
	Time            time.Time   `json:"time"`
	Mode            policy.Mode `json:"mode"`
	Violations      []Violation `json:"violations"`
	Moves           []Move      `json:"moves"`
	Unfixed         []Unfixed   `json:"unfixed"`
	LostCoreSeconds float64     `json:"lostCoreSeconds"`
	Prerequisites   []string    `json:"prerequisites"`
	Unknown         []string    `json:"unknown"`

	Capacity

	// All lists every row in the text, however many there are.
	All   bool `json:"-"`
	rules int
}

// Violation is a pair on the wrong side of its limit.
type Violation struct {
	action.Pair
	Count float64     `json:"count"`
	Limit float64     `json:"limit"`
	Bound string      `json:"bound"`
	Kind  policy.Kind `json:"kind"`
}

// Unfixed is a violation as it is after the moves.
type Unfixed struct {
	Violation
	Reason string `json:"reason"`
}

// Move is a planned move.
type Move struct {
	Job     string         `json:"job"`
	Owner   string         `json:"owner"`
	From    string         `json:"from"`
	To      string         `json:"to"`
	Purpose action.Purpose `json:"purpose"`
	action.Pair
	LostCoreSeconds float64 `json:"lostCoreSeconds"`
	Reason          string  `json:"reason"`
	Bundle          int     `json:"bundle"`
	// Waits is why the gate would not let the move through in this cycle.
	Waits string `json:"waits,omitempty"`
}

func newViolation(v plan.Violation) Violation {
	return Violation{v.Pair, v.Count, v.Limit, v.Bound.String(), v.Kind}
}

func newMove(m *action.Move) Move {
	return Move{
		Job: m.Job.ID, Owner: m.Owner, From: m.From.Machine, To: m.To.Machine, Purpose: m.Purpose, Pair: m.For,
		LostCoreSeconds: m.LostCoreSeconds, Reason: m.Reason, Bundle: m.Bundle,
	}
}

// NewPlan reports a plan, with the moves that the gate refused.
func NewPlan(made *plan.Plan, p *policy.Policy, refused []gate.Refusal) *Plan {
	r := &Plan{
		Time: made.Now.UTC(), Mode: p.Mode, Violations: []Violation{}, Moves: []Move{}, Unfixed: []Unfixed{},
		Prerequisites: list(made.Prerequisites), Unknown: list(made.Gaps), Capacity: newCapacity(made), rules: len(p.Rules),
	}
	waits := map[string]string{}
	for _, refusal := range refused {
		waits[refusal.Move.Job.ID] = refusal.Reason
	}
	for _, v := range made.Violations {
		r.Violations = append(r.Violations, newViolation(v))
	}
	for i := range made.Moves {
		m := newMove(&made.Moves[i])
		m.Waits = waits[m.Job]
		r.Moves = append(r.Moves, m)
		r.LostCoreSeconds += m.LostCoreSeconds
	}
	for _, u := range made.Unfixed {
		r.Unfixed = append(r.Unfixed, Unfixed{newViolation(u.Violation), u.Reason})
	}
	return r
}

const shownRows = 40

// rows prints the first rows of a table, or all of them.
func rows[T any](p *page, all bool, items []T, show func(i int, item T)) {
	for i, item := range items {
		if i == shownRows && !all {
			p.line("  ... and ", strconv.Itoa(len(items)-i), " more; --all lists them")
			return
		}
		show(i, item)
	}
}

// Wanted words the limit.
func (v Violation) Wanted() string {
	text := map[string]string{"MAX": "at most ", "MIN": "at least ", "EXACT": "exactly ", "MULTIPLE": "a multiple of "}[v.Bound] + Number(v.Limit)
	if v.Kind == policy.Goal {
		text += " (a goal)"
	}
	return text
}

func (r *Plan) text(p *page) {
	p.line("Plan for ", Moment(r.Time), ", in ", string(r.Mode), " mode")
	p.list("Unknown", r.Unknown)
	switch {
	case r.rules == 0:
		p.heading("No rules are set (BALANCER_RULES), so there is nothing to repair.")
	case len(r.Violations) == 0:
		p.heading("Every rule holds.")
	default:
		r.violations(p)
	}
	if len(r.Violations)+len(r.Moves) > 0 {
		r.moves(p)
	}
	if len(r.Unfixed) > 0 {
		p.heading("Left unfixed (", strconv.Itoa(len(r.Unfixed)), ")")
	}
	rows(p, r.All, r.Unfixed, func(_ int, u Unfixed) {
		p.line("  - ", u.Rule, ": ", u.Group, " keeps ", Number(u.Count), " in ", u.Item, ": ", u.Reason)
	})
	r.sections(p, r.All)
	p.list("Before this can be done", r.Prerequisites)
}

func (r *Plan) violations(p *page) {
	p.heading("Violations (", strconv.Itoa(len(r.Violations)), ")")
	p.row("RULE", "WHERE", "GROUP", "HAS", "WANTED")
	rows(p, r.All, r.Violations, func(_ int, v Violation) { p.row(v.Rule, v.Item, v.Group, Number(v.Count), v.Wanted()) })
}

func (r *Plan) moves(p *page) {
	if len(r.Moves) == 0 {
		p.heading("No moves.")
		return
	}
	p.heading("Moves (", strconv.Itoa(len(r.Moves)), "), in order, losing ", Work(r.LostCoreSeconds))
	p.row("#", "JOB", "FROM", "TO", "LOSES", "WHY")
	rows(p, r.All, r.Moves, func(i int, m Move) {
		p.row(strconv.Itoa(i+1), m.Job, m.From, cmp.Or(m.To, "(the queue)"), Work(m.LostCoreSeconds), m.Reason)
	})
	p.list("Not made in this cycle", tallied(r.Moves, "move", func(m Move) string { return m.Waits }))
}
