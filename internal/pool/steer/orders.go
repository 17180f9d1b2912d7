package steer

import (
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool"
)

// Orders is all that a balancer sets on a startd.
type Orders struct {
	To                              pool.Startd
	Guard, StopsReuse, Clearing     *classad.Expr
	ShutUntil, DrainedUntil, Leaves *classad.Expr
	By                              string
}

// Orders returns what puts the guard on a startd. by names the balancer.
func (g *Guard) Orders(to pool.Startd, by string) Orders {
	orders := Orders{
		To: to, By: by, Guard: g.Expr(), StopsReuse: g.stopsReuse(), Clearing: notClearing,
		ShutUntil: g.closedUntil(isShut), DrainedUntil: g.closedUntil(isOfDrain), Leaves: g.leaves(),
	}
	for i := 0; g != nil && i < len(g.Reservations); i++ {
		orders.Clearing = g.Reservations[i].clearing(orders.Clearing)
	}
	return orders
}

var abandonedTemplate = classad.MustParse(
	`MY.Activity =?= "Idle" && MY.EnteredCurrentActivity < Until && ` + IsAbandoned)

// IsAbandoned is true of an idle claim for which no shadow is on its way.
const IsAbandoned = `time() - MY.EnteredCurrentActivity >= 10`

// Replacing returns the orders as they are sent in place of another guard. A claim that the other one has ended may
// still have to go, and its schedd will not release it. But one that has only just gone idle may have been told to go
// on, and its next start counted.
func (o Orders) Replacing(now time.Time) Orders {
	const onTheirWay = 30 * time.Second
	o.StopsReuse = classad.Any(o.StopsReuse, abandonedTemplate.Fill(until(now.Add(onTheirWay))))
	return o
}

// Removal returns the orders that leave nothing on a slot's startd. That keeps the names of the attributes until it
// restarts.
func Removal(root *pool.Slot, now time.Time) Orders {
	orders := Orders{
		To:           root.Startd,
		Guard:        nothing,
		StopsReuse:   nothing,
		Clearing:     nothing,
		ShutUntil:    nothing,
		DrainedUntil: nothing,
		Leaves:       nothing,
	}
	if WasShutAtStart(root.Ad, now) {
		orders.ShutUntil = classad.Literal(classad.IntValue(0))
	}
	return orders
}

// Text is equal for orders that have the same effect.
func (o Orders) Text() string {
	if IsSet(o.Leaves) {
		return o.Guard.String() + "\n" + o.Leaves.String()
	}
	return o.Guard.String()
}

var leavesAttr = classad.NameOf(LeavesAttr)

// OrdersOn returns as much of a slot's orders as their Text needs.
func OrdersOn(slot *classad.Ad) Orders {
	return Orders{Guard: GuardOf(slot), Leaves: slot.Lookup(leavesAttr)}
}

// Attributes returns the orders as a slot's ad has them.
func (o Orders) Attributes() []classad.Attribute {
	attributes := []classad.Attribute{
		{Name: GuardAttr, Expr: o.Guard},
		{Name: StopsReuseAttr, Expr: o.StopsReuse},
		{Name: ClearingAttr, Expr: o.Clearing},
		{Name: ShutAttr, Expr: o.ShutUntil},
		{Name: DrainedAttr, Expr: o.DrainedUntil},
		{Name: LeavesAttr, Expr: o.Leaves},
	}
	if o.By != "" {
		return append(attributes, pool.SetText(GuardByAttr, o.By))
	}
	return append(append(attributes, classad.Attribute{Name: GuardByAttr, Expr: nothing}), Mark{}.Attributes()...)
}

var nothing = classad.Literal(classad.Value{})
