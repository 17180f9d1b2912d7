// Package lease lets one balancer at a time act on a pool.
//
// A collector has no compare-and-set. But of two balancers that each write a claim and then read all claims, at least
// one sees the other. So a balancer holds the lease only while its last reading shows no live claim but its own.
// Balancers that see different collectors meet on a few startds instead: the witnesses.
package lease

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// Claim is one balancer's ad.
type Claim struct {
	Name   string
	Serial int64         // tells a fresh copy of the claim from an older one
	Term   time.Duration // 0 once it is given up
	// Spending is true if the balancer may have used some of the budgets.
	Spending bool
	Heard    time.Time // by the collector
}

// Live reports whether the claim keeps others from acting.
func (c Claim) Live(now time.Time) bool { return c.Term > 0 && now.Before(c.Heard.Add(c.Term)) }

// Board is where claims are posted.
type Board interface {
	Post(ctx context.Context, claim Claim) error
	Claims(ctx context.Context) ([]Claim, error)
}

// Lease is one balancer's side of the protocol.
type Lease struct {
	board Board
	sleep func(context.Context, time.Duration) error
	own   Claim
}

// New returns a lease that is not held.
func New(board Board, name string, sleep func(context.Context, time.Duration) error) *Lease {
	return &Lease{board: board, sleep: sleep, own: Claim{Name: name}}
}

var errRefused = errors.New("the collector did not take our claim, which needs DAEMON authorization")

// BidResult says who has the lease after a bid.
type BidResult struct {
	Holder string // another balancer with a live claim; empty if the lease is ours
	// Rival is when another balancer that may have used the budgets was last heard.
	Rival time.Time
}

// Bid takes or renews the lease, unless another balancer has a live claim.
func (l *Lease) Bid(ctx context.Context, term time.Duration, now time.Time) (BidResult, error) {
	claims, err := l.board.Claims(ctx)
	if err != nil {
		return BidResult{}, err
	}
	if result := l.judge(claims, now); result.Holder != "" && l.own.Term == 0 {
		return result, nil
	}
	l.own.Term = term
	l.own.Serial = max(l.own.Serial+1, now.UnixMicro())
	if err := l.board.Post(ctx, l.own); err != nil {
		return BidResult{}, fmt.Errorf("%w: %w", errRefused, err)
	}
	result, err := l.readBack(ctx)
	switch {
	case err != nil:
		return BidResult{}, err
	case result.Holder == "":
		l.own.Spending = true
	case result.Holder < l.own.Name:
		// Of two that both have claims, one must give way.
		err = l.Release(ctx, l.own.Spending)
	}
	return result, err
}

// Posted reports whether the claim on the board is live as far as we know.
func (l *Lease) Posted() bool { return l.own.Term > 0 }

// readBack waits for our own claim, since a collector does not confirm one.
func (l *Lease) readBack(ctx context.Context) (BidResult, error) {
	for wait := 50 * time.Millisecond; wait < 2*time.Second; wait *= 2 {
		claims, err := l.board.Claims(ctx)
		if err != nil {
			return BidResult{}, err
		}
		isOurs := func(c Claim) bool { return c.Name == l.own.Name && c.Serial == l.own.Serial }
		if i := slices.IndexFunc(claims, isOurs); i >= 0 {
			return l.judge(claims, claims[i].Heard), nil
		}
		if err := l.sleep(ctx, wait); err != nil {
			return BidResult{}, err
		}
	}
	return BidResult{}, errRefused
}

func (l *Lease) judge(claims []Claim, now time.Time) (s BidResult) {
	for _, c := range claims {
		if c.Name == l.own.Name {
			continue
		}
		if c.Live(now) && (s.Holder == "" || c.Name < s.Holder) {
			s.Holder = c.Name
		}
		// One that died with a claim may have acted before it could say so.
		if (c.Spending || c.Term > 0 && !c.Live(now)) && c.Heard.After(s.Rival) {
			s.Rival = c.Heard
		}
	}
	return s
}

// Release gives the lease up, and tells the next holder whether the budgets have been drawn on.
func (l *Lease) Release(ctx context.Context, spending bool) error {
	if !l.Posted() {
		return nil
	}
	l.own.Term = 0
	l.own.Spending = spending
	return l.board.Post(ctx, l.own)
}
