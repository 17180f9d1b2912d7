package draft

import (
	"slices"

	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/plan/index"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/reason"
)

// Room hands out what is free in a pool to the moves of drains, each piece once. It leaves out the moves of other
// stages, which give way.
type Room struct{ onPaper *Draft }

// NewRoom is for moves that begin now.
func NewRoom(ix *index.Index) *Room { return newRoom(ix, reason.PromisedToDrain) }

// NewLaterRoom also has the nodes that are at one end of a move now.
func NewLaterRoom(ix *index.Index) *Room { return newRoom(ix, reason.PromisedToDrain, reason.InMove) }

func newRoom(ix *index.Index, waived ...reason.Code) *Room {
	choices := newChoices(ix, nil, func(container int) bool {
		why := ix.WhyClosed(container)
		return !why.Applies() || slices.Contains(waived, why.Code)
	})
	r := &Room{New(ix)}
	r.onPaper.trial = choices.NewTrial(choices.Problem)
	return r
}

// Offer returns the best root slot for a job among those that suit, or nil. Keep, Move or Revert must follow.
func (r *Room) Offer(j *pool.Job, suits func(*pool.Slot) bool) *pool.Slot {
	return r.onPaper.tryToMoveTo(j, suits)
}

// Keep gives the room that was offered away.
func (r *Room) Keep() { r.onPaper.trial.keep() }

// Move is Keep for a job that goes there now.
func (r *Room) Move(clearing *action.Reservation) action.Move { return r.onPaper.keepFor(clearing)[0] }

// Revert takes an offer back.
func (r *Room) Revert() { r.onPaper.trial.Revert() }
