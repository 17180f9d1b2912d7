package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/view/terminal"
	"condor-balancer/internal/view/words"
)

const shortTime = "Mon 01-02 15:04"

func shortOr(t time.Time, otherwise string) string {
	if t.IsZero() {
		return otherwise
	}
	return t.Format(shortTime)
}

// Print writes it as text.
func (r *Drain) Print(p *terminal.Page) {
	names := words.Some(r.Nodes)
	if r.All {
		names = strings.Join(r.Nodes, ", ")
	}
	p.Line("Drain ", r.ID, " of ", words.Count(len(r.Nodes), "node"), ": ", names)
	r.printOrder(p)
	p.List("It is behind", r.Behind)
	isOpenOrEmpty := func(n DrainedNode) bool { return n.State == action.NodeEmpty || n.State == action.NodeReopened }
	if r.MaxDown > 0 || slices.ContainsFunc(r.Schedule, isOpenOrEmpty) {
		r.printSchedule(p)
	}
	if !r.By.IsZero() {
		p.Heading(words.Count(len(r.Finishing), "job"), " should end in time.")
		r.printMoves(p)
		r.printAtRisk(p)
		r.printEvictions(p)
	}
	p.List("Warnings", r.Warnings)
	if !r.Applied {
		p.Heading("This is a preview. Add --apply to order it.")
	}
}

func (r *Drain) printOrder(p *terminal.Page) {
	if !r.By.IsZero() {
		p.Row("Empty by", words.Zoned(r.By))
	}
	reopens := "once it has rebooted"
	if r.ReopenWhen != "" {
		reopens += ", and " + r.ReopenWhen
	}
	if r.MaxDown > 0 || r.ReopenWhen != "" {
		p.Row("A node opens", reopens)
	}
	if r.MaxDown == 0 {
		p.Row("Open again", words.Zoned(r.Until))
		return
	}
	p.Row("At a time", words.Count(r.MaxDown, "node"))
	if end := words.Zoned(r.ExpectedEnd); r.EndIsGuess {
		p.Row("Last empty", end+", a guess: nothing tells when some jobs end")
	} else if !r.ExpectedEnd.IsZero() {
		p.Row("Last empty", end)
	}
	idle := words.Work(r.IdleCoreHours * time.Hour.Seconds())
	p.Row("Cost", idle+" idle if no job backfills, with "+words.Span(r.downtime)+" for each reboot")
	p.Row("Expires", words.Zoned(r.Until))
}

// printSchedule has the nodes that are down first, since a long list is cut short.
func (r *Drain) printSchedule(p *terminal.Page) {
	left := slices.DeleteFunc(slices.Clone(r.Schedule), func(n DrainedNode) bool { return n.State == action.NodeReopened })
	p.Heading("Nodes (", strconv.Itoa(len(r.Schedule)-len(left)), " of ", strconv.Itoa(len(r.Nodes)), " are open again)")
	p.Row("NODE", "CLOSES", "EMPTY", "IT IS")
	terminal.Rows(p, r.All, left, func(_ int, n DrainedNode) {
		state := string(n.State)
		if n.Reason != "" {
			state += ", and " + n.Reason
		}
		p.Row(n.Node, shortOr(n.Closes, "-"), shortOr(n.Empty, "-"), state)
	})
}

func (r *Drain) printMoves(p *terminal.Page) {
	if len(r.Moves) > 0 {
		p.Heading("To be moved, if they have not ended (", strconv.Itoa(len(r.Moves)), ")")
		p.Row("JOB", "OWNER", "FROM", "WHEN", "WOULD LOSE NOW")
	}
	terminal.Rows(p, r.All, r.Moves, func(_ int, j DrainedJob) {
		when := "by " + j.MoveBy.Format(shortTime)
		if j.To != "" {
			when = "now, to " + j.To
		} else if j.AtCheckpoint {
			when = "at a checkpoint, " + when
		}
		p.Row(j.Job, j.Owner, j.Node, when, words.Work(j.LostCoreSeconds))
	})
}

func (r *Drain) printAtRisk(p *terminal.Page) {
	if len(r.AtRisk) == 0 {
		return
	}
	fate := ", and the balancer never kills them"
	if r.Evict {
		fate = " at the deadline"
	}
	p.Heading("At risk (", strconv.Itoa(len(r.AtRisk)), "): these may still be running", fate)
	p.Row("OWNER", "JOB", "NODE", "LIKELY END", "IT IS")
	terminal.Rows(p, r.All, r.AtRisk, func(_ int, j DrainedJob) {
		p.Row(j.Owner, j.Job, j.Node, shortOr(j.ExpectedEnd, "unknown"), j.Reason)
	})
	if len(r.Needs) > 0 {
		p.Heading("With these budgets, the jobs that they hold back would be moved in time")
	}
	for _, need := range r.Needs {
		p.Row(fmt.Sprint(need.Knob, " = ", need.Needed), fmt.Sprint("(now ", need.Value, ")"))
	}
}

// printEvictions lists every job that would come to harm, however many.
func (r *Drain) printEvictions(p *terminal.Page) {
	if len(r.Evictions) == 0 {
		return
	}
	p.Heading(
		"To be vacated at the deadline (",
		strconv.Itoa(len(r.Evictions)),
		"), with any other job that still runs then",
	)
	p.Row("OWNER", "JOBS", "WOULD LOSE")
	var harmed []string
	jobs, lost := 0, 0.0
	for i, e := range r.Evictions {
		jobs++
		lost += e.LostCoreSeconds
		if i+1 == len(r.Evictions) || r.Evictions[i+1].Owner != e.Owner {
			p.Row(e.Owner, strconv.Itoa(jobs), words.Work(lost))
			jobs, lost = 0, 0
		}
		if e.Harm != "" {
			harmed = append(harmed, e.Job+" of "+e.Owner+" is "+e.Harm)
		}
	}
	p.List("These would not simply run again", harmed)
}

// Print writes it as text.
func (r *Drains) Print(p *terminal.Page) {
	for _, id := range r.Cancelled {
		p.Line("Drain ", id, " is cancelled. Its nodes open in the daemon's next cycle.")
	}
	if len(r.Released) > 0 {
		p.Line("Released, and open from the daemon's next cycle: ", strings.Join(r.Released, ", "))
	}
	if len(r.Drains)+len(r.Cancelled)+len(r.Released) == 0 {
		p.Line("No drain is in force.")
	}
	for i, d := range r.Drains {
		if i > 0 {
			p.Line()
		}
		d.Print(p)
	}
}

// Print writes the name alone.
func (n EmptyNode) Print(p *terminal.Page) { p.Line(n.Node) }
