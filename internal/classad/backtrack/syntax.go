package backtrack

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
)

type operator int

const (
	oneByte operator = iota
	sequence
	alternatives
	repeat
	capture
	atomicGroup
	lookAhead
	lookBehind
	backReference
	assertion
	resetStart // \K
)

// unbounded is the most of a repeat or a width that has no end.
const unbounded = -1

type node struct {
	op          operator
	parts       []*node
	bytes       *byteSet
	holds       func(subject string, at int) bool
	least, most int
	group       int
	lazy        bool
	negated     bool
	foldCase    bool
}

type flags struct{ foldCase, multiLine, dotAll, extended bool }

func (f *flags) apply(letters string) {
	on := true
	for _, letter := range letters {
		switch letter {
		case '-':
			on = false
		case 'i':
			f.foldCase = on
		case 'm':
			f.multiLine = on
		case 's':
			f.dotAll = on
		case 'x':
			f.extended = on
		}
	}
}

var errSyntax = errors.New("the pattern is not valid, or uses a part of PCRE that is not supported")

const maxNesting = 250 // as in PCRE

type parser struct {
	rest    string
	flags   flags
	depth   int
	groups  int
	names   map[string]int
	highest int // the highest group that is referred to
}

// take consumes what a pattern matches at the start of the rest, and returns its groups.
func (p *parser) take(token *regexp.Regexp) []string {
	found := token.FindStringSubmatch(p.rest)
	if found != nil {
		p.rest = p.rest[len(found[0]):]
	}
	return found
}

func (p *parser) skip(prefix string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, prefix)
	return found
}

var (
	commentToken    = regexp.MustCompile(`^\(\?#[^)]*\)`)
	spaceToken      = regexp.MustCompile(`^(?:\s+|#[^\n]*)`)
	flagsToken      = regexp.MustCompile(`^\(\?([imsx]*(?:-[imsx]*)?)([:)])`)
	openToken       = regexp.MustCompile(`^\((?:\?(=|!|<=|<!|>)|\?P?[<'](\w+)[>']|\?:)?`)
	quantifierToken = regexp.MustCompile(`^(?:([*+?])|\{(\d{1,5})(,(\d{0,5}))?\})([+?]?)`)
	referenceToken  = regexp.MustCompile(`^(?:\\([1-9])|\\g\{?(\d+)\}?|\\k[<{'](\w+)[>}']|\(\?P=(\w+)\))`)
	quotedToken     = regexp.MustCompile(`^\\Q((?s).*?)(?:\\E|\z)`)
	classToken      = regexp.MustCompile(`^(?s)(?:\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]\\])*\]|` +
		`\\x\{\w+\}|\\x[[:xdigit:]]{2}|\\0[0-7]{0,2}|\\[pP](?:\{\^?\w+\}|\w)|\\[[:ascii:]]|\.)`)
)

func (p *parser) alternatives() (*node, error) {
	outer := p.flags
	p.depth++
	defer func() {
		p.flags = outer
		p.depth--
	}()
	if p.depth > maxNesting {
		return nil, errSyntax
	}
	all := &node{op: alternatives}
	for more := true; more; more = p.skip("|") {
		branch, err := p.sequence()
		if err != nil {
			return nil, err
		}
		all.parts = append(all.parts, branch)
	}
	return all, nil
}

func (p *parser) skipComments() {
	for p.take(commentToken) != nil || p.flags.extended && p.take(spaceToken) != nil {
		continue
	}
}

func (p *parser) sequence() (*node, error) {
	all := &node{op: sequence}
	for p.skipComments(); p.rest != "" && p.rest[0] != '|' && p.rest[0] != ')'; p.skipComments() {
		if quoted := p.take(quotedToken); quoted != nil {
			for _, b := range []byte(quoted[1]) {
				all.parts = append(all.parts, p.literal(b))
			}
		} else if found := p.take(quantifierToken); found != nil {
			last := len(all.parts) - 1
			if last < 0 || all.parts[last].op == repeat {
				return nil, errSyntax
			}
			all.parts[last] = quantified(all.parts[last], found)
		} else {
			part, err := p.atom()
			if err != nil {
				return nil, err
			}
			all.parts = append(all.parts, part)
		}
	}
	return all, nil
}

