package draft

import (
	"cmp"
	"encoding/binary"
	"slices"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/negotiator/match"
	"condor-balancer/internal/plan/index"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/reason"
	"condor-balancer/internal/pool/steer"
	"condor-balancer/internal/rank"
)

// Destinations tells the solver where jobs may go. It evaluates ads only when asked, and once for jobs that are alike.
type Destinations struct {
	ix        *index.Index
	mayMove   func(object int) bool
	open      []int            // the containers that jobs may go to
	vacancies []*match.Vacancy // by container, as they are now; nil where it is not open
	screen    *match.Screen

	// The rest remembers answers.
	emptied           []*match.Vacancy   // by container, without its movable jobs
	evicted           []*classad.Ad      // by object
	filters           []*match.JobFilter // by object
	matching, ranking classes
	kinds             map[string]int
	refusals          map[classAt]reason.Reason
	candidates        map[int][]int // by ranking class
}

type classAt struct{ class, container int }

// classes classifies the objects that it is asked about, which in a large pool are few.
type classes struct {
	classifier *match.Classifier
	jobs       []*pool.Job
	known      map[int]int
}

func (c classes) of(object int) int {
	class, known := c.known[object]
	if !known {
		class = c.classifier.ClassOf(c.jobs[object])
		c.known[object] = class
	}
	return class
}

func newDestinations(ix *index.Index, mayMove func(object int) bool, isOpen func(container int) bool) *Destinations {
	d := &Destinations{
		ix:         ix,
		mayMove:    mayMove,
		vacancies:  make([]*match.Vacancy, len(ix.Roots)+1),
		screen:     match.NewScreen(ix.State),
		emptied:    make([]*match.Vacancy, len(ix.Roots)+1),
		evicted:    make([]*classad.Ad, len(ix.Jobs)),
		filters:    make([]*match.JobFilter, len(ix.Jobs)),
		kinds:      map[string]int{},
		refusals:   map[classAt]reason.Reason{},
		candidates: map[int][]int{},
	}
	var slots []*classad.Ad
	for container, root := range ix.Roots {
		if isOpen(container) {
			d.vacancies[container] = vacancyOf(ix, container)
			d.open = append(d.open, container)
			slots = append(slots, steer.Unguarded.Over(root.Ad))
		}
	}
	ranks := []*classad.Expr{ix.Ranks.Pre.Expr, ix.Ranks.Post.Expr}
	d.matching = classes{match.NewClassifier(match.Attributes, nil, slots), ix.Jobs, map[int]int{}}
	d.ranking = classes{match.NewClassifier([]string{"Rank"}, ranks, slots), ix.Jobs, map[int]int{}}
	return d
}

// vacancyOf also takes away the room of the jobs that the slot's ad is too old to show, or that are on their way.
func vacancyOf(ix *index.Index, container int) *match.Vacancy {
	root := ix.Roots[container]
	v := match.NewVacancy(root, steer.Unguarded, ix.Now)
	v.Nodes = ix.Site.Startd
	for _, object := range ix.Residents[container] {
		j := ix.Jobs[object]
		if j.Root != root {
			v.Reserve(j.Request(ix.Now).Rounded())
		}
		if j.Root != root || j.Slot != nil {
			continue
		}
		startedSinceAd := !root.Heard.IsZero() && !j.Started.Before(root.Heard)
		if root.Kind == pool.Static || startedSinceAd {
			v.Reserve(j.Size(ix.Now))
		}
	}
	return v
}

// Kind is equal for objects that get the same answers.
func (d *Destinations) Kind(object int) int {
	key := binary.AppendUvarint(nil, uint64(d.matching.of(object)))
	key = binary.AppendUvarint(key, uint64(d.ranking.of(object)))
	for _, rule := range d.ix.Rules {
		key = binary.AppendVarint(key, int64(rule.Solver.Groups[object]))
	}
	// Steering names a host, so it cannot move a job between the slots of one.
	if root := d.ix.Roots[d.ix.Home(object)]; d.ix.SharesHost(root) {
		key = append(key, root.Machine...)
	}
	kind, known := d.kinds[string(key)]
	if !known {
		kind = len(d.kinds)
		d.kinds[string(key)] = kind
	}
	return kind
}

