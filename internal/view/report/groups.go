package report

import (
	"fmt"
	"math"
	"strings"

	"condor-balancer/internal/negotiator"
	"condor-balancer/internal/plan/explain"
	"condor-balancer/internal/view/terminal"
	"condor-balancer/internal/view/words"
)

// Share is how a group or a submitter fares, in slot weight. A group's figures are for its own jobs.
type Share struct {
	Name string  `json:"name"`
	Used float64 `json:"used"`
	// Wanted is Used, and what the idle jobs ask for.
	Wanted float64 `json:"wanted"`
	// Due is what it would use if every core were free to give, and Expected what it will once the free ones are given.
	Due      float64 `json:"due"`
	Expected float64 `json:"expected"`
}

// Group is an accounting group.
type Group struct {
	Share
	// Quota is with its subgroups.
	Quota float64 `json:"quota"`
	// Surplus is what it may take beyond that: "no", "by-quota" or "regroup".
	Surplus string `json:"surplus"`
}

// Submitter is a user within a group.
type Submitter struct {
	Share
	Priority float64 `json:"priority"`
	// Ceiling is null if there is none.
	Ceiling *float64 `json:"ceiling"`
	Floor   float64  `json:"floor"`
}

// rounded keeps a script from seeing 11.999999999 for 12.
func rounded(weight float64) float64 { return math.Abs(math.Round(1000*weight) / 1000) }

func newShare(s negotiator.Share) Share {
	return Share{s.Name, rounded(s.Used), rounded(s.Wanted), rounded(s.Due), rounded(s.Expected)}
}

func newGroup(g negotiator.GroupShare) Group {
	surplus := "no"
	switch {
	case g.Group.Regroups && g.Group.Parent != nil:
		surplus = "regroup"
	case g.Group.TakesSurplus:
		surplus = "by-quota"
	}
	return Group{newShare(g.Share), rounded(g.Quota), surplus}
}

// NewGroups has each group before those within it.
func NewGroups(shares []negotiator.GroupShare) []Group {
	groups := make([]Group, len(shares))
	for i, g := range shares {
		groups[i] = newGroup(g)
	}
	return groups
}

func (s *Share) cells() []string {
	return []string{words.Share(s.Used), words.Share(s.Wanted), words.Share(s.Due), words.Share(s.Expected)}
}

// printGroups indents each below its parent.
func printGroups(p *terminal.Page, groups []Group) {
	p.Row("GROUP", "QUOTA", "SURPLUS", "USED", "WANTED", "DUE", "EXPECTED")
	for _, g := range groups {
		name := strings.Repeat("  ", strings.Count(g.Name, ".")) + g.Name
		p.Row(append([]string{name, words.Share(g.Quota), g.Surplus}, g.cells()...)...)
	}
}

// WhyGroup is the output of why for an accounting group.
type WhyGroup struct {
	Group
	Subgroups  []Group     `json:"subgroups"`
	Submitters []Submitter `json:"submitters"`
	// Holders use more than their due, while this group has less than its own.
	Holders []Group `json:"holders"`
	// Waiting explains the first of each kind of job. OtherJobs are of kinds that it leaves out.
	Waiting   []WaitingKind `json:"waiting"`
	OtherJobs int           `json:"otherJobs"`
	Notes     []string      `json:"notes"`
}

func newWhyGroup(g *explain.Group) *WhyGroup {
	r := &WhyGroup{
		Group: newGroup(g.GroupShare), Subgroups: NewGroups(g.Subgroups), Submitters: []Submitter{},
		Holders: NewGroups(g.Holders), Waiting: waitingKinds(g.Kinds), OtherJobs: g.Others, Notes: words.Reasons(g.Caveats),
	}
	for _, s := range g.Submitters {
		submitter := Submitter{Share: newShare(s.Share), Priority: rounded(s.Submitter.Priority()), Floor: s.Submitter.Floor}
		if !math.IsInf(s.Submitter.Ceiling, 1) {
			submitter.Ceiling = &s.Submitter.Ceiling
		}
		r.Submitters = append(r.Submitters, submitter)
	}
	return r
}

// Print writes it as text.
func (r *WhyGroup) Print(p *terminal.Page) {
	p.Line(fmt.Sprintf("Group %s uses %s and is due %s; once the free cores are given out, it should use %s",
		r.Name, words.Share(r.Used), words.Share(r.Due), words.Share(r.Expected)))
	p.Line()
	printGroups(p, append([]Group{r.Group}, r.Subgroups...))
	if len(r.Holders) > 0 {
		p.Heading("It gets the rest as the jobs end of those that have more than their due")
		printGroups(p, r.Holders)
	}
	if len(r.Submitters) > 0 {
		p.Line()
		p.Row("SUBMITTER", "PRIORITY", "CEILING", "USED", "WANTED", "DUE", "EXPECTED")
	}
	terminal.Rows(p, true, r.Submitters, func(_ int, s Submitter) {
		ceiling := "-"
		if s.Ceiling != nil {
			ceiling = words.Share(*s.Ceiling)
		}
		p.Row(append([]string{s.Name, words.Share(s.Priority), ceiling}, s.cells()...)...)
	})
	printWaitingKinds(p, r.Waiting, r.OtherJobs)
}
