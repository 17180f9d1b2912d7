package problemfile

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"condor-balancer/internal/groupcount"
)

// largestNumber keeps sums and squares finite.
const largestNumber = 1e100

// Named is a problem with the names of its containers and objects.
type Named struct {
	Problem    *groupcount.Problem
	Containers []string
	Objects    []string
}

// names numbers the things of one kind.
type names struct {
	kind    string
	numbers map[string]int
}

func newNames(kind string, size int) names { return names{kind, make(map[string]int, size)} }

func (n names) add(name string) int {
	number, known := n.numbers[name]
	if !known {
		number = len(n.numbers)
		n.numbers[name] = number
	}
	return number
}

// labelling puts containers into items, or objects into groups.
type labelling struct {
	names
	of []int
}

// indexer keeps its first fault and goes on, so that its methods need not return errors.
type indexer struct {
	*Document
	named               Named
	containers, objects names
	scopes, partitions  map[string]labelling
	dimensions          map[string][]float64
	fault               *fault
}

func (x *indexer) fail(cause string, path ...string) {
	if x.fault == nil {
		x.fault = &fault{cause, path}
	}
}

func (x *indexer) number(value float64, path ...string) float64 {
	if !(value >= 0 && value <= largestNumber) {
		x.fail(fmt.Sprintf("%s is %g; it must be from 0 to %g", strings.Join(path, "."), value, largestNumber), path...)
	}
	return value
}

func (x *indexer) find(n names, name string, path ...string) (int, bool) {
	number, known := n.numbers[name]
	if !known {
		x.fail(fmt.Sprintf("%s names the unknown %s %q", strings.Join(path, "."), n.kind, name), append(path, name)...)
	}
	return number, known
}

// each visits the entries of a map by the numbers of their keys, in order.
func each[V any](x *indexer, n names, ordered []string, entries map[string]V, path []string, visit func(int, V)) {
	found := 0
	for number := 0; number < len(ordered) && found < len(entries); number++ {
		if value, ok := entries[ordered[number]]; ok {
			visit(number, value)
			found++
		}
	}
	if found < len(entries) {
		for _, name := range sorted(entries) {
			x.find(n, name, path...)
		}
	}
}

func sorted[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

// Index checks a document and numbers what it names.
func (d *Document) Index() (*Named, error) {
	x := &indexer{
		Document:   d,
		scopes:     map[string]labelling{},
		partitions: map[string]labelling{},
		dimensions: map[string][]float64{},
	}
	if d.Assignment == nil {
		x.fail(`the key "assignment" is required`)
	}
	x.assignment()
	if x.fault != nil {
		return nil, x.fault
	}
	x.labels()
	x.movement()
	p := x.named.Problem
	for _, c := range d.Capacities {
		p.Capacities = append(p.Capacities, x.capacity(c))
	}
	for _, r := range d.Constraints {
		p.Rules = append(p.Rules, x.rule(r, "constraints"))
	}
	for _, r := range d.Goals {
		p.Rules = append(p.Rules, x.rule(r, "goals"))
	}
	if x.fault != nil {
		return nil, x.fault
	}
	return &x.named, nil
}

func (x *indexer) assignment() {
	count := 0
	for _, objects := range x.Assignment {
		count += len(objects)
	}
	p := &groupcount.Problem{Containers: len(x.Assignment), Objects: make([]groupcount.Object, 0, count)}
	x.named = Named{Problem: p, Containers: sorted(x.Assignment), Objects: make([]string, 0, count)}
	x.containers = newNames("container", p.Containers)
	x.objects = newNames("object", count)
	for container, name := range x.named.Containers {
		x.containers.add(name)
		for _, object := range x.Assignment[name] {
			if first := x.objects.add(object); first < len(p.Objects) {
				x.fail(
					fmt.Sprintf(
						"the object %q is placed twice, in %q and in %q",
						object,
						x.named.Containers[p.Objects[first].Start],
						name,
					),
					"assignment",
					object,
					object,
				)
				return
			}
			p.Objects = append(p.Objects, groupcount.Object{Start: container, Cost: 1})
			x.named.Objects = append(x.named.Objects, object)
		}
	}
}

func (x *indexer) label(kind string, n names, ordered []string, entries map[string]string, path ...string) labelling {
	l := labelling{newNames(kind, 0), slices.Repeat([]int{groupcount.None}, len(ordered))}
	each(x, n, ordered, entries, path, func(number int, label string) { l.of[number] = l.add(label) })
	return l
}

func (x *indexer) labels() {
	for _, name := range sorted(x.Scopes) {
		x.scopes[name] = x.label("item", x.containers, x.named.Containers, x.Scopes[name], "scopes", name)
	}
	if _, clash := x.scopes[x.ContainerName]; clash {
		x.fail(fmt.Sprintf("the scope %q is also the containerName", x.ContainerName), "scopes", x.ContainerName)
	} else if x.ContainerName != "" {
		own := labelling{names{"item", x.containers.numbers}, make([]int, len(x.named.Containers))}
		for container := range own.of {
			own.of[container] = container
		}
		x.scopes[x.ContainerName] = own
	}
	for _, name := range sorted(x.Partitions) {
		x.partitions[name] = x.label("group", x.objects, x.named.Objects, x.Partitions[name], "partitions", name)
	}
	for _, name := range sorted(x.Dimensions) {
		amounts := make([]float64, len(x.named.Objects))
		x.objectNumbers(x.Dimensions[name], func(object int, n float64) { amounts[object] = n }, "dimensions", name)
		x.dimensions[name] = amounts
	}
}

func (x *indexer) objectNumbers(entries map[string]float64, set func(int, float64), path ...string) {
	each(x, x.objects, x.named.Objects, entries, path, func(object int, n float64) {
		set(object, n)
		if !(n >= 0 && n <= largestNumber) {
			x.number(n, append(path, x.named.Objects[object])...)
		}
	})
}

func (x *indexer) movement() {
	p := x.named.Problem
	x.objectNumbers(x.MoveCost, func(object int, cost float64) { p.Objects[object].Cost = cost }, "moveCost")
	for _, name := range x.Pinned {
		if object, ok := x.find(x.objects, name, "pinned"); ok {
			p.Objects[object].Pinned = true
		}
	}
	if len(x.Eligible) == 0 {
		return
	}
	e := &eligibility{kinds: make([]int, len(p.Objects)), lists: [][]int{nil}}
	kinds := map[string]int{}
	each(x, x.objects, x.named.Objects, x.Eligible, []string{"eligible"}, func(object int, containers []string) {
		list := []int{}
		for _, name := range containers {
			container, _ := x.find(x.containers, name, "eligible", x.named.Objects[object])
			list = append(list, container)
		}
		slices.Sort(list)
		list = slices.Compact(list)
		key := fmt.Sprint(list)
		if kinds[key] == 0 {
			kinds[key] = len(e.lists)
			e.lists = append(e.lists, list)
		}
		e.kinds[object] = kinds[key]
		p.Objects[object].Pinned = p.Objects[object].Pinned || len(list) == 0 ||
			slices.Equal(list, []int{p.Objects[object].Start})
	})
	p.Placement = e
}

// eligibility holds a sorted list of containers for each kind of object. Kind 0 may go anywhere.
type eligibility struct {
	kinds []int // by object
	lists [][]int
}

func (e *eligibility) Candidates(object int) []int { return e.lists[e.kinds[object]] }

func (e *eligibility) Kind(object int) int { return e.kinds[object] }

func (e *eligibility) Allows(object, container int) bool {
	list := e.Candidates(object)
	_, listed := slices.BinarySearch(list, container)
	return listed || list == nil
}
