package demo

import (
	"fmt"

	"condor-balancer/internal/view/page"
	"condor-balancer/internal/view/words"
)

type chapter int

const (
	problem chapter = iota + 1
	repair
	clearing
	summary
)

// Story tells the reader what they see, from the daemon's own figures.
func (p *Player) Story() *page.Story {
	now := p.now()
	s := &page.Story{
		Setting: fmt.Sprintf("This pool is simulated, and the balancer is the real one. Its rule, called spread: "+
			"no owner may run more than %g jobs on one host.", p.settings.Policy.Rules[0].LimitOf("", "")),
		Chapter: int(p.chapter), Chapters: int(summary), Minute: p.minute, Playing: p.playing,
	}
	switch p.chapter {
	case problem:
		s.Title = "The problem"
		s.Text = fmt.Sprintf(
			"On %d hosts, ringed in the map, one owner runs too many jobs. And %d jobs that each need a whole "+
				"host cannot start: %.0f%% of the cores are free, but no host is empty. Select a ringed host, or see under Next "+
				"what the balancer would do. Then press Play.",
			now.Violations,
			now.WideIdle,
			100*(1-now.Use),
		)
	case repair:
		s.Title = "Repairing the rule"
		s.Text = fmt.Sprintf(
			"Jobs whose owners have opted in are restarted on other hosts: those that lose least, and only as "+
				"many in a minute as the budget allows. Of %d violations, %d are left.",
			p.start.Violations,
			now.Violations,
		)
	case clearing:
		s.Title = "Making room"
		s.Text = fmt.Sprintf("The rule holds. A few hosts at a time, dotted in the map, are reserved and cleared for the "+
			"jobs that need a whole one. Of those %d jobs, %d still wait.", p.start.WideIdle, now.WideIdle)
	case summary:
		s.Title = "What it gained, and what it cost"
		s.Text = p.summary
	}
	return s
}

func (p *Player) sumUp() string {
	moved, lost := 0, 0.0
	records := p.driver.Journal.History().Records
	for i := range records {
		if !records[i].Vacated.IsZero() {
			moved++
			lost += records[i].LostCoreSeconds
		}
	}
	return fmt.Sprintf("In %d minutes the balancer ended %d violations and started %d whole-host jobs. The use of cores "+
		"went from %.0f%% to %.0f%%. For that it restarted %s, which lost %s of work. "+
		"History lists each move with its reason, and "+
		"Report the cores that stood idle.",
		p.minute, p.start.Violations, p.start.WideIdle, 100*p.start.Use, 100*p.now().Use,
		words.Count(moved, "job"), words.Work(lost))
}
