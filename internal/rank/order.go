package rank

import (
	"cmp"
	"math"
	"slices"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/negotiator/match"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/reason"
	"condor-balancer/internal/pool/steer"
)

// Score is a slot's pre-job, job and post-job rank. One that is not a number is -Inf, and so sorts last.
type Score [3]float64

var rankAttr = classad.NameOf("Rank")

// Score ranks a slot for a job, which may be nil.
func (r *Ranks) Score(slot, job *classad.Ad, now time.Time) Score {
	c := classad.Context{My: slot, Target: job, Now: now}
	own, _ := c.Swapped().Attr(rankAttr).Float()
	return Score{numeric(c.Eval(r.Pre.Expr)), own, numeric(c.Eval(r.Post.Expr))}
}

var declaresRunTime = classad.MustParse(steer.RunTimeAttr + " > 0")

// Age reports whether a slot's score for a job may change while the slot does not.
func (r *Ranks) Age(job *classad.Ad) bool {
	return r.ByEnd && classad.Context{My: job}.Eval(declaresRunTime).IsTrue()
}

func numeric(v classad.Value) float64 {
	if f, ok := v.Float(); ok && !math.IsNaN(f) {
		return f
	}
	return math.Inf(-1)
}

// Compare is negative if the negotiator prefers s, after it has rounded both to 32 bits.
func (s Score) Compare(other Score) int {
	return slices.CompareFunc(other[:], s[:], func(a, b float64) int { return cmp.Compare(float32(a), float32(b)) })
}

// lostInRounding reports whether the first level that tells two scores apart no longer does in 32 bits.
func (s Score) lostInRounding(other Score) bool {
	for i := range s {
		if s[i] != other[i] {
			return float32(s[i]) == float32(other[i])
		}
	}
	return false
}

// Ranked is a slot with its score.
type Ranked struct {
	Slot        *pool.Slot
	Score       Score
	Terms       []float64 // those of Pre, then those of Post
	RoundingTie bool
	Refusal     reason.Reason // why the job cannot start there
}

// Order ranks every slot, the best first. With a job, those that it cannot start on come last.
func (r *Ranks) Order(state *pool.State, job *classad.Ad) []Ranked {
	var order []Ranked
	for _, slot := range state.Slots {
		ranked := Ranked{Slot: slot, Score: r.Score(slot.Ad, job, state.Now)}
		for _, t := range slices.Concat(r.Pre.Terms, r.Post.Terms) {
			ranked.Terms = append(ranked.Terms, numeric(classad.Context{My: slot.Ad, Target: job, Now: state.Now}.Eval(t.expr)))
		}
		if job != nil {
			ranked.Refusal = refusal(slot, job, state.Now)
		}
		order = append(order, ranked)
	}
	slices.SortStableFunc(order, func(a, b Ranked) int {
		return cmp.Or(
			falseFirst(a.Refusal.Applies(), b.Refusal.Applies()),
			a.Score.Compare(b.Score),
			falseFirst(a.Slot.Claimed(), b.Slot.Claimed()),
		)
	})
	flagTies(order)
	return order
}

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}

// flagTies marks each run of slots whose exact ranks differ where the rounded ones do not.
func flagTies(order []Ranked) {
	for level := range len(Score{}) {
		for first, end := 0, 0; first < len(order); first = end {
			head := order[first].Score
			lost := false
			for end = first + 1; end < len(order) && head.agrees(order[end].Score, level); end++ {
				lost = lost || head.lostInRounding(order[end].Score)
			}
			for i := first; lost && i < end; i++ {
				order[i].RoundingTie = true
			}
		}
	}
}

// agrees reports whether two scores round to the same up to and including a level.
func (s Score) agrees(other Score, level int) bool {
	return slices.EqualFunc(s[:level+1], other[:level+1], func(a, b float64) bool { return float32(a) == float32(b) })
}

// refusal follows a negotiator whose PREEMPTION_REQUIREMENTS are false, as they are by default.
func refusal(slot *pool.Slot, job *classad.Ad, now time.Time) reason.Reason {
	if !slot.Claimed() && !slot.Backfill && !slot.Offline {
		return match.NewVacancy(slot, nil, now).Refusal(job)
	}
	switch {
	case slot.Claimed() && !slot.Prefers(job, now):
		return reason.Of(reason.InUse)
	case !(classad.Context{My: slot.Ad, Target: job, Now: now}).Matches():
		return reason.Of(reason.NoMatch)
	}
	return reason.None
}
