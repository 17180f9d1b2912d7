package policy

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"condor-balancer/internal/classad"
)

// Limit is a number, or a share from 0 to 1.
type Limit struct {
	Number   float64
	Relative bool
}

func (l *Limit) parse(value string) error {
	value, l.Relative = strings.CutSuffix(value, "%")
	var ok bool
	l.Number, ok = arithmetic(value)
	if !ok || l.Number < 0 {
		return errors.New("use a number or a share such as 70%, not below 0")
	}
	if l.Relative {
		l.Number /= 100
	}
	return nil
}

// Of returns how many of some things the limit allows. A share that is not 0 allows at least one.
func (l Limit) Of(count int) int {
	if l.Relative && l.Number > 0 {
		return max(int(l.Number*float64(count)), 1)
	}
	return int(min(l.Number, math.MaxInt32))
}

func (l Limit) String() string {
	if l.Relative {
		return strconv.FormatFloat(100*l.Number, 'g', 12, 64) + "%"
	}
	return strconv.FormatFloat(l.Number, 'f', -1, 64)
}

// Override is the limit of one item, one group or one pair. An empty name stands for all. Names ignore case.
type Override struct {
	Item, Group string
	Limit
}

const namePattern = `("[^"]+"|[^\s,=/"]+)`

var (
	nameEntry     = regexp.MustCompile(`^` + namePattern + `(?:[\s,]+|$)`)
	overrideEntry = regexp.MustCompile(`^` + namePattern + `(?:/` + namePattern + `)?\s*=\s*([^\s,]+)(?:[\s,]+|$)`)
)

// entries splits a list into the submatches of its entries, without quotes.
func entries(value string, entry *regexp.Regexp) (all [][]string, ok bool) {
	for value != "" {
		match := entry.FindStringSubmatch(value)
		if match == nil {
			return nil, false
		}
		value = value[len(match[0]):]
		for i := range match {
			match[i] = strings.Trim(match[i], `"`)
		}
		all = append(all, match[1:])
	}
	return all, true
}

func names(field *[]string) func(string) error {
	return func(value string) error {
		all, ok := entries(value, nameEntry)
		if !ok {
			return errors.New(`list names, with quotes around one that has a space or any of , = /`)
		}
		*field = slices.Concat(all...)
		return nil
	}
}

func (r *Rule) overrides(byItem, byGroup bool) func(string) error {
	return func(value string) error {
		all, ok := entries(value, overrideEntry)
		pairs := byItem && byGroup
		if !ok || slices.ContainsFunc(all, func(entry []string) bool { return (entry[1] != "") != pairs }) {
			if pairs {
				return errors.New("list entries of the form ITEM/GROUP=LIMIT")
			}
			return errors.New("list entries of the form NAME=LIMIT")
		}
		for _, entry := range all {
			o := Override{Item: entry[0], Group: entry[1]}
			if !byItem {
				o = Override{Group: entry[0]}
			}
			if err := o.parse(entry[2]); err != nil {
				return fmt.Errorf("for %s, %w", entry[0], err)
			}
			if slices.ContainsFunc(r.Overrides, o.sameNames) {
				return fmt.Errorf("give %s one limit", entry[0])
			}
			r.Overrides = append(r.Overrides, o)
		}
		return nil
	}
}

// LimitOf returns the number of a pair's limit.
func (r *Rule) LimitOf(item, group string) float64 {
	fits := func(wanted, name string) bool { return wanted == "" || classad.Fold(wanted) == classad.Fold(name) }
	for _, o := range r.Overrides {
		if fits(o.Item, item) && fits(o.Group, group) {
			return o.Number
		}
	}
	return r.Limit.Number
}

func (o *Override) sameNames(other Override) bool {
	return classad.Fold(o.Item) == classad.Fold(other.Item) && classad.Fold(o.Group) == classad.Fold(other.Group)
}
