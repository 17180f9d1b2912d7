package index

import (
	"condor-balancer/internal/classad"
	"condor-balancer/internal/groupcount"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool"
)

// Labels numbers the values of an expression in the order in which they appear.
type Labels struct {
	Names   []string
	values  []classad.Value
	numbers map[string]int

	// Neighbours often share a value, which saves a lookup.
	last       classad.Value
	lastNumber int
}

func newLabels() *Labels { return &Labels{numbers: map[string]int{}} }

// Number returns the number of a name, if it has appeared.
func (l *Labels) Number(name string) (number int, known bool) {
	number, known = l.numbers[name]
	return number, known
}

// add returns groupcount.None for a value that names nothing.
func (l *Labels) add(v classad.Value) int {
	name, ok := pool.Label(v)
	if !ok {
		return groupcount.None
	}
	if v == l.last {
		return l.lastNumber
	}
	number, known := l.numbers[name]
	if !known {
		number = len(l.Names)
		l.numbers[name] = number
		l.Names = append(l.Names, name)
		l.values = append(l.values, v)
	}
	l.last = v
	l.lastNumber = number
	return number
}

// meant returns the numbers of the labels that a name in a list means.
func (l *Labels) meant(naming policy.Naming, name string) (numbers []int) {
	for number := 0; name != "" && number < len(l.Names); number++ {
		if naming.Means(name, l.Names[number]) {
			numbers = append(numbers, number)
		}
	}
	return numbers
}
