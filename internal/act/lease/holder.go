package lease

import (
	"context"
	"fmt"
	"time"

	"condor-balancer/internal/act"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/reason"
)

// Holder keeps a balancer's lease, and spends its budgets when it finds that another balancer may have acted.
type Holder struct {
	*act.Balancer
	board   Board
	lease   *Lease
	standby reason.Reason

	witnesses   witnesses
	unwitnessed bool
}

// NewHolder does not bid yet.
func NewHolder(b *act.Balancer, board Board, startds Startds) *Holder {
	return &Holder{
		Balancer: b,
		board:    board,
		lease:    New(board, b.Name, b.Sleep),
		witnesses: witnesses{
			Balancer:   b,
			pool:       startds,
			marked:     map[pool.Startd]time.Time{},
			passedOver: map[string]time.Time{},
		},
	}
}

// Observe chooses the witnesses for the next Renew.
func (h *Holder) Observe(state *pool.State) { h.witnesses.choose(state) }

// Standby says why the balancer must leave the pool alone, as of the last Renew.
func (h *Holder) Standby() reason.Reason { return h.standby }

// WhyNotEvict is stricter than Standby: an eviction also needs a witness's word.
func (h *Holder) WhyNotEvict() reason.Reason {
	if h.unwitnessed && !h.standby.Applies() {
		return reason.Of(reason.LeaseNotRenewed)
	}
	return h.standby
}

// Renew keeps the lease for as long as the mode is act, and otherwise gives it up.
func (h *Holder) Renew(ctx context.Context) error {
	p := h.Policy()
	if p.Mode != policy.Act {
		h.standby = reason.None
		h.unwitnessed = false
		return h.GiveUp(ctx)
	}
	result, err := h.lease.Bid(ctx, p.Service.LeaseTime, h.Now())
	if err == nil {
		err = h.noteRival(result.Rival)
	}
	// After an undo, nothing more is put on the nodes.
	if controls := h.Journal.Controls(); err == nil && result.Holder == "" && !(controls.Undone && controls.Paused) {
		var confirmed bool
		result, confirmed = h.witnesses.bid(ctx, p.Service.LeaseTime)
		h.unwitnessed = !confirmed
		err = h.noteRival(result.Rival)
	}
	if result.Holder != "" {
		h.witnesses.retract(ctx, h.spending())
	}
	switch {
	case err != nil:
		h.standby = reason.Of(reason.LeaseNotRenewed)
		return fmt.Errorf("the lease could not be renewed: %w", err)
	case result.Holder != "":
		h.standby = reason.Named(reason.LeaseHeld, result.Holder)
		h.Log.Info("standing by", "holder", result.Holder)
	default:
		h.standby = reason.None
	}
	return nil
}

func (h *Holder) noteRival(heard time.Time) error {
	if !heard.After(h.Journal.Controls().Rival) {
		return nil
	}
	return h.Journal.SetControls(func(c *action.Controls) {
		// FreshenBudgets may have come in between.
		if !heard.After(c.Rival) {
			return
		}
		if c.Spent.IsZero() {
			h.Log.Warn("another balancer may have acted, so the budgets count as spent", "heard", heard)
		}
		c.Rival = heard
		c.Spent = heard
		c.SpentReason = "another balancer, or an earlier journal, acted on this pool"
	})
}

// FreshenBudgets writes off all that other balancers have done so far, even what this one has yet to hear of.
// It may be called while Renew runs.
func (h *Holder) FreshenBudgets(ctx context.Context) error {
	// Claims bear the collector's time, which may be ahead of ours.
	newest := h.Now()
	claims, err := h.board.Claims(ctx)
	if err != nil {
		h.Log.Warn("cannot read the other balancers' claims, so our own clock dates the fresh budgets", "error", err)
	}
	for _, claim := range claims {
		if claim.Heard.After(newest) {
			newest = claim.Heard
		}
	}
	return h.Journal.SetControls(func(c *action.Controls) {
		c.Rival = newest
		c.Spent = time.Time{}
		c.SpentReason = ""
	})
}

// GiveUp ends the lease, and tells the next holder whether the budgets have been drawn on.
func (h *Holder) GiveUp(ctx context.Context) error {
	if !h.lease.Posted() {
		return nil
	}
	h.witnesses.retract(ctx, h.spending())
	return h.lease.Release(ctx, h.spending())
}

// Unmark takes our marks off the witnesses, and keeps the claim in the collector.
func (h *Holder) Unmark(ctx context.Context) { h.witnesses.retract(ctx, false) }

func (h *Holder) spending() bool {
	spent := h.Gate().Spending()
	return spent.Hour > 0 || spent.LostCoreHours > 0
}
