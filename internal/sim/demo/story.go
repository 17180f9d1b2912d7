package demo

import (
	"fmt"

	"condor-balancer/internal/view/page"
	"condor-balancer/internal/view/words"
)

type chapter int

const (
	problem chapter = iota + 1
	sharing
	patching
	summary
)

// Story tells the reader what they see, from the daemon's own figures.
func (p *Player) Story() *page.Story {
	s := &page.Story{
		Setting: fmt.Sprintf("This pool of %d hosts is simulated, and the balancer is the real one.", racks*hostsInARack),
		Chapter: int(p.chapter), Chapters: int(summary), Playing: p.playing,
		Minute: int((p.driver.Uptime() - watched).Minutes()),
	}
	used, due := p.starvedShare()
	share := fmt.Sprintf("%s uses %.0f cores and is due %.0f.", starvedGroup, used, due)
	switch p.chapter {
	case problem:
		s.Title = "A starved group"
		s.Text = "The pool is full, and " + share + " Its jobs need eight cores, but cores come free one at a time, " +
			"and go to the other groups. Advice has the line that mends this. Play sets it, and lets the balancer act."
	case sharing:
		s.Title = "Giving it its share"
		s.Text = "A few hosts at a time, dotted in the map, take no new small jobs until a wide one fits. That room is " +
			"then kept for the next. No job is evicted. Now " + share
	case patching:
		s.Title = "Patching a rack"
		s.Text = fmt.Sprintf("The group has its share. Now rack1 gets a new kernel, by drain --max-down %d. Each host is "+
			"closed, rebooted once it is empty, and opened again. Next shows each host's turn. Of %d, %d are done.",
			maxDown, hostsInARack, p.patched())
	case summary:
		s.Title = "What it gained, and what it cost"
		after := p.Daemon().Usage(p.driver.Now().Add(-lasts), p.driver.Now()).After
		s.Text = fmt.Sprintf("The rack is patched, and %s While the balancer acted, %.0f%% of the cores were in use, and it "+
			"made %s. Report has each group's figures.", share, 100**after.Use, words.Count(after.Moves, "move"))
	}
	return s
}
