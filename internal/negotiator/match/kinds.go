package match

import (
	"slices"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool"
)

// nodeKinds groups the root slots that agree on some attributes.
type nodeKinds struct {
	of    []int32 // by the index of a root slot
	kinds []nodeKind
	// If there is one attribute, byText has the slots at which that is a string, by its lower case.
	byText map[string][]int
	// computed lists the slots at which an attribute is a formula, or changes as jobs come and go.
	computed []int
}

type nodeKind struct {
	first    int // the index of a root slot
	computed bool
}

func newNodeKinds(roots []*pool.Slot, names []classad.Name) *nodeKinds {
	k := &nodeKinds{of: make([]int32, len(roots)), byText: map[string][]int{}}
	numbers := map[string]int32{}
	var key []byte
	for i, root := range roots {
		key = key[:0]
		computed := slices.ContainsFunc(names, func(name classad.Name) bool { return changes(root, name) })
		var value classad.Value
		for _, name := range names {
			value = classad.Value{}
			if e := root.Ad.Lookup(name); e != nil {
				constant, isConstant := e.Constant()
				value = constant
				computed = computed || !isConstant
			}
			key = appendValue(key, value)
		}
		if computed {
			key = append(key[:0], "computed"...)
			k.computed = append(k.computed, i)
		} else if text, isText := value.Text(); isText && len(names) == 1 {
			k.byText[classad.Fold(text)] = append(k.byText[classad.Fold(text)], i)
		}
		number, known := numbers[string(key)]
		if !known {
			number = int32(len(k.kinds))
			numbers[string(key)] = number
			k.kinds = append(k.kinds, nodeKind{i, computed})
		}
		k.of[i] = number
	}
	return k
}

// verdicts remembers a yes or no for each of many numbers, in pages, since most are never asked about.
type verdicts []*[256]verdict

type verdict uint8

const (
	notAsked verdict = iota
	passes
	stopped
)

func (v *verdicts) get(number int, judge func() bool) bool {
	page := number >> 8
	for len(*v) <= page {
		*v = append(*v, nil)
	}
	if (*v)[page] == nil {
		(*v)[page] = new([256]verdict)
	}
	cell := &(*v)[page][number&255]
	if *cell == notAsked {
		*cell = stopped
		if judge() {
			*cell = passes
		}
	}
	return *cell == passes
}
