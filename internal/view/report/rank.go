package report

import (
	"math"
	"slices"
	"strings"

	"condor-balancer/internal/pool/reason"
	"condor-balancer/internal/rank"
	"condor-balancer/internal/view/terminal"
	"condor-balancer/internal/view/words"
)

// Rank is the output of rank.
type Rank struct {
	Expression     string       `json:"expression"`
	PostExpression string       `json:"postExpression"`
	Job            string       `json:"job,omitempty"`
	Slots          []RankedSlot `json:"slots"`
	Excluded       []Excluded   `json:"excluded"`

	All   bool `json:"-"`
	terms []string
}

// RankedSlot has null for a rank that is not a number.
type RankedSlot struct {
	Name        string   `json:"name"`
	Machine     string   `json:"machine"`
	Rank        *float64 `json:"rank"`
	Rounded     *float64 `json:"rounded"` // to 32 bits, as the negotiator compares it
	JobRank     *float64 `json:"jobRank"`
	PostRank    *float64 `json:"postRank"`
	Terms       []Term   `json:"terms"`
	RoundingTie bool     `json:"roundingTie"`
}

// Term is one addend of a slot's ranks.
type Term struct {
	Name  string   `json:"name"`
	Value *float64 `json:"value"`
}

// Excluded is a slot that the job cannot start on.
type Excluded struct {
	Name   string      `json:"name"`
	Reason string      `json:"reason"`
	Code   reason.Code `json:"code"`
}

func finite(f float64) *float64 {
	if math.IsInf(f, 0) {
		return nil
	}
	return new(f + 0) // without the sign of a negative zero
}

// NewRank reports an order of slots. job is empty if it is for no job in particular.
func NewRank(ranks rank.Ranks, order []rank.Ranked, job string) *Rank {
	r := &Rank{
		Expression:     ranks.Pre.String(),
		PostExpression: ranks.Post.String(),
		Job:            job,
		Slots:          []RankedSlot{},
		Excluded:       []Excluded{},
	}
	for _, t := range slices.Concat(ranks.Pre.Terms, ranks.Post.Terms) {
		r.terms = append(r.terms, t.Name)
	}
	for _, o := range order {
		if o.Refusal.Applies() {
			r.Excluded = append(r.Excluded, Excluded{o.Slot.Name, words.State(o.Refusal), o.Refusal.Code})
			continue
		}
		slot := RankedSlot{
			Name: o.Slot.Name, Machine: o.Slot.Machine, Rank: finite(o.Score[0]), Rounded: finite(float64(float32(o.Score[0]))),
			JobRank: finite(o.Score[1]), PostRank: finite(o.Score[2]), RoundingTie: o.RoundingTie,
		}
		for i, value := range o.Terms {
			slot.Terms = append(slot.Terms, Term{r.terms[i], finite(value)})
		}
		r.Slots = append(r.Slots, slot)
	}
	return r
}

func maybe(f *float64) string {
	if f == nil {
		return "-"
	}
	return words.Number(*f)
}

// Print writes it as text.
func (r *Rank) Print(p *terminal.Page) {
	p.Line("Before the job's rank: ", r.Expression)
	p.Line("After the job's rank: ", r.PostExpression)
	p.Heading("Slots, best first")
	p.Row(
		append([]string{"SLOT", "PRE", "JOB", "POST"}, strings.Fields(strings.ToUpper(strings.Join(r.terms, " ")))...)...)
	terminal.Rows(p, r.All, r.Slots, func(_ int, slot RankedSlot) {
		cells := []string{slot.Name, maybe(slot.Rank), maybe(slot.JobRank), maybe(slot.PostRank)}
		for _, t := range slot.Terms {
			cells = append(cells, maybe(t.Value))
		}
		if slot.RoundingTie {
			cells = append(cells, "tied by rounding to 32 bits")
		}
		p.Row(cells...)
	})
	if len(r.Excluded) > 0 {
		p.Heading("Slots that ", r.Job, " cannot start on")
	}
	terminal.Rows(p, r.All, r.Excluded, func(_ int, e Excluded) { p.Row(e.Name, e.Reason) })
}
