package anonymize

import (
	"regexp"
	"strings"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool/site"
	"condor-balancer/internal/rank"
)

func (r rewriter) site(recording *site.Recording) site.Recording {
	out := site.Recording{Negotiator: recording.Negotiator.Map(r.knob), Startd: recording.Startd.Map(r.knob)}
	for name, knobs := range recording.Schedds {
		out.SetSchedd(r.name(name), knobs.Map(r.knob))
	}
	for _, u := range recording.Unread {
		if u.Daemon != site.NegotiatorName {
			u.Daemon = r.name(u.Daemon)
		}
		out.Unread = append(out.Unread, site.Unread{Daemon: u.Daemon, Cause: "withheld"})
	}
	return out
}

// standIn writes the knobs that a config gave for daemons that were not asked.
func (r rewriter) standIn(s site.StandIn) (text string) {
	for _, knobs := range []*site.Knobs{s.Negotiator, s.Schedd, s.Startd} {
		if len(knobs.All()) > 0 {
			text += knobs.Map(r.knob).Dump()
		}
	}
	return text
}

var (
	// These look like one of namingKnobs, but have no name in them.
	plainKnobs = regexp.MustCompile(`(?i)^GROUP_QUOTA_(MAX_ALLOCATION_ROUNDS|ROUND_ROBIN_RATE)$`)
	// The second group of each is the site's own name for a group, a limit or a rule.
	namingKnobs = []*regexp.Regexp{
		regexp.MustCompile(`(?i)^(GROUP_(?:QUOTA_DYNAMIC|QUOTA|ACCEPT_SURPLUS|AUTOREGROUP|PRIO_FACTOR)_)(.+)()$`),
		regexp.MustCompile(`(?i)^(CONCURRENCY_LIMIT_DEFAULT_|SYSTEM_PERIODIC_(?:REMOVE|HOLD|RELEASE)_)(.+)()$`),
		regexp.MustCompile(`(?i)^()(.+)(_LIMIT)$`),
	}
	siteList = regexp.MustCompile(`(?i)^(GROUP_NAMES|SYSTEM_PERIODIC_[A-Z]+_NAMES|FLOCK_.*|DAEMON_LIST)$`)
)

func (r rewriter) knob(k site.Knob) site.Knob {
	if siteList.MatchString(k.Name) {
		return site.Knob{Name: k.Name, Value: r.name(k.Value)}
	}
	if strings.EqualFold(k.Name, rank.OursKnob) {
		return k
	}
	out := site.Knob{Name: k.Name}
	if e, err := classad.Parse(k.Value, classad.OldSyntax); err == nil {
		out.Value, _ = e.MapStrings(r.literal).OldSyntax()
	} else {
		out.Value = r.name(k.Value)
	}
	for _, pattern := range namingKnobs {
		if parts := pattern.FindStringSubmatch(k.Name); parts != nil && !plainKnobs.MatchString(k.Name) {
			out.Name = parts[1] + r.name(parts[2]) + parts[3]
			break
		}
	}
	return out
}
