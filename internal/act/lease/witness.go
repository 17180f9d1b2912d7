package lease

import (
	"cmp"
	"context"
	"hash/crc32"
	"maps"
	"slices"
	"sync"
	"time"

	"condor-balancer/internal/act"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/steer"
)

// Startds keep marks.
type Startds interface {
	Mark(ctx context.Context, startd pool.Startd) (steer.Mark, error)
	SetMark(ctx context.Context, startd pool.Startd, mark steer.Mark) error
	SetBidder(ctx context.Context, startd pool.Startd, name string) error
}

const (
	witnessCount = 3
	witnessTime  = 10 * time.Second // for all that one is asked in a bid
	passOverTime = 10 * time.Minute // in which one that failed is not chosen
)

// witnesses are a few startds that also keep the lease. Balancers that share no collector still share these.
type witnesses struct {
	*act.Balancer
	pool       Startds
	chosen     []pool.Startd
	marked     map[pool.Startd]time.Time // with ours, until when
	passedOver map[string]time.Time      // by name, until when
}

// choose takes the same nodes as any balancer that sees them, and also those that another one is seen to have taken.
func (w *witnesses) choose(state *pool.State) {
	now := w.Now()
	maps.DeleteFunc(w.passedOver, func(_ string, until time.Time) bool { return now.After(until) })
	maps.DeleteFunc(w.marked, func(_ pool.Startd, until time.Time) bool { return now.After(until) })
	order := func(a, b pool.Startd) int {
		lot := func(s pool.Startd) uint32 { return crc32.ChecksumIEEE([]byte(s.Name)) }
		return cmp.Or(cmp.Compare(lot(a), lot(b)), cmp.Compare(a.Name, b.Name))
	}
	var ours, theirs []pool.Startd
	for _, root := range state.Roots {
		if _, isPassedOver := w.passedOver[root.Startd.Name]; isPassedOver || root.Offline {
			continue
		}
		if mark := steer.MarkOn(root.Ad); mark.By != w.Name && mark.Until.After(now) && len(theirs) < witnessCount {
			theirs = append(theirs, root.Startd)
		}
		place, known := slices.BinarySearchFunc(ours, root.Startd, order)
		if !known && place < witnessCount && steer.Guardable(root.Ad) && w.Policy().Rollout.HasNode(root.Ad, now) {
			ours = slices.Insert(ours, place, root.Startd)
		}
	}
	w.chosen = slices.Concat(ours[:min(len(ours), witnessCount)], theirs)
	slices.SortFunc(w.chosen, order)
	w.chosen = slices.Compact(w.chosen)
}

type reply struct {
	startd pool.Startd
	mark   steer.Mark
	err    error
}

// writing is what is put on a witness before its mark is read.
type writing func(ctx context.Context, startd pool.Startd) error

func (w *witnesses) marking(mark steer.Mark) writing {
	return func(ctx context.Context, startd pool.Startd) error { return w.pool.SetMark(ctx, startd, mark) }
}

func (w *witnesses) bidding(ctx context.Context, startd pool.Startd) error {
	return w.pool.SetBidder(ctx, startd, w.Name)
}

// ask reads the marks of some startds, side by side. write may be nil.
func (w *witnesses) ask(ctx context.Context, startds []pool.Startd, write writing) []reply {
	ctx, cancel := context.WithTimeout(ctx, witnessTime)
	defer cancel()
	all := make([]reply, len(startds))
	var group sync.WaitGroup
	for i, startd := range startds {
		group.Go(func() {
			t := reply{startd: startd}
			if write != nil {
				t.err = write(ctx, startd)
			}
			if t.err == nil {
				t.mark, t.err = w.pool.Mark(ctx, startd)
			}
			all[i] = t
		})
	}
	group.Wait()
	return slices.DeleteFunc(all, func(t reply) bool {
		if t.err != nil {
			w.Log.Warn("a witness of the lease failed; another node takes its place", "startd", t.startd.Name, "error", t.err)
			w.passedOver[t.startd.Name] = w.Now().Add(passOverTime)
			w.chosen = slices.DeleteFunc(slices.Clone(w.chosen), func(s pool.Startd) bool { return s == t.startd })
		}
		return t.err != nil
	})
}

// bid marks the witnesses, unless one has another balancer's live mark. confirmed is true if one has ours.
func (w *witnesses) bid(ctx context.Context, term time.Duration) (s BidResult, confirmed bool) {
	if len(w.chosen) == 0 {
		return s, len(w.passedOver) == 0
	}
	now := w.Now()
	heard := w.ask(ctx, w.chosen, nil)
	var due, fresh []pool.Startd
	for _, t := range heard {
		if t.mark.By != w.Name || !t.mark.Until.After(now) {
			fresh = append(fresh, t.startd)
		}
		// A mark must outlast the wait for the next cycle.
		if t.mark.By != w.Name || t.mark.Until.Sub(now) < max(term/2, 2*w.Policy().Service.Interval) {
			due = append(due, t.startd)
		}
	}
	// A startd cannot test and set at once, so two balancers may both find it free. Each therefore bids, looks again,
	// and then marks. Of those that still found it free, only the last to bid sees its own bid afterwards.
	if w.judge(heard, now).Holder == "" {
		heard = append(heard, w.ask(ctx, fresh, w.bidding)...)
	}
	if w.judge(heard, now).Holder == "" {
		due = slices.DeleteFunc(due, func(startd pool.Startd) bool { return !slices.Contains(w.chosen, startd) })
		heard = append(heard, w.ask(ctx, due, w.marking(steer.Mark{By: w.Name, At: now, Until: now.Add(term)}))...)
	}
	s = w.judge(heard, now)
	for _, t := range heard {
		if t.mark.By != w.Name || !t.mark.Until.After(now) {
			continue
		}
		w.marked[t.startd] = t.mark.Until
		confirmed = true
		if slices.Contains(fresh, t.startd) && t.mark.Bidder != w.Name {
			s.Holder = cmp.Or(s.Holder, t.mark.Bidder)
		}
	}
	return s, confirmed
}

func (w *witnesses) judge(heard []reply, now time.Time) (s BidResult) {
	for _, t := range heard {
		if t.mark.By == "" || t.mark.By == w.Name {
			continue
		}
		if t.mark.Until.After(now) {
			s.Holder = t.mark.By
		}
		// A date in the future would spend the budgets for good.
		if t.mark.At.After(s.Rival) && !t.mark.At.After(now.Add(act.MaxSkew)) {
			s.Rival = t.mark.At
		}
	}
	return s
}

// retract ends our marks. With spending they stay, expired, to tell the next holder that the budgets were drawn on.
func (w *witnesses) retract(ctx context.Context, spending bool) {
	if len(w.marked) == 0 {
		return
	}
	var stillOurs []pool.Startd
	for _, t := range w.ask(ctx, slices.Collect(maps.Keys(w.marked)), nil) {
		if t.mark.By == w.Name {
			stillOurs = append(stillOurs, t.startd)
		}
	}
	var last steer.Mark
	if spending {
		last = steer.Mark{By: w.Name, At: w.Now(), Until: w.Now()}
	}
	w.ask(ctx, stillOurs, w.marking(last))
	clear(w.marked)
}
