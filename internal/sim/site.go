package sim

import (
	"fmt"
	"strings"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/policy/load"
	"condor-balancer/internal/pool/site"
	"condor-balancer/internal/rank"
)

// OfSite returns the contender that is configured as the site is today. differs is false if that is stock HTCondor.
func OfSite(settings *load.Settings) (c Contender, differs bool) {
	c = Contender{Name: Site, Setup: siteSetup(settings.Site)}
	c.Setup.Ranks = rank.For(policy.Rank{Name: policy.RankNone}, settings.SiteRanks)
	var own []string
	add := func(isSet bool, what string) {
		if isSet {
			own = append(own, what)
		}
	}
	add(settings.SiteRanks.Pre != nil, rank.PreKnob)
	add(settings.SiteRanks.Post != nil, rank.PostKnob)
	add(c.Setup.DepthFirst, "NEGOTIATOR_DEPTH_FIRST")
	add(c.Setup.Worklife != site.StockWorklife, "CLAIM_WORKLIFE")
	if d := c.Setup.Defrag; d != nil {
		own = append(own, fmt.Sprintf("DEFRAG_* (%s)", d))
	}
	c.Detail = "HTCondor's defaults, since the site sets nothing else that is simulated"
	if len(own) > 0 {
		c.Detail = "the site's own " + strings.Join(own, ", ")
	}
	return c, len(own) > 0
}

// noReuse stands for a CLAIM_WORKLIFE of 0, which in a Setup means the default.
const noReuse = time.Nanosecond

// siteSetup has what our generated config leaves in force.
func siteSetup(s *site.Policy) Setup {
	negotiator := s.Negotiator.Knobs()
	setup := Setup{
		Site: s, DepthFirst: negotiator.Bool("NEGOTIATOR_DEPTH_FIRST", false), Worklife: max(s.Startd.Worklife, noReuse),
	}
	if s.Negotiator.RunsDefrag() || negotiator.Get("DAEMON_LIST").Value == "" {
		setup.Defrag = siteDefrag(negotiator, s.Startd.Knobs)
	}
	return setup
}

// siteDefrag is nil if the settings drain nothing.
func siteDefrag(manager, startd *site.Knobs) *Defrag {
	number := func(knob string, otherwise float64) float64 {
		if value, isSet := manager.Number("DEFRAG_" + knob); isSet {
			return min(value, 1e9)
		}
		return otherwise
	}
	expression := func(knobs *site.Knobs, knob string) *classad.Expr {
		e, _ := knobs.Expr(knob) // one that does not parse is left at its default
		return e
	}
	concurrent := number("MAX_CONCURRENT_DRAINING", -1)
	whole := number("MAX_WHOLE_MACHINES", -1)
	d := &Defrag{
		PerHour:      number("DRAINING_MACHINES_PER_HOUR", 0),
		Concurrent:   int(max(concurrent, 0)),
		MaxWhole:     int(max(whole, 0)),
		Interval:     time.Duration(number("INTERVAL", defragInterval.Seconds())) * time.Second,
		Whole:        expression(manager, "DEFRAG_WHOLE_MACHINE_EXPR"),
		Cancel:       expression(manager, "DEFRAG_CANCEL_REQUIREMENTS"),
		Requirements: expression(manager, "DEFRAG_REQUIREMENTS"),
		Rank:         expression(manager, "DEFRAG_RANK"),
		Retirement:   expression(startd, "MAXJOBRETIREMENTTIME"),
	}
	schedule := manager.Get("DEFRAG_DRAINING_SCHEDULE").Value
	if schedule != "" && !strings.EqualFold(schedule, "graceful") {
		d.Retirement = integer(0)
	}
	if d.PerHour <= 0 || d.Interval <= 0 || concurrent == 0 || whole == 0 {
		return nil
	}
	return d
}

// recordingOf returns what the simulated negotiator says of its config. It sees every slot and every job.
func recordingOf(s *site.Policy) site.Recording {
	return site.Recording{Negotiator: s.Negotiator.Knobs().Map(func(k site.Knob) site.Knob {
		if strings.HasSuffix(strings.ToUpper(k.Name), "_CONSTRAINT") {
			k.Value = ""
		}
		return k
	})}
}
