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

// parseCount parses a limit on whole things. A fraction was most likely meant as a share, and would allow none.
func (l *Limit) parseCount(value string) error {
	if err := l.parse(value); err != nil || !l.isFraction() {
		return err
	}
	return errors.New("use a whole number, or a share with its sign, such as 70%")
}

// ParseCount reads a number of things, or a share of them.
func ParseCount(value string) (l Limit, err error) {
	err = l.parseCount(strings.TrimSpace(value))
	return l, err
}

func (l Limit) isFraction() bool { return !l.Relative && l.Number > 0 && l.Number < 1 }

// Of returns how many of some things the limit allows. A share that is not 0 allows at least one.
func (l Limit) Of(count int) int {
	if l.Relative && l.Number > 0 {
		return max(int(l.Number*float64(count)+1e-9), 1) // 29% of 100 is not 28
	}
	return int(min(l.Number, math.MaxInt32))
}

func (l Limit) String() string {
	if l.Relative {
		return strconv.FormatFloat(100*l.Number, 'g', 12, 64) + "%"
	}
	return strconv.FormatFloat(l.Number, 'f', -1, 64)
}

// Override is the limit of one item, one group or one pair. An empty name stands for all.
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
		// A name beats a pattern.
		stars := func(entry []string) int { return min(strings.Count(entry[0]+entry[1], "*"), 2) }
		slices.SortStableFunc(all, func(a, b []string) int { return stars(a) - stars(b) })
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
	for _, o := range r.Overrides {
		if (o.Item == "" || r.ItemNaming().Means(o.Item, item)) && (o.Group == "" || r.GroupNaming().Means(o.Group, group)) {
			return o.Number
		}
	}
	return r.Limit.Number
}

func (o *Override) sameNames(other Override) bool {
	return classad.Fold(o.Item) == classad.Fold(other.Item) && classad.Fold(o.Group) == classad.Fold(other.Group)
}
