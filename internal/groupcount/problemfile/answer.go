package problemfile

import (
	"slices"

	"condor-balancer/internal/groupcount"
)

// Answer is the JSON that "solve" prints.
type Answer struct {
	Assignment map[string][]string `json:"assignment"`
	Moves      []Move              `json:"moves"`
	Violation  float64             `json:"violation"`
	Goal       float64             `json:"goal"`
	Cost       float64             `json:"cost"`
	LowerBound float64             `json:"lowerBound"`
	Optimal    bool                `json:"optimal"`
}

// Move is an object whose container changed.
type Move struct {
	Object string `json:"object"`
	From   string `json:"from"`
	To     string `json:"to"`
}

// Answer puts the names back on a result.
func (n *Named) Answer(r groupcount.Result) Answer {
	a := Answer{
		Assignment: make(map[string][]string, len(n.Containers)), Moves: make([]Move, len(r.Moves)),
		Violation: r.Violation, Goal: r.Goal, Cost: r.Cost, LowerBound: r.LowerBound, Optimal: r.Optimal,
	}
	contents := slices.Repeat([][]string{{}}, len(n.Containers))
	for object, container := range r.Assignment {
		contents[container] = append(contents[container], n.Objects[object])
	}
	for container, name := range n.Containers {
		a.Assignment[name] = contents[container]
	}
	for i, m := range r.Moves {
		a.Moves[i] = Move{n.Objects[m.Object], n.Containers[m.From], n.Containers[m.To]}
	}
	return a
}
