package pool

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"condor-balancer/internal/classad"
)

// maxHosts is more than any pool has.
const maxHosts = 200_000

var (
	hostPattern = regexp.MustCompile(`(?:[^\s,"\[]|\[[^\]]*\]?)+`)
	hostRange   = regexp.MustCompile(`^\s*(\d{1,9})(?:\s*-\s*(\d{1,9}))?\s*$`)
)

// ExpandHosts reads names between commas, spaces or lines. In each, node[01-03,07] stands for four.
func ExpandHosts(text string) (names []string, err error) {
	for _, pattern := range hostPattern.FindAllString(text, -1) {
		if names, err = appendHosts(names, "", pattern); err != nil {
			return nil, fmt.Errorf("in %.100q, %w", pattern, err)
		}
	}
	return names, nil
}

func appendHosts(names []string, prefix, pattern string) (_ []string, err error) {
	before, rest, hasRanges := strings.Cut(pattern, "[")
	if len(names) >= maxHosts {
		return nil, fmt.Errorf("there are more than %d names", maxHosts)
	}
	if !hasRanges {
		return append(names, prefix+pattern), nil
	}
	ranges, after, isClosed := strings.Cut(rest, "]")
	for numbers := range strings.SplitSeq(ranges, ",") {
		ends := hostRange.FindStringSubmatch(numbers)
		if ends == nil || !isClosed {
			return nil, errors.New("put numbers or ranges between the brackets, as in node[01-03,07]")
		}
		first, _ := strconv.Atoi(ends[1]) // the pattern has checked both
		last, _ := strconv.Atoi(cmp.Or(ends[2], ends[1]))
		if last < first {
			return nil, fmt.Errorf("the range %s runs backwards", numbers)
		}
		for n := first; n <= last; n++ {
			if names, err = appendHosts(names, fmt.Sprintf("%s%s%0*d", prefix, before, len(ends[1]), n), after); err != nil {
				return nil, err
			}
		}
	}
	return names, nil
}

// NodesWhere returns the hosts that have a slot, of any kind, for which an expression is true.
func (s *State) NodesWhere(e *classad.Expr) (names []string) {
	holds := func(slot *Slot) bool { return ViewOf(slot.Ad, s.Now).Eval(e).IsTrue() }
	for _, node := range s.Nodes {
		if slices.ContainsFunc(node.Slots, holds) {
			names = append(names, node.Name)
		}
	}
	return names
}

// Defines reports whether an expression is true or false of any root slot.
func (s *State) Defines(e *classad.Expr) bool {
	return slices.ContainsFunc(s.Roots, func(root *Slot) bool {
		_, isKnown := ViewOf(root.Ad, s.Now).Eval(e).Bool()
		return isKnown
	})
}
