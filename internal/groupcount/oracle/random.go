package oracle

import (
	"math/rand/v2"
	"slices"

	gc "condor-balancer/internal/groupcount"
)

type generator struct{ *rand.Rand }

func (g generator) chance(oneIn int) bool { return g.IntN(oneIn) == 0 }

func (g generator) pick(choices ...float64) float64 { return choices[g.IntN(len(choices))] }

// labels gives each of n things one of count labels, or now and then none.
func (g generator) labels(n, count int) []int {
	labels := make([]int, n)
	for i := range labels {
		labels[i] = g.IntN(count)
		if g.chance(10) {
			labels[i] = gc.None
		}
	}
	return labels
}

func (g generator) amounts(objects int) []float64 {
	if g.chance(2) {
		return nil
	}
	amounts := make([]float64, objects)
	for i := range amounts {
		amounts[i] = g.pick(0, 0.1, 0.5, 1, 1, 1, 2, 2, 3)
	}
	return amounts
}

// Random returns a problem of the given size that mixes every parameter.
func Random(seed uint64, containers, objects int) *gc.Problem {
	g := generator{rand.New(rand.NewPCG(seed, 1))}
	p := &gc.Problem{Containers: containers}
	var kinds everyOther
	priced := g.chance(2)
	restricted := g.chance(3)
	for range objects {
		o := gc.Object{Start: g.IntN(1 + g.IntN(containers)), Cost: 1, Pinned: g.chance(10)}
		if priced {
			o.Cost = g.pick(0, 0.5, 1, 2, 3, 7)
		}
		if restricted {
			kinds = append(kinds, g.IntN(3))
		}
		p.Objects = append(p.Objects, o)
	}
	if restricted {
		p.Placement = kinds
	}
	for range g.IntN(3) {
		p.Capacities = append(p.Capacities, g.capacity(p))
	}
	plain := g.chance(3) // the kind of problem that the lower bound can prove
	for range 1 + g.IntN(3) {
		r := g.rule(p)
		if plain {
			r.Bound = gc.Max
			r.Goal = false
			r.Limit.Base = min(r.Limit.Base, gc.GroupSize)
		}
		if len(p.Rules) > 0 && g.chance(2) {
			r.Groups = p.Rules[0].Groups
			r.GroupCount = p.Rules[0].GroupCount
		}
		p.Rules = append(p.Rules, r)
	}
	return p
}

// everyOther keeps objects of kind 1 in odd containers and those of kind 2 in even ones.
type everyOther []int

func (everyOther) Candidates(int) []int { return nil }

func (e everyOther) Kind(object int) int { return e[object] }

func (e everyOther) Allows(object, container int) bool {
	return e[object] == 0 || e[object]%2 == container%2
}

func (g generator) capacity(p *gc.Problem) gc.Capacity {
	c := gc.Capacity{Amounts: g.amounts(len(p.Objects))}
	if g.chance(4) {
		c.Bound = gc.Bound(g.IntN(4))
	} else if g.chance(4) {
		c.StartAmounts = g.amounts(len(p.Objects))
	}
	share := float64(len(p.Objects) / p.Containers)
	for range p.Containers {
		c.Limits = append(c.Limits, share+g.pick(0, 1, 1, 2, 2.5, gc.NoLimit))
	}
	return c
}

func (g generator) rule(p *gc.Problem) gc.Rule {
	r := gc.Rule{
		ItemCount:  1 + g.IntN(p.Containers),
		GroupCount: 1 + g.IntN(3),
		Amounts:    g.amounts(len(p.Objects)),
		Bound: gc.Bound(
			g.IntN(4),
		),
		ZeroAllowed: g.chance(3),
		Goal:        g.chance(3),
		Squares:     g.chance(2),
		Weight:      g.pick(0, 0.5, 1, 1, 3),
	}
	r.Items = g.labels(p.Containers, r.ItemCount)
	r.Groups = g.labels(len(p.Objects), r.GroupCount)
	if g.chance(2) {
		r.Items = slices.Clone(g.Perm(p.Containers))
		r.ItemCount = p.Containers
	}
	if g.chance(2) {
		r.Definition = gc.Definition(g.IntN(4))
	}
	number := func() float64 { return g.pick(0, 1, 1, 1.5, 2, 2, 3) }
	if g.chance(2) {
		r.Limit.Base = gc.Base(1 + g.IntN(2))
		number = func() float64 { return g.pick(0, 0.25, 0.3, 0.5, 0.7, 1) }
	}
	r.Limit.Global = number()
	if g.chance(3) {
		r.Limit.ByItem = map[int]float64{0: number()}
		r.Limit.ByGroup = map[int]float64{0: number()}
		r.Limit.ByPair = map[gc.Pair]float64{{Item: g.IntN(2), Group: g.IntN(2)}: number()}
	}
	return r
}
