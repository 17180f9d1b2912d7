package steer

import (
	"slices"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool"
)

// Guard is whom one startd turns away.
type Guard struct {
	Arrivals     []Arrival
	Fences       []Fence
	Reservations []Reservation
	Kept         []KeptRoom
	Closures     []Closure
	// Declared is a job's declared run time, as a slot would write it. Only backfill needs it.
	Declared *classad.Expr
	Vacating Vacating
}

// Vacating keeps every new job off the slot of one name, so that condor_vacate cannot hit the successor of the job that
// was checked. The zero Vacating names no slot.
type Vacating struct {
	Slot  string
	Until time.Time
}

// Arrival keeps a partitionable or static slot for the jobs that are being moved to its startd.
type Arrival struct {
	SlotID int
	Token  string
	Until  time.Time
}

// Fence keeps a group out, apart from the jobs that are being moved there.
type Fence struct {
	Member *classad.Expr // as Member returns it
	Until  time.Time
}

var (
	memberTemplate = classad.MustParse(`Partition =?= Group`)
	busy           = classad.MustParse(`MY.State =?= "Claimed" && MY.Activity =!= "Idle"`)
	// A startd asks START of a job that wants to preempt before it evicts for it, and again afterwards. A guard must
	// refuse at the first time or not at all. A schedd claims room through a data slot, and a startd of 25.14 crashes if
	// START refuses that.
	tooLateToRefuse  = classad.MustParse(`MY.State =?= "Preempting" || ` + OnDataSlot)
	isAccepted       = classad.MustParse(IsAccepted)
	justClaimed      = classad.MustParse(`MY.State =?= "Claimed" && ` + isNewClaim)
	exempt           = classad.Any(isAccepted, tooLateToRefuse)
	notBusy          = classad.MustParse(`!Busy`).Fill(classad.Attribute{Name: "Busy", Expr: busy})
	tokenTemplate    = classad.MustParse(`TARGET.BalancerMove =?= Token && MY.SlotID =?= Slot`)
	arrivingTemplate = classad.MustParse(`Expected ? Free : Others`)
	closedTemplate   = classad.MustParse(`time() >= Until`)
	vacatingTemplate = classad.MustParse(`time() >= Until || MY.Name =!= Slot`)
	arrivalTemplate  = classad.MustParse(`time() >= Until || MY.SlotID =!= Slot || MY.DynamicSlot =?= true`)
	fenceTemplate    = classad.MustParse(`time() >= Until || !Member`)
)

// Member returns the test, as a slot must write it, of whether a job is in a group.
func Member(partition *classad.Expr, group classad.Value) *classad.Expr {
	return memberTemplate.Fill(
		classad.Attribute{Name: "Partition", Expr: partition.FromOtherSide()},
		pool.Set("Group", group),
	)
}

// Equal reports whether two guards, either of which may be nil, are sure to have the same expression.
func (g *Guard) Equal(other *Guard) bool {
	if g == nil || other == nil {
		return g == other
	}
	return slices.Equal(g.Arrivals, other.Arrivals) && slices.Equal(g.Fences, other.Fences) &&
		slices.EqualFunc(g.Reservations, other.Reservations, Reservation.equal) && slices.Equal(g.Kept, other.Kept) &&
		slices.EqualFunc(g.Closures, other.Closures, Closure.equal) &&
		g.Declared == other.Declared && g.Vacating == other.Vacating
}

// AddFence adds a fence, or makes the same one last longer.
func (g *Guard) AddFence(f Fence) {
	i := slices.IndexFunc(g.Fences, func(old Fence) bool { return old.Member.String() == f.Member.String() })
	if i < 0 {
		g.Fences = append(g.Fences, f)
	} else if f.Until.After(g.Fences[i].Until) {
		g.Fences[i] = f
	}
}

