// Package match answers questions about many jobs and slots quickly, by asking once for jobs that are alike.
package match

import (
	"encoding/binary"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool"
)

// Classifier gives one number to jobs that agree on every attribute that some expressions can reach.
type Classifier struct {
	names   []classad.Name
	exprs   map[*classad.Expr]uint64
	texts   map[string]uint64
	classes map[string]int
	key     []byte
	// blind is true if a slot's expression could reach any attribute of a job.
	blind bool
}

// NewClassifier starts from some attributes and expressions, and follows them through the ads.
func NewClassifier(attributes []string, expressions []*classad.Expr, slots, jobs []*classad.Ad) *Classifier {
	needs := pool.NewNeeds(attributes, expressions...)
	needs.Extend(slots)
	blind := needs.Open
	needs.Extend(slots, jobs)
	return &Classifier{
		names: needs.Names(), blind: blind || needs.Overflowed(),
		exprs: map[*classad.Expr]uint64{}, texts: map[string]uint64{}, classes: map[string]int{},
	}
}

// ClassOf returns a job's class. Classes count up from 0.
func (c *Classifier) ClassOf(j *pool.Job) int {
	c.key = c.key[:0]
	unique := c.blind
	for _, name := range c.names {
		e := j.Ad.Lookup(name)
		c.key = binary.AppendUvarint(c.key, c.number(e))
		if e != nil {
			_, constant := e.Constant()
			unique = unique || !constant && e.Dynamic()
		}
	}
	if unique {
		c.key = append(c.key, j.ID...)
	}
	class, known := c.classes[string(c.key)]
	if !known {
		class = len(c.classes)
		c.classes[string(c.key)] = class
	}
	return class
}

// number goes by text, so that classes do not depend on which expressions a reader happened to share.
func (c *Classifier) number(e *classad.Expr) uint64 {
	if e == nil {
		return 0
	}
	number, known := c.exprs[e]
	if !known {
		text := e.String()
		if number, known = c.texts[text]; !known {
			number = uint64(len(c.texts) + 1)
			c.texts[text] = number
		}
		c.exprs[e] = number
	}
	return number
}

// Attributes are where a match starts from.
var Attributes = []string{"Requirements", "RequestCpus", "RequestMemory", "RequestDisk", "RequestGPUs", "RequireGPUs", "MachineResources"}
