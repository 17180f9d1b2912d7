package admin

import (
	"cmp"
	"strings"

	"condor-balancer/internal/groupcount/problemfile"
	"condor-balancer/internal/htcondor/config"
	"condor-balancer/internal/htcondor/generate"
	"condor-balancer/internal/view/terminal"
	"condor-balancer/internal/view/words"
)

// Solution is the output of solve.
type Solution problemfile.Answer

// Print writes it as text.
func (r *Solution) Print(p *terminal.Page) {
	proof := "optimal"
	if !r.Optimal {
		proof = "not proven optimal; no answer as good costs less than " + words.Number(r.LowerBound)
	}
	p.Line(
		"Violation ",
		words.Number(r.Violation),
		", goal ",
		words.Number(r.Goal),
		", cost ",
		words.Number(r.Cost),
		": ",
		proof,
	)
	p.Heading(words.Count(len(r.Moves), "move"))
	if len(r.Moves) > 0 {
		p.Row("OBJECT", "FROM", "TO")
	}
	for _, m := range r.Moves {
		p.Row(m.Object, m.From, m.To)
	}
}

// Value is the output of eval.
type Value struct {
	Value string `json:"value"` // in new syntax
	Type  string `json:"type"`
}

// Print writes it as text.
func (r Value) Print(p *terminal.Page) { p.Line(r.Value) }

// Setting is the output of config get.
type Setting struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Print writes it as text. The administrator's own text is printed as it is, tabs and all.
func (r Setting) Print(p *terminal.Page) { p.Verbatim(r.Value + "\n") }

// CondorConfig is the output of config condor.
type CondorConfig generate.File

// Print writes it as text.
func (r CondorConfig) Print(p *terminal.Page) { p.Verbatim(r.Text) }

// ConfigDiff is the output of config condor --diff.
type ConfigDiff struct {
	Role    generate.Role   `json:"role"`
	Source  string          `json:"source"` // of the values before
	Changes []config.Change `json:"changes"`
}

// Print writes it as text.
func (r *ConfigDiff) Print(p *terminal.Page) {
	p.Line("The ", string(r.Role), " config would change ", words.Count(len(r.Changes), "setting"), " of ", r.Source)
	for _, change := range r.Changes {
		p.Heading(change.Name)
		for line := range strings.SplitSeq(cmp.Or(change.Before, "(not set)"), "\n") {
			p.Line("  - ", line)
		}
		for line := range strings.SplitSeq(strings.TrimSpace(change.After), "\n") {
			p.Line("  + ", line)
		}
	}
}

// Recorded is the output of snapshot.
type Recorded struct {
	Path          string   `json:"path"`
	SlotAds       int      `json:"slotAds"`
	JobAds        int      `json:"jobAds"`
	SilentSchedds []string `json:"silentSchedds"`
	Anonymized    bool     `json:"anonymized"`
}

// Print writes it as text.
func (r *Recorded) Print(p *terminal.Page) {
	p.Line("Recorded ", words.Count(r.SlotAds, "slot ad"), " and ", words.Count(r.JobAds, "job ad"), " in ", r.Path)
	if len(r.SilentSchedds) > 0 {
		p.Line("These schedds did not answer: ", strings.Join(r.SilentSchedds, ", "))
	}
	if r.Anonymized {
		p.Line("Its balancer.conf is your config under the same pseudonyms. Read both before you share them.")
	}
}