// adOf returns the ad with which an object will be matched.
func (d *Destinations) adOf(object int) *classad.Ad {
	if d.evicted[object] == nil {
		d.evicted[object] = steer.Unsteered.Over(d.ix.Jobs[object].Evicted(d.ix.Now))
	}
	return d.evicted[object]
}

// Candidates lists the open containers as the negotiator would prefer them, and the full ones last.
func (d *Destinations) Candidates(object int) []int {
	if d.ix.Jobs[object].SetAside() {
		return []int{} // nil would mean all
	}
	if pinned := d.filterOf(object).Pinned; pinned != nil {
		isClosed := func(container int) bool { return d.vacancies[container] == nil }
		return d.byPreference(object, slices.DeleteFunc(slices.Clone(pinned), isClosed))
	}
	class := d.ranking.of(object)
	if d.candidates[class] == nil {
		d.candidates[class] = d.byPreference(object, d.open)
	}
	return d.candidates[class]
}

func (d *Destinations) byPreference(object int, containers []int) []int {
	type candidate struct {
		container int
		hasCores  pool.Cores
		score     rank.Score
	}
	job := d.adOf(object)
	candidates := make([]candidate, len(containers))
	for i, container := range containers {
		score := d.ix.Ranks.Score(d.ix.Roots[container].Ad, job, d.ix.Now)
		candidates[i] = candidate{container, min(d.vacancies[container].Free().Cpus, 1), score}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(b.hasCores, a.hasCores), a.score.Compare(b.score))
	})
	list := make([]int, len(candidates))
	for i := range candidates {
		list[i] = candidates[i].container
	}
	return list
}

func (d *Destinations) filterOf(object int) *match.JobFilter {
	if d.filters[object] == nil {
		d.filters[object] = d.screen.For(d.adOf(object))
	}
	return d.filters[object]
}

// Allows leaves room to the solver's capacities, and so asks as if every movable job there had gone.
func (d *Destinations) Allows(object, container int) bool {
	return !d.RulesOut(object, container) && !d.refusal(object, container).Applies()
}

// RulesOut is a quick first test.
// Slots that few jobs want stay at the head of the candidates, and are asked about often.
func (d *Destinations) RulesOut(object, container int) bool {
	return d.vacancies[container] == nil || d.filterOf(object).Stops(container)
}

func (d *Destinations) refusal(object, container int) reason.Reason {
	ix := d.ix
	if d.vacancies[container] == nil {
		return ix.WhyClosed(container)
	}
	if home := ix.Home(object); container != home && ix.Roots[container].Machine == ix.Roots[home].Machine {
		return reason.Of(reason.SameHost)
	}
	if why := ix.UnknownCount(object, container); why.Applies() {
		return why
	}
	if ix.Outranked(d.adOf(object), ix.Roots[container]) {
		return reason.Of(reason.Outranked)
	}
	at := classAt{d.matching.of(object), container}
	why, known := d.refusals[at]
	if !known {
		why = d.withoutMovableJobs(container).Refusal(d.adOf(object))
		d.refusals[at] = why
	}
	return why
}

func (d *Destinations) withoutMovableJobs(container int) *match.Vacancy {
	if d.emptied[container] != nil {
		return d.emptied[container]
	}
	var movable []*pool.Job
	for _, object := range d.ix.Residents[container] {
		if d.mayMove(object) {
			movable = append(movable, d.ix.Jobs[object])
		}
	}
	v := *d.vacancies[container]
	if len(movable) > 0 {
		v.Release(movable...)
	}
	d.emptied[container] = &v
	return &v
}
