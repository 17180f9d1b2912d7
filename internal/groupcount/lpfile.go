package groupcount

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// linear is a sum of variables and a constant.
type linear struct {
	names    []string
	factors  []float64
	constant float64
}

func (e linear) with(factor float64, name string) linear {
	e.names = append(slices.Clip(e.names), name)
	e.factors = append(slices.Clip(e.factors), factor)
	return e
}

func (e *linear) add(factor float64, name string) {
	if factor != 0 {
		e.names = append(e.names, name)
		e.factors = append(e.factors, factor)
	}
}

// String leaves out the constant. The variable "zero" keeps a sum from being empty, which the format forbids.
func (e linear) String() string {
	if len(e.names) == 0 {
		return " zero"
	}
	var text strings.Builder
	for i, name := range e.names {
		if i%8 == 7 {
			text.WriteString("\n ")
		}
		fmt.Fprintf(&text, " %+.17g %s", e.factors[i], name)
	}
	return text.String()
}

// lpFile gathers the sections of a file in CPLEX's LP format.
type lpFile struct {
	rows, bounds, integers strings.Builder
	violation, goal, cost  linear
	rowCount               int
}

func (f *lpFile) row(e linear, relation string, value float64) {
	f.rowCount++
	fmt.Fprintf(&f.rows, " r%d:%s %s %.17g\n", f.rowCount, e, relation, value-e.constant)
}

func (f *lpFile) variable(name string, most float64, integer bool) string {
	if !math.IsInf(most, 1) {
		fmt.Fprintf(&f.bounds, " 0 <= %s <= %.17g\n", name, most)
	}
	if integer {
		fmt.Fprintf(&f.integers, " %s\n", name)
	}
	return name
}
