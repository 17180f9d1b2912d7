package advise

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool"
)

// An owner piles up where they have this many jobs, this share of the cores, and twice what an even spread would give.
const (
	fewestInAPile = 4
	pileShare     = 0.75
)

// Pile is one owner's jobs on one host or rack.
type Pile struct {
	Owner, Place string
	Scope        Scope
	// Jobs are those there, of the owner's Running ones, of which an even spread would give it Even.
	Jobs, Running, Even int
	// Cores are theirs, of the Size of the place.
	Cores, Size pool.Cores
}

// Scope is a kind of place.
type Scope string

// The kinds.
const (
	Host Scope = "host"
	Rack Scope = "rack"
)

var attributeOf = map[Scope]string{Host: "Machine", Rack: "Rack"}

func (e *examination) groupPilesUp() (f Finding) {
	for _, s := range []Scope{Host, Rack} {
		limits := map[string]int{}
		for _, p := range e.pilesIn(s) {
			limits[p.Owner] = max(min(cmp.Or(limits[p.Owner], p.Jobs), p.Jobs/2), p.Even)
			// If the worst place fails, a day's work there is half done, on average.
			f.CoreHours = max(f.CoreHours, inADay(p.Cores)/2)
			f.Piles = append(f.Piles, p)
			f.Code = GroupPilesUp
		}
		f.Config += e.ruleAgainst(s, limits)
	}
	return f
}

func (e *examination) pilesIn(s Scope) (found []Pile) {
	size := map[string]pool.Cores{}
	piles := map[[2]string]*Pile{}
	jobsOf := map[string]int{}
	var order []*Pile
	for _, root := range e.Roots {
		place, named := pool.Label(classad.Context{My: root.Ad, Now: e.Now}.Attr(classad.NameOf(attributeOf[s])))
		if !named || root.Offline || root.Backfill || root.Kind == pool.Dynamic {
			continue
		}
		size[place] += root.Total().Cpus
		for _, object := range e.Residents[root.Index] {
			j := e.Jobs[object]
			key := [2]string{j.Owner, place}
			if piles[key] == nil {
				piles[key] = &Pile{Owner: j.Owner, Place: place, Scope: s}
				order = append(order, piles[key])
			}
			piles[key].Jobs++
			piles[key].Cores += j.Size(e.Now).Cpus
			jobsOf[j.Owner]++
		}
	}
	for _, p := range order {
		p.Running = jobsOf[p.Owner]
		p.Even = int(math.Ceil(float64(p.Running) / float64(len(size))))
		p.Size = size[p.Place]
		if p.Owner != "" && p.Jobs >= fewestInAPile && p.Cores >= pileShare*p.Size && p.Jobs >= 2*p.Even {
			found = append(found, *p)
		}
	}
	return found
}

// plainName is an owner's name that means nothing else in a config file.
var plainName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.@-]*$`)

// ruleAgainst limits only the owners who pile up.
func (e *examination) ruleAgainst(s Scope, limits map[string]int) string {
	name := "spread_" + string(s) + "s"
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
		knob + "SCOPE = " + attributeOf[s] + "\n" +
		knob + "PARTITION = Owner\n" +
		knob + "LIMIT = 1000000\n" +
		knob + "GROUP_LIMITS = " + strings.Join(entries, ", ") + "\n"
}
