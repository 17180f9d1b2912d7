// Package match says whether a job can start on a slot, and if not, what is in the way. It answers for many jobs and
// slots quickly, by asking once for jobs that are alike.
package match

import (
	"encoding/binary"
	"math"
	"slices"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/steer"
)

// Attributes are where a match starts from.
var Attributes = []string{
	"Requirements",
	"RequestCpus",
	"RequestMemory",
	"RequestDisk",
	"RequestGPUs",
	"RequireGPUs",
	"MachineResources",
	"AvailableGPUs",
	"DedicatedScheduler",
	"ConsumptionCpus",
	"ConsumptionMemory",
}

// Classifier gives one number to jobs that agree on every attribute that some expressions can reach, apart from our
// steering and admission. Each job's own expressions are followed for it alone, so an odd job costs the others nothing.
type Classifier struct {
	slots     []*classad.Ad
	slotNames map[classad.Name]bool
	viaSlots  map[classad.Name]*pool.Needs
	start     *reach
	formulas  map[*classad.Expr]int
	texts     map[string]int
	classes   map[string]int
	key       []byte
}

// reach is the attributes that are known to matter, in the order in which they were found.
type reach struct {
	names []classad.Name
	open  bool // any attribute could matter

	after map[int]*reach    // by the number of a job's formula
	wider map[string]*reach // by the names that were added
}

// maxOwnNames is how many attributes one job may add before it is taken to be unlike any other.
const maxOwnNames = 512

// NewClassifier starts from some attributes and expressions, and follows them through the slots.
func NewClassifier(attributes []string, expressions []*classad.Expr, slots []*classad.Ad) *Classifier {
	needs := pool.NewNeeds(attributes, expressions...)
	needs.Extend(slots)
	return &Classifier{
		slots: slots, slotNames: classad.NamesOf(slots), viaSlots: map[classad.Name]*pool.Needs{},
		start:    newReach(slices.DeleteFunc(needs.Names(), isOurs), needs.Open),
		formulas: map[*classad.Expr]int{}, texts: map[string]int{}, classes: map[string]int{},
	}
}

func isOurs(name classad.Name) bool { return steer.Unsteered.Lookup(name) != nil }

func newReach(names []classad.Name, open bool) *reach {
	return &reach{names: names, open: open, after: map[int]*reach{}, wider: map[string]*reach{}}
}

// ClassOf returns a job's class. Classes count up from 0.
func (c *Classifier) ClassOf(j *pool.Job) int {
	c.key = c.key[:0]
	r := c.start
	for i := 0; i < len(r.names) && !r.open; i++ {
		e := j.Ad.Lookup(r.names[i])
		if e == nil {
			continue
		}
		c.key = binary.AppendUvarint(c.key, uint64(i))
		if value, constant := e.Constant(); constant {
			c.key = appendValue(c.key, value)
			continue
		}
		number := c.number(e)
		c.key = binary.AppendUvarint(append(c.key, math.MaxUint8), uint64(number))
		if r.after[number] == nil {
			r.after[number] = c.follow(r, e)
		}
		r = r.after[number]
	}
	if r.open {
		c.key = append(c.key, j.ID...)
	}
	class, known := c.classes[string(c.key)]
	if !known {
		class = len(c.classes)
		c.classes[string(c.key)] = class
	}
	return class
}

func appendValue(key []byte, v classad.Value) []byte {
	key = append(key, byte(v.Kind()))
	text, isText := v.Text()
	if n, isNumber := v.Int(); isNumber {
		f, _ := v.Float()
		return binary.NativeEndian.AppendUint64(binary.AppendVarint(key, n), math.Float64bits(f))
	} else if !isText {
		text = v.String()
	}
	return append(binary.AppendUvarint(key, uint64(len(text))), text...)
}

// number goes by text, so that classes do not depend on which formulas a reader happened to share.
func (c *Classifier) number(e *classad.Expr) int {
	number, known := c.formulas[e]
	if !known {
		text := e.String()
		number, known = c.texts[text]
		if !known {
			number = len(c.texts)
			c.texts[text] = number
		}
		c.formulas[e] = number
	}
	return number
}

// follow adds what a job's formula names, and what those attributes name in the slots.
func (c *Classifier) follow(r *reach, e *classad.Expr) *reach {
	names := slices.Clip(r.names)
	added := ""
	for _, reference := range e.References() {
		if slices.Contains(names, reference.Name) {
			continue
		}
		needs := c.through(reference)
		if needs.Open || len(names) > len(c.start.names)+maxOwnNames {
			return &reach{open: true}
		}
		for _, name := range needs.Names() {
			if !slices.Contains(names, name) && !isOurs(name) {
				names = append(names, name)
				added = added + name.String() + "\x00"
			}
		}
	}
	switch {
	case e.Dynamic():
		return &reach{open: true}
	case added == "":
		return r
	case r.wider[added] == nil:
		r.wider[added] = newReach(names, false)
	}
	return r.wider[added]
}

func (c *Classifier) through(reference classad.Reference) *pool.Needs {
	needs := c.viaSlots[reference.Name]
	if needs == nil {
		needs = pool.NewNeeds([]string{reference.Spelling})
		if c.slotNames[reference.Name] {
			needs.Extend(c.slots)
			c.viaSlots[reference.Name] = needs
		}
	}
	return needs
}
