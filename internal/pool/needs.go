package pool

import (
	"maps"
	"slices"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool/site"
)

// Needs is a set of attributes that is closed under reference: it has all that their expressions name, in either ad.
type Needs struct {
	spellings map[classad.Name]string
	order     []classad.Name
	// Open is true if an expression computes the name of an attribute, so that no set is known to be enough.
	Open bool
	// opening are the attributes that make it Open if an ad has one, and found are those that some ad has.
	opening, found map[classad.Name]bool
}

// NewNeeds starts from some attributes and from all that some expressions name.
func NewNeeds(attributes []string, expressions ...*classad.Expr) *Needs {
	n := &Needs{spellings: map[classad.Name]string{}, opening: map[classad.Name]bool{}, found: map[classad.Name]bool{}}
	for _, spelling := range attributes {
		n.add(classad.NameOf(spelling), spelling)
	}
	for _, e := range expressions {
		n.Follow(e)
	}
	return n
}

func (n *Needs) add(name classad.Name, spelling string) {
	if !n.Has(name) {
		n.spellings[name] = spelling
		n.order = append(n.order, name)
		for _, source := range RestartAttributes[name] {
			n.add(source, source.String())
		}
	}
}

// Follow adds what an expression names.
func (n *Needs) Follow(e *classad.Expr) {
	lists := e.DynamicOnlyFor()
	n.Open = n.Open || e.Dynamic() && len(lists) == 0
	for _, list := range lists {
		n.opening[list] = true
	}
	for _, r := range e.References() {
		n.add(r.Name, r.Spelling)
	}
}

// Cover adds all that a pool's ads and its recorded policy lead to, and reports whether that was anything.
func (n *Needs) Cover(ads *Ads) bool {
	before := len(n.order)
	for _, e := range ads.Site.Policy(site.StandIn{}).Expressions() {
		n.Follow(e)
	}
	n.Extend(ads.Slots, ads.Jobs)
	return len(n.order) > before
}

// maxNeeds stops one ad that names thousands of attributes from slowing every lookup.
const maxNeeds = 2000

// Extend adds what the ads' expressions lead to, and reports whether that was anything.
func (n *Needs) Extend(lists ...[]*classad.Ad) bool {
	before := len(n.order)
	seen := map[*classad.Expr]bool{}
	for i := 0; i < len(n.order) && !n.Overflowed(); i++ {
		for _, ads := range lists {
			n.followIn(ads, n.order[i], seen)
		}
	}
	for list := range n.opening {
		n.Open = n.Open || n.found[list]
	}
	n.Open = n.Open || n.Overflowed()
	return len(n.order) > before
}

// followIn adds what one attribute leads to in each of some ads.
func (n *Needs) followIn(ads []*classad.Ad, name classad.Name, seen map[*classad.Expr]bool) {
	var last *classad.Expr // neighbours often share an expression
	for _, ad := range ads {
		e := ad.Lookup(name)
		if e == nil || e == last {
			continue
		}
		if last == nil {
			n.found[name] = true
		}
		last = e
		if _, constant := e.Constant(); constant && name != AttrResources && name != AttrAssignedGPUs || seen[e] {
			continue
		}
		seen[e] = true
		n.Follow(e)
		if name == AttrResources {
			for _, tag := range CustomResources(ad) {
				for _, spelling := range []string{tag, "Request" + tag, "TotalSlot" + tag, "Total" + tag} {
					n.add(classad.NameOf(spelling), spelling)
				}
			}
		}
		if name == AttrAssignedGPUs {
			for _, device := range AssignedGPUs(ad) {
				n.add(classad.NameOf(device), device)
			}
		}
	}
}

// Overflowed reports whether Extend gave up.
func (n *Needs) Overflowed() bool { return len(n.order) > maxNeeds }

// Has reports whether an attribute is needed.
func (n *Needs) Has(name classad.Name) bool {
	_, has := n.spellings[name]
	return has
}

// Names returns the attributes in the order in which they were found.
func (n *Needs) Names() []classad.Name { return n.order }

// Spellings returns the attributes in alphabetical order.
func (n *Needs) Spellings() []string { return slices.Sorted(maps.Values(n.spellings)) }
