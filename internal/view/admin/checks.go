// Package admin words the output of the commands that set the balancer up, check it, and take it off.
package admin

import (
	"strings"

	"condor-balancer/internal/advise/doctor"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/view/terminal"
	"condor-balancer/internal/view/words"
)

// Check is the output of config check.
type Check struct {
	File  string        `json:"file"`
	Mode  policy.Mode   `json:"mode"`
	Rules []CheckedRule `json:"rules"`
	// Windows is when moves may begin, or "" for always.
	Windows  string        `json:"windows"`
	Lists    []CheckedList `json:"lists"`
	Warnings []string      `json:"warnings"`
}

// CheckedList is how a knob's names were read.
type CheckedList struct {
	Knob  string   `json:"knob"`
	Names []string `json:"names"`
	Means string   `json:"means"`
}

var namings = map[policy.Naming]string{
	policy.ByValue: "by their whole value",
	policy.ByHost:  "as hosts, with or without the domain",
	policy.ByOwner: "as owners, in any domain",
	policy.ByUser:  "as users, with or without the domain",
}

func checkedLists(p *policy.Policy) []CheckedList {
	lists := []CheckedList{}
	for _, l := range p.Lists() {
		lists = append(lists, CheckedList{l.Knob, l.Names, namings[l.Naming]})
	}
	return lists
}

// CheckedRule is a rule and how it is kept.
type CheckedRule struct {
	Name        string            `json:"name"`
	Scope       string            `json:"scope"`
	Partition   string            `json:"partition"`
	Bound       string            `json:"bound"`
	Limit       string            `json:"limit"`
	Mode        policy.Mode       `json:"mode"`
	Prevented   bool              `json:"prevented"`
	Prevention  policy.Prevention `json:"prevention"`
	Enforcement string            `json:"enforcement"`
}

// NewCheck reports a policy that has loaded.
func NewCheck(file string, p *policy.Policy, warnings []string) *Check {
	r := &Check{File: file, Mode: p.Mode, Rules: []CheckedRule{}, Warnings: terminal.NonNil(warnings)}
	r.Windows = p.Budget.Windows.String()
	r.Lists = checkedLists(p)
	for i := range p.Rules {
		rule := &p.Rules[i]
		way, _ := rule.Prevention()
		r.Rules = append(r.Rules, CheckedRule{
			rule.Name, rule.Scope.String(), rule.Partition.String(), rule.Bound.String(), rule.Limit.String(),
			rule.Mode, rule.Prevented(), way, rule.Enforcement(),
		})
	}
	return r
}

// Print writes it as text.
func (r *Check) Print(p *terminal.Page) {
	if r.File == "" {
		p.Line(
			"There is no config file, so the defaults apply: ",
			string(r.Mode),
			" mode, ",
			words.Count(len(r.Rules), "rule"),
		)
	} else {
		p.Line(r.File, " is valid: ", string(r.Mode), " mode, ", words.Count(len(r.Rules), "rule"))
	}
	for _, rule := range r.Rules {
		p.Row(rule.Name, rule.Bound+" "+rule.Limit+" by "+rule.Partition+" and "+rule.Scope, rule.Enforcement)
	}
	if r.Windows != "" {
		p.Heading("Moves may begin, in local time: ", r.Windows)
	}
	if len(r.Lists) > 0 {
		p.Heading("Names")
	}
	for _, l := range r.Lists {
		p.Row(l.Knob, strings.Join(l.Names, ", "), l.Means)
	}
}

// Doctor is the output of doctor.
type Doctor struct {
	Healthy  bool            `json:"healthy"`
	Findings doctor.Findings `json:"findings"`
}

// NewDoctor reports findings.
func NewDoctor(findings doctor.Findings) *Doctor { return &Doctor{!findings.Failed(), findings} }

// Print writes it as text.
func (r *Doctor) Print(p *terminal.Page) {
	for _, f := range r.Findings {
		p.Row(string(f.Level), f.Check, f.Message)
		if f.Fix != "" {
			p.Row("", "", "Fix: "+f.Fix)
		}
	}
}