func quantified(body *node, token []string) *node {
	symbol := token[1]
	least := token[2]
	comma := token[3]
	most := token[4]
	mode := token[5]
	n := &node{op: repeat, parts: []*node{body}, most: unbounded, lazy: mode == "?"}
	n.least, _ = strconv.Atoi(least) // 0 if there is none
	switch {
	case symbol == "+":
		n.least = 1
	case symbol == "?":
		n.most = 1
	case symbol == "" && comma == "":
		n.most = n.least
	case most != "":
		n.most, _ = strconv.Atoi(most)
	}
	if mode == "+" {
		return &node{op: atomicGroup, parts: []*node{n}}
	}
	return n
}

func (p *parser) atom() (*node, error) {
	if found := p.take(referenceToken); found != nil {
		return p.reference(found[1]+found[2], found[3]+found[4])
	}
	if found := p.take(flagsToken); found != nil {
		return p.withFlags(found[1], found[2] == ":")
	}
	if found := p.take(openToken); found != nil {
		return p.group(found[0], found[1], found[2])
	}
	if p.skip(`\K`) {
		return &node{op: resetStart}, nil
	}
	if holds := p.assertion(); holds != nil {
		return &node{op: assertion, holds: holds}, nil
	}
	if found := p.take(classToken); found != nil {
		set, err := parseClass(found[0], p.flags)
		return &node{op: oneByte, bytes: set}, err
	}
	b := p.rest[0]
	if b == '[' || p.rest == `\` {
		return nil, errSyntax
	}
	p.rest = p.rest[1:]
	return p.literal(b), nil
}

func (p *parser) literal(b byte) *node {
	set := &byteSet{}
	set.add(rune(b), p.flags.foldCase)
	return &node{op: oneByte, bytes: set}
}

func (p *parser) reference(number, name string) (*node, error) {
	group, err := strconv.Atoi(number)
	if err != nil {
		group = p.names[name]
	}
	if group == 0 {
		return nil, errSyntax
	}
	p.highest = max(p.highest, group)
	return &node{op: backReference, group: group, foldCase: p.flags.foldCase}, nil
}

// withFlags reads (?i:...), or else lets (?i) change the rest of the group that it is in.
func (p *parser) withFlags(letters string, hasBody bool) (*node, error) {
	outer := p.flags
	p.flags.apply(letters)
	if !hasBody {
		return &node{op: sequence}, nil
	}
	body, err := p.body()
	p.flags = outer
	return body, err
}

func (p *parser) group(opening, kind, name string) (*node, error) {
	n := &node{op: capture, negated: strings.HasSuffix(kind, "!")}
	switch kind {
	case "=", "!":
		n.op = lookAhead
	case "<=", "<!":
		n.op = lookBehind
	case ">":
		n.op = atomicGroup
	default:
		if opening == "(" && strings.HasPrefix(p.rest, "?") {
			return nil, errSyntax
		}
		p.groups++
		n.group = p.groups
		p.names[name] = p.groups
	}
	body, err := p.body()
	n.parts = []*node{body}
	return n, err
}

func (p *parser) body() (*node, error) {
	body, err := p.alternatives()
	if err == nil && !p.skip(")") {
		return nil, errSyntax
	}
	return body, err
}

// width returns the fewest and the most bytes that a node can match.
func (n *node) width() (least, most int) {
	switch n.op {
	case oneByte:
		return 1, 1
	case backReference:
		return 0, unbounded
	case lookAhead, lookBehind, assertion, resetStart:
		return 0, 0
	case repeat:
		least, most = n.parts[0].width()
		if n.most == unbounded || most == unbounded {
			return least * n.least, unbounded
		}
		return least * n.least, most * n.most
	}
	endless := false
	for i, part := range n.parts {
		partLeast, partMost := part.width()
		endless = endless || partMost == unbounded
		if n.op == alternatives && i > 0 {
			least = min(least, partLeast)
			most = max(most, partMost)
		} else {
			least += partLeast
			most += partMost
		}
	}
	if endless {
		return least, unbounded
	}
	return least, most
}
