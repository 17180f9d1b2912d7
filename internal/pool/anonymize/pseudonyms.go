package anonymize

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"condor-balancer/internal/classad"
)

var (
	word       = regexp.MustCompile(`\d+\.\d+\.\d+\.\d+|[\pL\pN\pM]+`)
	structural = regexp.MustCompile(`^(?i:slot)?\d+$`)
)

// pseudonyms replaces words, so that a name stays equal to itself inside every longer name. It keeps their order,
// which breaks the planner's ties, and whether two differ only in case.
type pseudonyms struct {
	public   map[string]bool // in lower case
	private  map[string]bool
	replaced map[string]string
}

func (p *pseudonyms) allow(text string) string {
	for _, w := range word.FindAllString(text, -1) {
		p.public[classad.Fold(w)] = true
	}
	return text
}

// collect returns a function that notes the words of a text which have at least that many letters.
func (p *pseudonyms) collect(shortest int) func(string) string {
	return func(text string) string {
		for _, w := range word.FindAllString(text, -1) {
			if len(w) >= shortest && !structural.MatchString(w) {
				p.private[w] = true
			}
		}
		return text
	}
}

func (p *pseudonyms) assign() {
	words := slices.Sorted(maps.Keys(p.private))
	slices.SortStableFunc(words, func(a, b string) int { return strings.Compare(classad.Fold(a), classad.Fold(b)) })
	number := 0
	variant := 0
	width := len(fmt.Sprint(len(words)))
	for i, w := range words {
		if p.public[classad.Fold(w)] {
			continue
		}
		variant++
		if i == 0 || classad.Fold(w) != classad.Fold(words[i-1]) {
			number++
			variant = 0
		}
		stem := []byte("anon")
		for bit := range stem {
			stem[bit] -= byte(variant>>bit&1) * ('a' - 'A')
		}
		p.replaced[w] = fmt.Sprintf("%s%0*d", stem, width, number)
	}
}

func (p *pseudonyms) replace(text string) string {
	return word.ReplaceAllStringFunc(text, func(w string) string {
		if pseudonym, ok := p.replaced[w]; ok {
			return pseudonym
		}
		return w
	})
}
