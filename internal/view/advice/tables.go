package advice

import (
	"fmt"
	"slices"
	"strconv"

	"condor-balancer/internal/advise/usage"
	"condor-balancer/internal/negotiator"
	"condor-balancer/internal/view/terminal"
	"condor-balancer/internal/view/words"
)

// Headline is one of the things that matter most.
type Headline struct {
	Code      usage.HeadlineCode `json:"code"`
	Text      string             `json:"text"`
	CoreHours float64            `json:"coreHours"`
}

func hours(amount float64) string {
	if amount < 100 {
		return fmt.Sprintf("%.1f", amount)
	}
	return fmt.Sprintf("%.0f", amount)
}

func newHeadline(h *usage.Headline, s *usage.Span) Headline {
	var text string
	switch p := &h.Party; h.Code {
	case usage.IdleCores:
		text = fmt.Sprintf(
			"%s of the cores were %s: %s core-hours.",
			percent(&h.Cause.Share),
			words.Cause(h.Cause.Cause),
			hours(h.CoreHours),
		)
	case usage.BelowDue:
		text = fmt.Sprintf(
			"Group %s got %s of its due, and so went without %s core-hours.",
			p.Name,
			percent(p.OfDue),
			hours(h.CoreHours),
		)
	case usage.StillWaiting:
		text = fmt.Sprintf(
			"No job of %s started, and %d still wait, half of them for %s or more.",
			h.Waits.Width,
			h.Waits.Waiting,
			span(h.Waits.Median),
		)
	case usage.LostWork:
		text = fmt.Sprintf(
			"Evictions and holds threw away %s core-hours; %s lost most, %s.",
			hours(h.CoreHours),
			p.Name,
			hours(p.LostCoreHours),
		)
	case usage.UnusedCores:
		text = unusedText("cores", s.All.CoreEfficiency, p.Name, p.CoreEfficiency)
	case usage.UnusedMemory:
		text = unusedText("memory", s.All.MemoryEfficiency, p.Name, p.MemoryEfficiency)
	case usage.UnusedGPUs:
		text = unusedText("GPUs", s.All.GPUEfficiency, p.Name, p.GPUEfficiency)
	case usage.WorkDone:
		text = fmt.Sprintf("Jobs ran for %s core-hours; %s had most, %s.", hours(h.CoreHours), p.Name, hours(p.CoreHours))
	}
	return Headline{h.Code, text, h.CoreHours}
}

func unusedText(resource string, ofAll *float64, user string, ofUser *float64) string {
	return fmt.Sprintf(
		"Jobs used %s of the %s that they asked for; %s left most unused, at %s.",
		percent(ofAll),
		resource,
		user,
		percent(ofUser),
	)
}

// Table is a part of a report, in words.
type Table struct {
	Title   string     `json:"title"`
	Columns []string   `json:"columns"`
	Rows    [][]string `json:"rows"`
}

// Tables returns those that have anything in them.
func (r *Gains) Tables() []Table {
	tables := []Table{
		causeTable("Where the cores were", "Core-hours", r.Period.CoreUse, r.Previous.CoreUse),
		causeTable("Where the GPUs were", "GPU-hours", r.Period.GPUUse, r.Previous.GPUUse),
		partyTable("Group", r.Period.Groups, r.Previous.Groups),
		partyTable("User", r.Period.Users, r.Previous.Users),
		{
			Title: "The pool", Columns: []string{"", "The period before", "This period"},
			Rows: poolRows(&r.Previous.Period, &r.Period.Period, false),
		},
	}
	if r.ActingSince != nil {
		tables = append(tables, Table{
			Title: "Measured without the balancer, and with it", Columns: []string{"", "Not acting", "Acting"},
			Rows: poolRows(&r.Measured.Before, &r.Measured.After, true),
		})
	}
	return slices.DeleteFunc(tables, func(t Table) bool { return len(t.Rows) == 0 })
}

func causeTable(title, unit string, uses, previous []usage.CauseHours) Table {
	t := Table{Title: title, Columns: []string{"Cause", unit, "Share", "Before", ""}}
	for _, use := range uses {
		before := unseen
		if i := slices.IndexFunc(previous, func(u usage.CauseHours) bool { return u.Cause == use.Cause }); i >= 0 {
			before = percent(&previous[i].Share)
		} else if len(previous) > 0 {
			before = percent(new(0.0))
		}
		t.Rows = append(
			t.Rows,
			[]string{string(use.Cause), hours(use.Hours), percent(&use.Share), before, words.Cause(use.Cause)},
		)
	}
	return t
}

func partyTable(kind string, parties, previous []usage.Party) Table {
	t := Table{Title: kind + "s", Columns: []string{
		kind, "Core-hours", "Before", "Due", "Of due", "Before", "Started", "Waiting", "95% waited",
		"Cores used", "Memory used", "GPUs used", "Lost",
	}}
	if len(parties) == 1 && parties[0].Name == negotiator.NoGroup {
		return t
	}
	earlier := map[string]*usage.Party{}
	for i := range previous {
		earlier[previous[i].Name] = &previous[i]
	}
	for _, p := range parties {
		had, hadOfDue, due := unseen, unseen, unseen
		if before := earlier[p.Name]; before != nil {
			had, hadOfDue = hours(before.CoreHours), percent(before.OfDue)
		}
		if p.DueHours != nil {
			due = hours(*p.DueHours)
		}
		t.Rows = append(t.Rows, []string{
			terminal.Plain(p.Name), hours(p.CoreHours), had, due, percent(p.OfDue), hadOfDue,
			strconv.Itoa(p.Waits.Jobs), strconv.Itoa(p.Waits.Waiting), waitText(p.Waits, p.Waits.P95),
			percent(p.CoreEfficiency), percent(p.MemoryEfficiency), percent(p.GPUEfficiency), hours(p.LostCoreHours),
		})
	}
	return t
}
