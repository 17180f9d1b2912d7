package usage

import (
	"cmp"
	"slices"
)

// HeadlineCode is a kind of thing that matters. Scripts read it.
type HeadlineCode string

// The kinds.
const (
	IdleCores    HeadlineCode = "idle-cores"
	BelowDue     HeadlineCode = "below-due"
	LostWork     HeadlineCode = "lost-work"
	UnusedCores  HeadlineCode = "unused-cores"
	UnusedMemory HeadlineCode = "unused-memory"
	UnusedGPUs   HeadlineCode = "unused-gpus"
	StillWaiting HeadlineCode = "still-waiting"
	WorkDone     HeadlineCode = "work-done"
)

// Headline is one of the things that matter most in a period.
type Headline struct {
	Code HeadlineCode
	// CoreHours is what is at stake, by which headlines are ranked.
	CoreHours float64
	Cause     CauseHours
	// Party is the group that is short, or else the user with the largest part in it.
	Party Party
	Waits WidthWait
}

const (
	headlines = 3
	// leastAtStake is the share of a period's core-hours below which nothing is a headline.
	leastAtStake = 0.01
	// coresToAGPU prices an unused GPU.
	coresToAGPU = 8
)

func headlinesOf(s *Span) (all []Headline) {
	for _, use := range s.CoreUse {
		all = append(all, Headline{Code: IdleCores, CoreHours: use.Cause.Loss(use.Hours), Cause: use})
	}
	for _, g := range s.Groups {
		if g.OfDue != nil && *g.OfDue < 0.9 && len(s.Groups) > 1 {
			all = append(all, Headline{Code: BelowDue, CoreHours: *g.DueHours * (1 - *g.OfDue), Party: g})
		}
	}
	for width, waits := range s.Waits {
		// A backlog is no news, unless none of it starts.
		if waits.Waiting > 0 && waits.Jobs == 0 && waits.Median >= hour {
			cores := [...]float64{1, wideCores, 16}[width]
			all = append(
				all,
				Headline{Code: StillWaiting, CoreHours: cores * float64(waits.Waiting) * waits.Mean / hour, Waits: waits},
			)
		}
	}
	// Some slack is as it should be, so only what is below a fair efficiency counts.
	unused := func(hours float64, efficiency *float64, fair float64) float64 {
		if efficiency == nil {
			return 0
		}
		return hours * max(fair-*efficiency, 0)
	}
	all = append(all,
		s.ofUsers(LostWork, func(p *Party) float64 { return p.LostCoreHours }),
		s.ofUsers(UnusedCores, func(p *Party) float64 { return unused(p.CoreHours, p.CoreEfficiency, 0.8) }),
		s.ofUsers(UnusedMemory, func(p *Party) float64 { return unused(p.CoreHours, p.MemoryEfficiency, 0.5) }),
		s.ofUsers(UnusedGPUs, func(p *Party) float64 { return unused(coresToAGPU*p.GPUHours, p.GPUEfficiency, 0.5) }),
	)
	all = slices.DeleteFunc(all, func(h Headline) bool { return h.CoreHours <= leastAtStake*s.All.CoreHours })
	slices.SortStableFunc(all, func(a, b Headline) int { return cmp.Compare(b.CoreHours, a.CoreHours) })
	if s.All.CoreHours > 0 {
		all = append(all, Headline{Code: WorkDone, CoreHours: s.All.CoreHours, Party: s.Users[0]})
	}
	return all[:min(len(all), headlines)]
}

// ofUsers adds up what is at stake for each, and names the one with most.
func (s *Span) ofUsers(code HeadlineCode, atStake func(*Party) float64) Headline {
	h := Headline{Code: code}
	for i := range s.Users {
		user := &s.Users[i]
		if h.CoreHours += atStake(user); atStake(user) > atStake(&h.Party) {
			h.Party = *user
		}
	}
	return h
}
