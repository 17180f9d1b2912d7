// Package report words what is known of a pool and its jobs. Each exported type is one command's output, or a part.
package report

import (
	"cmp"
	"strconv"
	"time"

	"condor-balancer/internal/act/gate"
	"condor-balancer/internal/plan"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/plan/repair"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool/reason"
	"condor-balancer/internal/view/terminal"
	"condor-balancer/internal/view/words"
)

// Plan is the output of plan. A list of codes goes with the list of sentences before it.
type Plan struct {
	Time              time.Time         `json:"time"`
	Mode              policy.Mode       `json:"mode"`
	Violations        []Violation       `json:"violations"`
	Moves             []Move            `json:"moves"`
	Unfixed           []Unfixed         `json:"unfixed"`
	Unlisted          []repair.Unlisted `json:"unlisted,omitempty"`
	LostCoreSeconds   float64           `json:"lostCoreSeconds"`
	Prerequisites     []string          `json:"prerequisites"`
	PrerequisiteCodes []reason.Code     `json:"prerequisiteCodes"`
	Unknown           []string          `json:"unknown"`
	UnknownCodes      []reason.Code     `json:"unknownCodes"`
	Assumed           []string          `json:"assumed"`
	Warnings          []string          `json:"warnings"`
	WarningCodes      []reason.Code     `json:"warningCodes"`

	Capacity

	// All lists every row in the text, however many there are.
	All     bool `json:"-"`
	rules   int
	counted int
}

// Violation is a pair on the wrong side of its limit.
type Violation struct {
	action.Pair
	Count float64     `json:"count"`
	Limit float64     `json:"limit"`
	Bound string      `json:"bound"`
	Kind  policy.Kind `json:"kind"`

	Wanted string `json:"-"`
	use    string
}

// Unfixed is a violation as it is after the moves.
type Unfixed struct {
	Violation
	Reason string      `json:"reason"`
	Code   reason.Code `json:"code"`
	// Jobs and Slots count the jobs that must stay, and the slots that refuse one that may move.
	Jobs  []Tally `json:"jobs"`
	Slots []Tally `json:"slots"`
}

// Tally is how many jobs or slots share a reason.
type Tally struct {
	Count  int         `json:"count"`
	Reason string      `json:"reason"`
	Code   reason.Code `json:"code"`
}

// Move is a planned move.
type Move struct {
	Job     string         `json:"job"`
	Owner   string         `json:"owner"`
	From    string         `json:"from"`
	To      string         `json:"to"`
	Purpose action.Purpose `json:"purpose"`
	action.Pair
	LostCoreSeconds float64     `json:"lostCoreSeconds"`
	Reason          string      `json:"reason"`
	Code            reason.Code `json:"code"`
	Bundle          int         `json:"bundle"`
	// Waits is why the gate would not let the move through in this cycle.
	Waits     string      `json:"waits,omitempty"`
	WaitsCode reason.Code `json:"waitsCode,omitempty"`
}

// NewPlan reports a plan, with the moves that the gate refused.
func NewPlan(made *plan.Plan, p *policy.Policy, refused []gate.Refusal) *Plan {
	r := &Plan{
		Time:              made.Now.UTC(),
		Mode:              p.Mode,
		Violations:        []Violation{},
		Moves:             []Move{},
		Unfixed:           []Unfixed{},
		Unlisted:          made.Unlisted,
		Prerequisites:     words.Reasons(made.Prerequisites),
		PrerequisiteCodes: codes(made.Prerequisites),
		Unknown:           words.Reasons(made.Gaps),
		UnknownCodes:      codes(made.Gaps),
		Assumed:           words.Reasons(made.Assumptions),
		Warnings:          words.Reasons(made.Clashes),
		WarningCodes:      codes(made.Clashes),
		Capacity:          newCapacity(made),
		counted:           made.Counted,
		rules:             len(p.Rules),
	}
	for _, v := range made.Violations {
		r.Violations = append(r.Violations, newViolation(v.Violation))
	}
	waits := map[string]reason.Reason{}
	for _, refusal := range refused {
		waits[refusal.Move.Job.ID] = refusal.Reason
	}
	for i := range made.Moves {
		m := &made.Moves[i]
		r.Moves = append(r.Moves, newMove(m, waits[m.Job.ID]))
		r.LostCoreSeconds += m.LostCoreSeconds
	}
	for _, u := range made.Unfixed {
		r.Unfixed = append(r.Unfixed, Unfixed{
			Violation: newViolation(u.Violation),
			Reason:    words.Unfixed(u),
			Code:      u.Code,
			Jobs:      newTallies(u.Jobs),
			Slots:     newTallies(u.Slots),
		})
	}
	return r
}

