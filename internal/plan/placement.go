package plan

import (
	"cmp"
	"encoding/binary"
	"slices"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/match"
	"condor-balancer/internal/pool/steer"
	"condor-balancer/internal/rank"
)

// placement tells the solver where jobs may go. It evaluates ads only when asked, and once for jobs that are alike.
type placement struct {
	*planner
	vacancies []*pool.Vacancy // by container, as they are now; nil where no job may go
	emptied   []*pool.Vacancy // the same without their movable jobs
	open      []int

	screen            *match.Screen
	sieves            []*match.Sieve // by object, once asked for
	matching, ranking *classes
	kinds             map[string]int
	refusals          map[classAt]string
	candidates        map[int][]int
}

type classAt struct{ class, container int }

// classes classifies the objects that it is asked about, which in a large pool are few.
type classes struct {
	classifier *match.Classifier
	jobs       []*pool.Job
	known      map[int]int
}

func (c *classes) of(object int) int {
	class, known := c.known[object]
	if !known {
		class = c.classifier.ClassOf(c.jobs[object])
		c.known[object] = class
	}
	return class
}

func (p *planner) newPlacement() *placement {
	pl := &placement{
		planner: p, vacancies: make([]*pool.Vacancy, p.problem.Containers), emptied: make([]*pool.Vacancy, p.problem.Containers),
		screen: match.NewScreen(p.State), sieves: make([]*match.Sieve, len(p.jobs)),
		kinds: map[string]int{}, refusals: map[classAt]string{}, candidates: map[int][]int{},
	}
	var slots []*classad.Ad
	for container, root := range p.roots {
		if p.closed(container) == "" {
			pl.vacancies[container] = p.vacancy(container)
			pl.open = append(pl.open, container)
			slots = append(slots, steer.Unguarded.Over(root.Ad))
		}
	}
	pl.matching = &classes{match.NewClassifier(match.Attributes, nil, slots), p.jobs, map[int]int{}}
	pl.ranking = &classes{match.NewClassifier([]string{"Rank"}, []*classad.Expr{p.Ranks.Pre.Expr, p.Ranks.Post.Expr}, slots), p.jobs, map[int]int{}}
	return pl
}

func (p *planner) vacancy(container int) *pool.Vacancy {
	root := p.roots[container]
	v := pool.NewVacancy(root, steer.Unguarded, p.now)
	for _, object := range p.residents[container] {
		if j := p.jobs[object]; j.Slot == nil && (root.Kind == pool.Static || !root.Heard.IsZero() && !j.Started.Before(root.Heard)) {
			v.Reserve(j.Size(p.now))
		}
	}
	return v
}

func (pl *placement) Kind(object int) int {
	key := binary.AppendUvarint(binary.AppendUvarint(nil, uint64(pl.matching.of(object))), uint64(pl.ranking.of(object)))
	for _, rule := range pl.rules {
		key = binary.AppendVarint(key, int64(rule.solver.Groups[object]))
	}
	// Steering names a host, so it cannot move a job between the slots of one.
	if root := pl.roots[pl.problem.Objects[object].Start]; pl.shared[root.Machine] {
		key = append(key, root.Machine...)
	}
	kind, known := pl.kinds[string(key)]
	if !known {
		kind = len(pl.kinds)
		pl.kinds[string(key)] = kind
	}
	return kind
}

// evicted returns the ad with which an object will be matched.
func (p *planner) evicted(object int) *classad.Ad {
	if p.evictedAds[object] == nil {
		p.evictedAds[object] = steer.Unsteered.Over(p.jobs[object].Evicted(p.now))
	}
	return p.evictedAds[object]
}

// Candidates lists the open root slots as the negotiator would prefer them, and the full ones last.
func (pl *placement) Candidates(object int) []int {
	class := pl.ranking.of(object)
	if list, known := pl.candidates[class]; known {
		return list
	}
	if pl.jobs[object].SetAside() {
		return []int{}
	}
	job := pl.evicted(object)
	scores := make([]rank.Score, len(pl.roots))
	for _, container := range pl.open {
		scores[container] = pl.Ranks.Score(pl.roots[container].Ad, job, pl.now)
	}
	hasCores := func(container int) pool.Cores { return min(pl.vacancies[container].Free().Cpus, 1) }
	list := append([]int{}, pl.open...)
	slices.SortStableFunc(list, func(a, b int) int { return cmp.Or(cmp.Compare(hasCores(b), hasCores(a)), scores[a].Compare(scores[b])) })
	pl.candidates[class] = list
	return list
}

// Allows leaves room to the solver's capacities, and so asks as if every movable job there had gone.
func (pl *placement) Allows(object, container int) bool {
	return !pl.RulesOut(object, container) && pl.refusal(object, container) == ""
}

// RulesOut is quick because places that few jobs want stay at the head of the candidates, and are asked about again and again.
func (pl *placement) RulesOut(object, container int) bool {
	if pl.sieves[object] == nil {
		pl.sieves[object] = pl.screen.For(pl.jobs[object].Ad)
	}
	return pl.vacancies[container] == nil || pl.sieves[object].Stops(container)
}

func (pl *placement) refusal(object, container int) string {
	if container == pl.nowhere() {
		return "unknown"
	}
	if pl.vacancies[container] == nil {
		return pl.closed(container)
	}
	if start := pl.problem.Objects[object].Start; container != start && pl.roots[container].Machine == pl.roots[start].Machine {
		return "on the same host"
	}
	for i, rule := range pl.rules {
		if pair, _ := rule.at(object, container); pl.doubts[i].bars(pair) {
			return "in a count of rule " + rule.Name + " that is unknown"
		}
	}
	at := classAt{pl.matching.of(object), container}
	why, known := pl.refusals[at]
	if !known {
		why = pl.empty(container).Refusal(pl.evicted(object))
		pl.refusals[at] = why
	}
	return why
}

func (pl *placement) empty(container int) *pool.Vacancy {
	if pl.emptied[container] == nil {
		v := *pl.vacancies[container]
		freed := pool.Resources{}
		for _, object := range pl.residents[container] {
			if pl.spared[object] == "" {
				freed = freed.Plus(pl.jobs[object].Size(pl.now))
			}
		}
		if freed.Cpus > 0 {
			v.Release(freed)
		}
		pl.emptied[container] = &v
	}
	return pl.emptied[container]
}
