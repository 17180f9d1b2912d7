package advise

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/view/words"
)

// An owner piles up where they have this many jobs, this share of the cores, and twice what an even spread would give.
const (
	fewestInAPile = 4
	pileShare     = 0.75
)

// pile is one owner's jobs on one host or rack.
type pile struct {
	owner, place string
	jobs         int
	cores        pool.Cores
}

type scope struct{ noun, attribute string }

func (e *examination) groupPilesUp() (f Finding) {
	owners := map[string]bool{}
	var worst pool.Cores
	for _, s := range []scope{{"host", "Machine"}, {"rack", "Rack"}} {
		evidence, limits, cores := e.pilesIn(s)
		f.Evidence = append(f.Evidence, evidence...)
		worst = max(worst, cores)
		for owner := range limits {
			owners[owner] = true
		}
		f.Config += e.ruleAgainst(s, limits)
	}
	if len(owners) == 0 {
		return Finding{}
	}
	f.Code = GroupPilesUp
	f.Summary = "The jobs of " + words.Some(
		slices.Sorted(maps.Keys(owners)),
	) + " fill whole hosts or racks, and few run elsewhere"
	f.CoreHours = inADay(worst) / 2
	f.Cost = "at stake if the worst one fails: a day's work there is half done, on average"
	f.Remedy = "That matters if such jobs compete for a disk or a network link, or must not all fail at once."
	return f
}

// pilesIn returns a sentence for each pile, a limit for each of their owners, and the cores of the largest.
func (e *examination) pilesIn(s scope) (evidence []string, limits map[string]int, largest pool.Cores) {
	size := map[string]pool.Cores{}
	piles := map[[2]string]*pile{}
	jobsOf := map[string]int{}
	var order []*pile
	for _, root := range e.Roots {
		place, named := pool.Label(classad.Context{My: root.Ad, Now: e.Now}.Attr(classad.NameOf(s.attribute)))
		if !named || root.Offline || root.Backfill || root.Kind == pool.Dynamic {
			continue
		}
		size[place] += root.Total().Cpus
		for _, object := range e.Residents[root.Index] {
			j := e.Jobs[object]
			key := [2]string{j.Owner, place}
			if piles[key] == nil {
				piles[key] = &pile{owner: j.Owner, place: place}
				order = append(order, piles[key])
			}
			piles[key].jobs++
			piles[key].cores += j.Size(e.Now).Cpus
			jobsOf[j.Owner]++
		}
	}
	limits = map[string]int{}
	for _, p := range order {
		even := int(math.Ceil(float64(jobsOf[p.owner]) / float64(len(size))))
		if p.owner == "" || p.jobs < fewestInAPile || p.cores < pileShare*size[p.place] || p.jobs < 2*even {
			continue
		}
		limits[p.owner] = max(min(cmp.Or(limits[p.owner], p.jobs), p.jobs/2), even)
		largest = max(largest, p.cores)
		evidence = append(
			evidence,
			fmt.Sprintf("%s runs %d of their %d jobs on %s %s, on %g of its %g cores; an even spread gives %d",
				p.owner, p.jobs, jobsOf[p.owner], s.noun, p.place, p.cores, size[p.place], even),
		)
	}
	return evidence, limits, largest
}

// plainName is an owner's name that means nothing else in a config file.
var plainName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.@-]*$`)

// ruleAgainst limits only the owners who pile up.
func (e *examination) ruleAgainst(s scope, limits map[string]int) string {
	name := "spread_" + s.noun + "s"
	var entries []string
	for _, owner := range slices.Sorted(maps.Keys(limits)) {
		if plainName.MatchString(owner) {
			entries = append(entries, fmt.Sprint(owner, "=", limits[owner]))
		}
	}
	hasOne := slices.ContainsFunc(e.Policy.Rules, func(r policy.Rule) bool { return strings.EqualFold(r.Name, name) })
	if len(entries) == 0 || hasOne {
		return ""
	}
	knob := "BALANCER_RULE_" + name + "_"
	return "BALANCER_RULES = $(BALANCER_RULES) " + name + "\n" +
		knob + "SCOPE = " + s.attribute + "\n" +
		knob + "PARTITION = Owner\n" +
		knob + "LIMIT = 1000000\n" +
		knob + "GROUP_LIMITS = " + strings.Join(entries, ", ") + "\n"
}

func (e *examination) blackHoles() (f Finding) {
	var names []string
	var cores pool.Cores
	for _, hole := range e.State.BlackHoles() {
		name := hole.Host
		if node, err := e.State.FindNode(hole.Host); err == nil {
			name = node.Name
			for _, slot := range node.Slots {
				cores += e.queue.Size(slot).Cpus
			}
		}
		names = append(names, name)
		f.Evidence = append(f.Evidence, fmt.Sprintf(
			"%s: %d jobs in a row of %s failed there, each within %s, the last at %s; %d of theirs succeeded on other nodes",
			name,
			hole.Failures,
			words.Some(hole.Owners),
			words.Span(max(hole.Longest, time.Second)),
			words.Moment(hole.Last),
			hole.Elsewhere,
		))
	}
	if len(names) == 0 {
		return Finding{}
	}
	f.Code = BlackHole
	f.Summary = "Jobs fail fast on " + words.Some(names) + ", and succeed elsewhere"
	// It is always free, so it can take and fail the work of the whole pool.
	f.CoreHours = inADay(max(cores, e.queue.Total.Cpus))
	f.Cost = "of work that it can swallow, since it is always free for the next job"
	f.Config, _ = e.unlessSet(e.Policy.BlackHoles.Fence, "BALANCER_FENCE_BLACK_HOLES = true\n")
	f.Remedy = "Read the StarterLog there: a full disk or a missing mount is the usual cause."
	return f
}