// Expr returns the value of GuardAttr. A nil Guard lets everyone in. A guard is true for a job that has started, so
// that it causes no false start, and a site's policy never evicts because of it.
func (g *Guard) Expr() *classad.Expr {
	if g == nil {
		return classad.All()
	}

	var expected, others, terms []*classad.Expr
	for _, h := range g.Arrivals {
		expected = append(expected, tokenTemplate.Fill(pool.SetText("Token", h.Token), pool.SetInt("Slot", h.SlotID)))
		others = append(others, arrivalTemplate.Fill(until(h.Until), pool.SetInt("Slot", h.SlotID)))
	}
	for _, f := range g.Fences {
		others = append(others, fenceTemplate.Fill(until(f.Until), classad.Attribute{Name: "Member", Expr: f.Member}))
	}
	for _, k := range g.Reservations {
		others = append(others, k.expr(g.Declared))
	}
	for _, k := range g.Kept {
		others = append(others, k.expr())
	}
	for _, c := range g.Closures {
		others = append(others, c.expr(g.Declared))
	}
	if len(expected) > 0 {
		// A moved job takes free room, and never another job's place.
		terms = append(terms, arrivingTemplate.Fill(
			classad.Attribute{Name: "Expected", Expr: classad.Any(expected...)},
			classad.Attribute{Name: "Free", Expr: notBusy},
			classad.Attribute{Name: "Others", Expr: classad.All(others...)},
		))
	} else if len(others) > 0 {
		terms = append(terms, classad.All(others...))
	}
	if len(terms) > 0 {
		terms = []*classad.Expr{classad.Any(exempt, classad.All(terms...))}
	}
	if v := g.Vacating; v.Slot != "" {
		// This term alone may refuse a start that has been counted, since that job would otherwise be evicted.
		otherSlot := vacatingTemplate.Fill(until(v.Until), pool.SetText("Slot", v.Slot))
		terms = append(terms, classad.Any(otherSlot, classad.All(busy, isAccepted), justClaimed, tooLateToRefuse))
	}
	return classad.All(terms...)
}

var notYetTemplate = classad.MustParse(`time() < Until`)

// stopsReuse returns the value of StopsReuseAttr. A schedd gives a claim its next job by the slot's ad as it was when
// the claim was made, so the only way to keep that job out is to end the claim with the job before it.
func (g *Guard) stopsReuse() *classad.Expr {
	if g == nil {
		return classad.Any()
	}
	var last time.Time
	lastsUntil := func(t time.Time) {
		if t.After(last) {
			last = t
		}
	}
	for _, f := range g.Fences {
		lastsUntil(f.Until)
	}
	for _, c := range g.Closures {
		lastsUntil(c.Until)
	}
	var terms []*classad.Expr
	if !last.IsZero() {
		terms = append(terms, notYetTemplate.Fill(until(last)))
	}
	for _, k := range g.Reservations {
		terms = append(terms, k.stopsReuse())
	}
	if v := g.Vacating; v.Slot != "" {
		terms = append(terms, onSlotTemplate.Fill(until(v.Until), pool.SetText("Slot", v.Slot)))
	}
	return classad.Any(terms...)
}

var onSlotTemplate = classad.MustParse(`time() < Until && MY.Name =?= Slot`)

func until(t time.Time) classad.Attribute { return pool.SetInt("Until", t.Unix()) }

// Guarded reports whether a slot has exactly this guard. A slot that never had one has the empty one.
func Guarded(slot *classad.Ad, guard *classad.Expr) bool {
	return GuardOf(slot).String() == guard.String()
}

var guardAttr = classad.NameOf(GuardAttr)

// GuardOf returns a slot's guard, which is true if it has none.
func GuardOf(slot *classad.Ad) *classad.Expr {
	if guard := slot.Lookup(guardAttr); IsSet(guard) {
		return guard
	}
	return classad.All()
}

// IsSet is false for an attribute that is missing, or that was removed. HTCondor's tools can only make one undefined.
func IsSet(e *classad.Expr) bool {
	if e == nil {
		return false
	}
	value, constant := e.Constant()
	return !constant || value.Kind() != classad.Undefined
}

// HasGuard reports whether a slot's guard may turn anyone away.
func HasGuard(slot *classad.Ad) bool {
	guard := slot.Lookup(classad.NameOf(GuardAttr))
	return guard != nil && len(guard.References()) > 0
}

// HasOrders reports whether a balancer has set anything on a slot, even a guard that lets everyone in.
func HasOrders(slot *classad.Ad) bool {
	return IsSet(slot.Lookup(guardAttr)) || IsSet(slot.Lookup(leaseByAttr)) ||
		IsSet(slot.Lookup(classad.NameOf(LeaseBidAttr)))
}

var stranger = classad.NewAd(pool.SetText("Owner", ""), pool.SetInt("JobStatus", pool.Idle))

// AwaitsMove reports whether a slot may be kept for a job that is being moved there.
func AwaitsMove(slot *classad.Ad, now time.Time) bool {
	guard := GuardOf(slot)
	namesMove := slices.ContainsFunc(guard.References(), func(r classad.Reference) bool { return r.Spelling == MoveAttr })
	return namesMove && !classad.Context{My: slot, Target: stranger, Now: now}.Eval(guard).IsTrue()
}

// Refuses reports whether a guard, which may be nil, keeps the job c.Target off the slot c.My. As in START, one that is
// undefined does not.
func Refuses(c classad.Context, guard *classad.Expr) bool {
	if guard == nil {
		return false
	}
	admits, known := c.Eval(guard).Bool()
	return known && !admits
}
