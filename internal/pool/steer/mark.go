package steer

import (
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool"
)

// The attributes of a slot that witnesses the lease.
const (
	LeaseByAttr    = "BalancerLeaseBy"
	LeaseAtAttr    = "BalancerLeaseAt"
	LeaseUntilAttr = "BalancerLeaseUntil"
	// LeaseBidAttr is the balancer that last set out to take the lease there.
	LeaseBidAttr = "BalancerLeaseBid"
)

// MarkAttributes lists them.
var MarkAttributes = []string{LeaseByAttr, LeaseAtAttr, LeaseUntilAttr, LeaseBidAttr}

// Mark is a balancer's claim to the lease, as a startd keeps it. No policy reads it. The zero Mark is none.
type Mark struct {
	By        string
	At, Until time.Time
	// Bidder is read with the mark, and written apart from it.
	Bidder string
}

var leaseByAttr = classad.NameOf(LeaseByAttr)

// MarkOn returns a slot's mark.
func MarkOn(slot *classad.Ad) Mark {
	if !IsSet(slot.Lookup(leaseByAttr)) {
		return Mark{}
	}
	return Mark{
		By:     Text(slot, LeaseByAttr),
		Bidder: Text(slot, LeaseBidAttr),
		At:     Moment(slot, classad.NameOf(LeaseAtAttr)),
		Until:  Moment(slot, classad.NameOf(LeaseUntilAttr)),
	}
}

// Attributes returns the edits that put the mark on a slot.
func (m Mark) Attributes() []classad.Attribute {
	attributes := []classad.Attribute{
		pool.SetText(LeaseByAttr, m.By),
		pool.SetInt(LeaseAtAttr, m.At.Unix()),
		pool.SetInt(LeaseUntilAttr, m.Until.Unix()),
	}
	if m.By != "" {
		return attributes
	}
	attributes = append(attributes, classad.Attribute{Name: LeaseBidAttr})
	for i := range attributes {
		attributes[i].Expr = nothing
	}
	return attributes
}
