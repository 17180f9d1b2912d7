package report

import (
	"condor-balancer/internal/advise/doctor"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/view/words"
)

// Check is the output of config check.
type Check struct {
	File     string        `json:"file"`
	Mode     policy.Mode   `json:"mode"`
	Rules    []CheckedRule `json:"rules"`
	Warnings []string      `json:"warnings"`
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
	r := &Check{File: file, Mode: p.Mode, Rules: []CheckedRule{}, Warnings: list(warnings)}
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

func (r *Check) text(p *page) {
	if r.File == "" {
		p.line(
			"There is no config file, so the defaults apply: ",
			string(r.Mode),
			" mode, ",
			words.Count(len(r.Rules), "rule"),
		)
	} else {
		p.line(r.File, " is valid: ", string(r.Mode), " mode, ", words.Count(len(r.Rules), "rule"))
	}
	for _, rule := range r.Rules {
		p.row(rule.Name, rule.Bound+" "+rule.Limit+" by "+rule.Partition+" and "+rule.Scope, rule.Enforcement)
	}
}

// Doctor is the output of doctor.
type Doctor struct {
	Healthy  bool            `json:"healthy"`
	Findings doctor.Findings `json:"findings"`
}

// NewDoctor reports findings.
func NewDoctor(findings doctor.Findings) *Doctor { return &Doctor{!findings.Failed(), findings} }

func (r *Doctor) text(p *page) {
	for _, f := range r.Findings {
		p.row(string(f.Level), f.Check, f.Message)
		if f.Fix != "" {
			p.row("", "", "Fix: "+f.Fix)
		}
	}
}
