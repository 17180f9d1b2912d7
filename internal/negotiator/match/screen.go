package match

import (
	"slices"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/steer"
)

// Screen is an index of the root slots. It finds those that a job's Requirements rule out by what kind of node they
// are. A term is evaluated once for each kind, whichever jobs have it, and a name that is asked for is looked up.
type Screen struct {
	roots []*pool.Slot
	now   time.Time

	requirements map[*classad.Expr][]*term
	terms        map[string]*term      // by their text
	kinds        map[string]*nodeKinds // by the names of their attributes
}

// term is one operand of the outermost && of Requirements.
type term struct {
	expr *classad.Expr
	// alternatives are the sides of each operand of ||, if all of those are equalities.
	alternatives [][2]*classad.Expr

	// The rest is for jobs that leave all of its names to the slot.
	kinds    *nodeKinds
	verdicts verdicts // by kind
	failing  int      // this many kinds at the start are known to fail
}

// NewScreen screens a pool's root slots.
func NewScreen(state *pool.State) *Screen {
	return &Screen{
		roots: state.Roots, now: state.Now,
		requirements: map[*classad.Expr][]*term{}, terms: map[string]*term{}, kinds: map[string]*nodeKinds{},
	}
}

var requirements = classad.NameOf("Requirements")

func (s *Screen) termsOf(e *classad.Expr) []*term {
	terms, known := s.requirements[e]
	if known || e == nil {
		return terms
	}
	for _, conjunct := range e.Conjuncts() {
		text := conjunct.String()
		if s.terms[text] == nil {
			s.terms[text] = &term{expr: conjunct, alternatives: equalities(conjunct)}
		}
		if !s.terms[text].expr.Dynamic() {
			terms = append(terms, s.terms[text])
		}
	}
	s.requirements[e] = terms
	return terms
}

func equalities(e *classad.Expr) (all [][2]*classad.Expr) {
	for _, alternative := range e.Disjuncts() {
		sides, ok := alternative.Equality()
		if !ok {
			return nil
		}
		all = append(all, sides)
	}
	return all
}

// Users choose the names, so the index is bounded. A term past a bound is left to the match itself.
const (
	maxGroupings    = 256
	maxNamesPerTerm = 32
)

// kindsBy may return nil.
func (s *Screen) kindsBy(references []classad.Reference) *nodeKinds {
	var names []classad.Name
	key := ""
	for _, r := range references {
		if !slices.Contains(names, r.Name) {
			names = append(names, r.Name)
			key += r.Name.String() + "\x00"
		}
		if len(names) > maxNamesPerTerm {
			return nil
		}
	}
	if s.kinds[key] == nil && len(s.kinds) < maxGroupings {
		s.kinds[key] = newNodeKinds(s.roots, names)
	}
	return s.kinds[key]
}

// JobFilter is what the index knows of one job.
type JobFilter struct {
	screen *Screen
	job    *classad.Ad
	terms  []*term
	// Pinned lists in order the only root slots that the job could start on. It is nil unless it names a few.
	Pinned []int
}

// For returns the filter of a job, as it will be matched.
func (s *Screen) For(job *classad.Ad) *JobFilter {
	filter := &JobFilter{screen: s, job: job}
	// Its evaluations are cut short, and must not stand for anyone else's.
	if job.Meter().Spent() {
		return filter
	}
	for _, t := range s.termsOf(job.Lookup(requirements)) {
		if pinned := filter.pins(t); pinned != nil {
			if filter.Pinned == nil || len(pinned) < len(filter.Pinned) {
				filter.Pinned = pinned
			}
			continue
		}
		references := t.expr.References()
		if slices.ContainsFunc(references, func(r classad.Reference) bool { return !filter.leavesToSlot(r) }) {
			continue
		}
		if t.kinds == nil {
			t.kinds = s.kindsBy(references)
		}
		if t.kinds != nil {
			filter.terms = append(filter.terms, t)
		}
	}
	return filter
}

func (s *JobFilter) leavesToSlot(r classad.Reference) bool {
	slots := r.Side == classad.TargetSide || r.Side == classad.EitherSide && s.job.Lookup(r.Name) == nil
	return slots && steer.Unguarded.Lookup(r.Name) == nil
}

// A pin is listed and ranked for each job, so it is worth that only if it names a few hosts. A value that many have,
// such as an architecture, is left to the kinds of node.
const (
	maxPinned       = 256 // slots
	maxHostsPerName = 2
)

func (s *Screen) areFewHosts(roots []int) bool {
	hosts := 0
	for i := 0; i < len(roots) && hosts <= maxHostsPerName; i++ {
		if i == 0 || s.roots[roots[i]].Machine != s.roots[roots[i-1]].Machine {
			hosts++
		}
	}
	return hosts <= maxHostsPerName
}

// pins returns the slots at which a term such as Machine == "a" || Machine == "b" may be true, or nil.
func (s *JobFilter) pins(t *term) []int {
	if t.alternatives == nil {
		return nil
	}
	pinned := []int{}
	for _, sides := range t.alternatives {
		kinds, text := s.comparison(sides[0], sides[1])
		if kinds == nil {
			kinds, text = s.comparison(sides[1], sides[0])
		}
		if kinds == nil {
			return nil
		}
		named := kinds.byText[classad.Fold(text)]
		if len(pinned)+len(named)+len(kinds.computed) > maxPinned ||
			!s.screen.areFewHosts(named) || !s.screen.areFewHosts(kinds.computed) {
			return nil
		}
		pinned = append(append(pinned, named...), kinds.computed...)
	}
	slices.Sort(pinned)
	return slices.Compact(pinned)
}

// comparison returns nil unless one side is a slot's attribute, and the other a string that the job gives.
func (s *JobFilter) comparison(slotSide, jobSide *classad.Expr) (kinds *nodeKinds, text string) {
	attribute, ok := slotSide.AsReference()
	if !ok || !s.leavesToSlot(attribute) {
		return nil, ""
	}
	if own, ok := jobSide.AsReference(); ok && own.Side != classad.TargetSide && s.job.Lookup(own.Name) != nil {
		jobSide = s.job.Lookup(own.Name)
	}
	value, _ := jobSide.Constant()
	text, isText := value.Text()
	if !isText {
		return nil, ""
	}
	return s.screen.kindsBy([]classad.Reference{attribute}), text
}

// Stops reports whether the job could not start on a root slot, whichever jobs left it.
func (s *JobFilter) Stops(root int) bool {
	if s.Pinned != nil {
		if _, listed := slices.BinarySearch(s.Pinned, root); !listed {
			return true
		}
	}
	for _, t := range s.terms {
		if !s.mayHold(t, int(t.kinds.of[root])) {
			return true
		}
	}
	return false
}

// First returns an index before which every root slot is stopped.
func (s *JobFilter) First() (first int) {
	for _, t := range s.terms {
		for t.failing < len(t.kinds.kinds) && !s.mayHold(t, t.failing) {
			t.failing++
		}
		if t.failing == len(t.kinds.kinds) {
			return len(s.screen.roots)
		}
		first = max(first, t.kinds.kinds[t.failing].first)
	}
	return first
}

func (s *JobFilter) mayHold(t *term, kind int) bool {
	return t.verdicts.get(kind, func() bool {
		k := t.kinds.kinds[kind]
		pair := classad.Context{My: s.job, Target: s.screen.roots[k.first].Ad, Now: s.screen.now}
		return k.computed || pair.Eval(t.expr).IsTrue()
	})
}