func newViolation(v action.Violation) Violation {
	wanted := words.Bound(v.Bound, v.Limit)
	if v.Kind == policy.Goal {
		wanted += " (a goal)"
	}
	return Violation{
		Pair: v.Pair, Count: v.Count, Limit: v.Limit, Bound: v.Bound.String(), Kind: v.Kind,
		Wanted: wanted, use: words.Use(v),
	}
}

func newTallies(tallies []reason.Tally) []Tally {
	all := make([]Tally, len(tallies))
	for i, t := range tallies {
		all[i] = Tally{t.Count, words.State(t.Reason), t.Reason.Code}
	}
	return all
}

func newMove(m *action.Move, waits reason.Reason) Move {
	return Move{
		Job:             m.Job.ID,
		Owner:           m.Owner,
		From:            m.From.Machine,
		To:              m.To.Machine,
		Purpose:         m.Purpose,
		Pair:            m.For,
		LostCoreSeconds: m.LostCoreSeconds,
		Reason:          words.Motive(m.Motive),
		Code:            m.Motive.Code,
		Bundle:          m.Bundle,
		Waits:           words.Reason(waits),
		WaitsCode:       waits.Code,
	}
}

// Print writes it as text.
func (r *Plan) Print(p *terminal.Page) {
	p.Line("Plan for ", words.Moment(r.Time), ", in ", string(r.Mode), " mode")
	p.List("Unknown", r.Unknown)
	switch {
	case r.rules == 0:
		p.Heading("No rules are set (BALANCER_RULES), so there is nothing to repair. `condor-balancer advise` suggests some.")
	case len(r.Violations) > 0:
		r.violations(p)
	case len(r.Unknown) > 0:
		p.Heading("No violation shows in the part that is known.")
	case r.counted == 0:
		p.Heading("No job is running, so the rules have nothing to count.")
	default:
		p.Heading("Every rule holds.")
	}
	if len(r.Violations)+len(r.Moves) > 0 {
		r.moves(p)
	}
	if len(r.Unfixed) > 0 {
		p.Heading("Left unfixed (", strconv.Itoa(len(r.Unfixed)), ")")
	}
	terminal.Rows(p, r.All, r.Unfixed, func(_ int, u Unfixed) { p.Line("  - ", u.Rule, ": ", u.use, ": ", u.Reason) })
	r.sections(p, r.All)
	p.List("Before this can be done", r.Prerequisites)
	p.List("Warnings", r.Warnings)
	p.List("Assumed", r.Assumed)
}

func (r *Plan) violations(p *terminal.Page) {
	p.Heading("Violations (", strconv.Itoa(len(r.Violations)), ")")
	p.Row("RULE", "WHERE", "GROUP", "HAS", "WANTED")
	terminal.Rows(p, r.All, r.Violations, func(_ int, v Violation) {
		p.Row(v.Rule, v.Item, v.Group, words.Number(v.Count), v.Wanted)
	})
	for _, u := range r.Unlisted {
		p.Line("  ", words.Unlisted(u))
	}
}

func (r *Plan) moves(p *terminal.Page) {
	if len(r.Moves) == 0 {
		p.Heading("No moves.")
		return
	}
	p.Heading("Moves (", strconv.Itoa(len(r.Moves)), "), in order, losing ", words.Work(r.LostCoreSeconds))
	p.Row("#", "JOB", "FROM", "TO", "LOSES", "WHY")
	terminal.Rows(p, r.All, r.Moves, func(i int, m Move) {
		p.Row(strconv.Itoa(i+1), m.Job, m.From, cmp.Or(m.To, "(the queue)"), words.Work(m.LostCoreSeconds), m.Reason)
	})
	p.List("Not made in this cycle", tallied(r.Moves, "move", func(m Move) string { return m.Waits }))
}

func codes(reasons []reason.Reason) []reason.Code {
	all := make([]reason.Code, len(reasons))
	for i, r := range reasons {
		all[i] = r.Code
	}
	return all
}
