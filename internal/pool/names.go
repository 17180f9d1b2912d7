package pool

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// NamesHost reports whether a person's name for a host or a schedd means this one. The domain may be left out.
func NamesHost(typed, name string) bool {
	if len(name) > len(typed) && name[len(typed)] == '.' && !strings.Contains(hostOfDaemon(typed), ".") {
		name = name[:len(typed)]
	}
	return strings.EqualFold(typed, name)
}

func hostOfDaemon(name string) string { return name[strings.LastIndexByte(name, '@')+1:] }

// WithoutDomain returns the owner of a user such as alice@example.org.
func WithoutDomain(user string) string {
	if at := strings.LastIndexByte(user, '@'); at >= 0 {
		return user[:at]
	}
	return user
}

// Named reports whether a person's id means this job: its GlobalJobId, or [SCHEDD#]CLUSTER[.PROC].
func (r Run) Named(id string) bool {
	if id == r.ID {
		return true
	}
	if schedd, number, hasSchedd := strings.Cut(id, "#"); hasSchedd {
		return NamesHost(schedd, r.Schedd) && r.numbered(number)
	}
	return r.numbered(id)
}

// numbered allows the zeros with which a job's event log pads its numbers.
func (r Run) numbered(id string) bool {
	is := func(digits string, wanted int) bool {
		number, err := strconv.Atoi(digits)
		return err == nil && number == wanted
	}
	cluster, proc, hasProc := strings.Cut(id, ".")
	return is(cluster, r.Cluster) && (!hasProc || is(proc, r.Proc))
}

// ErrAmbiguous is in Find's error when an id needs its schedd, or its number within the cluster.
var ErrAmbiguous = errors.New("several jobs are")

// Find returns the one job that a person's id means.
func (s *State) Find(id string) (*Job, error) {
	var found []string
	for _, j := range s.Jobs {
		if !j.StandIn && j.Named(id) {
			found = append(found, j.ID)
		}
	}
	switch len(found) {
	case 0:
		return nil, fmt.Errorf("there is no job %q", id)
	case 1:
		return s.jobs[found[0]], nil
	}
	some := found[:min(len(found), 5)]
	return nil, fmt.Errorf("%w %s; give one of the %d, such as %q", ErrAmbiguous, id, len(found), some)
}

// FindNode returns the one node that a person's name means.
func (s *State) FindNode(name string) (*Node, error) {
	var found []*Node
	for _, node := range s.Nodes {
		if strings.EqualFold(node.Name, name) {
			return node, nil
		}
		if NamesHost(name, node.Name) {
			found = append(found, node)
		}
	}
	switch len(found) {
	case 0:
		return nil, fmt.Errorf("there is no node %.100q; `condor_status -af Machine` lists them", name)
	case 1:
		return found[0], nil
	}
	return nil, fmt.Errorf("%q could be %s or %s; give its whole name", name, found[0].Name, found[1].Name)
}
