// Package advice words what a pool could gain, would gain in a simulation, and has gained.
package advice

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"condor-balancer/internal/advise"
	"condor-balancer/internal/pool/reason"
	"condor-balancer/internal/sim/outcome"
	"condor-balancer/internal/view/terminal"
	"condor-balancer/internal/view/words"
)

// Advice is the output of advise.
type Advice struct {
	Time     time.Time `json:"time"`
	Findings []Finding `json:"findings"`
	// Unknown are the parts of the pool that could not be looked at.
	Unknown []string `json:"unknown"`
	// Verdict is what it means that there is no finding. It is empty if there is one.
	Verdict    string `json:"verdict,omitempty"`
	Simulation *Trial `json:"simulation,omitempty"`

	All bool `json:"-"`
}

// New words what an examination found.
func New(found advise.Advice) *Advice {
	r := &Advice{Time: found.Now.UTC(), Findings: []Finding{}, Unknown: []string{}}
	for i := range found.Findings {
		r.Findings = append(r.Findings, newFinding(&found.Findings[i], &found))
	}
	for _, gap := range found.Gaps {
		if gap.Code == reason.NoJobAds {
			r.Unknown = append(r.Unknown, "the queues, since there are no job ads")
		} else {
			r.Unknown = append(r.Unknown, words.Reason(gap))
		}
	}
	if found.Unadmitted > 0 {
		r.Unknown = append(r.Unknown, "what would keep "+words.Count(found.Unadmitted, "job")+" waiting, once admitted")
	}
	isHistoryAlone := found.HasHistory && !found.HasSlots && !found.HasQueues
	if isHistoryAlone {
		r.Unknown = []string{"the nodes and the queues, since there is only a history"}
	}
	if !found.HasHistory {
		r.Unknown = append(r.Unknown,
			"finished jobs, since there is no history; black holes and oversized requests show only there")
	}
	switch {
	case len(r.Findings) > 0:
	case !found.HasSlots && !isHistoryAlone:
		r.Verdict = "There are no slots, so no job can run and nothing can be judged. Do the startds reach the collector?"
	case len(r.Unknown) > 0:
		r.Verdict = "Nothing was found in what could be looked at, which is not the whole pool."
	default:
		r.Verdict = "Nothing that we look for is wrong."
	}
	return r
}

// Trial is a replay of the pool's history, with what follows from it.
type Trial struct {
	*outcome.Trial
	Verdict string `json:"verdict"`
}

func span(seconds float64) string { return words.Span(time.Duration(seconds) * time.Second) }

// NewTrial adds the verdict.
func NewTrial(t *outcome.Trial) *Trial {
	const nothing = "Nothing is worth turning on: "
	at := slices.IndexFunc(t.Settings, func(s outcome.Setting) bool { return s.Name == t.Recommended })
	switch {
	case t.Jobs == 0:
		return &Trial{t, "There is no history to replay; give one with --workload."}
	case len(t.Settings) == 1:
		return &Trial{t, nothing + "wide jobs wait so little today that no other setting was tried."}
	case at < 0:
		return &Trial{t, nothing + "no setting cuts wide jobs' wait by a fifth at a fair price to narrow ones."}
	}
	today, best := &t.Settings[0], &t.Settings[at]
	gain := fmt.Sprintf("Wide jobs would wait %s, not %s.", span(best.WideWait), span(today.WideWait))
	price := fmt.Sprintf("narrow jobs wait %s, not %s, and %.0f core-hours stand idle or are lost.",
		span(best.NarrowWait), span(today.NarrowWait), best.WasteCoreHours)
	return &Trial{t, fmt.Sprintf("We recommend %s. %s The price: %s", best.Name, gain, price)}
}

const shownEvidence = 5

// Print writes it as text.
func (r *Advice) Print(p *terminal.Page) {
	p.Line("Advice for ", words.Moment(r.Time), ": ", words.Count(len(r.Findings), "finding"))
	for i := range r.Findings {
		r.finding(p, i+1, &r.Findings[i])
	}
	if r.Verdict != "" {
		p.Heading(r.Verdict)
	}
	p.List("Not looked at", r.Unknown)
}

func (r *Advice) finding(p *terminal.Page, number int, f *Finding) {
	p.Heading(strconv.Itoa(number), ". ", f.Summary, " (", string(f.Code), ")")
	p.Line(fmt.Sprintf("   Cost: %.0f core-hours a day %s", f.CoreHours, f.Cost))
	for i, evidence := range f.Evidence {
		if i == shownEvidence && !r.All {
			p.Line("   ... and ", strconv.Itoa(len(f.Evidence)-i), " more; --all lists them")
			break
		}
		p.Line("   - ", evidence)
	}
	if f.Remedy != "" {
		p.Line("   ", f.Remedy)
	}
	printConfig(p, f.Config)
	for i := 0; i < len(f.Requests) && (i == 0 || r.All); i++ {
		p.Line("   To send to ", f.Requests[i].Owner, ":")
		printIndented(p, f.Requests[i].Message)
	}
}

func printConfig(p *terminal.Page, text string) {
	if text != "" {
		p.Line("   Set in balancer.conf:")
	}
	printIndented(p, text)
}

func printIndented(p *terminal.Page, text string) {
	for line := range strings.Lines(text) {
		p.Line("     ", strings.TrimSuffix(line, "\n"))
	}
}

// Print writes it as text. It follows the findings, which are printed before the replay begins.
func (t *Trial) Print(p *terminal.Page) {
	p.Heading("Replaying ", words.Count(t.Jobs, "finished job"), " under a few settings")
	if len(t.Settings) > 0 {
		p.Row("SETTING", "95% OF WIDE JOBS WAIT", "OF NARROW ONES", "CORE-HOURS IDLE OR LOST")
	}

	for _, s := range t.Settings {
		p.Row(s.Name, span(s.WideWait), span(s.NarrowWait), fmt.Sprintf("%.0f", s.WasteCoreHours))
	}
	p.Heading(t.Verdict)
	printConfig(p, t.Config)
}
