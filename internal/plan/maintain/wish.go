package maintain

import (
	"cmp"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/reason"
)

// wish is when a job could be moved, in rounds, and what that takes.
type wish struct {
	booking
	first, last int
	// best is where the search for a round begins. It goes back from there to first, and then on to last.
	best int
	// lostPerRound is how many more core-hours the job loses with each.
	lostPerRound float64
}

// in returns the booking for one round.
func (w *wish) in(round int) booking {
	b := w.booking
	b.round = round
	b.lostCoreHours += float64(round) * w.lostPerRound
	return b
}

// wishFor works out when a job that may outlast the deadline could be moved. It says why it never could.
func (d *drain) wishFor(r *resident) reason.Reason {
	ix, j := d.ix, r.job
	if d.Rolls() && !d.isDown(r.host) {
		return reason.Of(reason.AwaitsTurn)
	}
	from, why := ix.MovableFrom(ix.Object(j))
	if why.Applies() {
		return why
	}
	if ix.Controls.Paused || len(ix.Controls.Alarms) > 0 {
		return reason.Of(reason.MovesStopped)
	}
	vacate := j.VacateTime(ix.Now)
	w := &r.wish
	w.booking = booking{drain: d.ID, from: classad.Fold(r.Machine), span: d.clock.spanOf(vacate)}
	// A move may begin as late as the end of its round.
	w.lostCoreHours = r.LostCoreSeconds/time.Hour.Seconds() + float64(r.cores)*d.clock.at(1).Sub(ix.Now).Hours()
	w.lostPerRound = float64(r.cores) * d.clock.length.Hours()
	w.last = d.clock.lastBefore(d.By.Add(-vacate))

	// A job is never moved near its expected end: it goes well before that, or once it has proved late.
	if end, wait := ix.Forecast.ExpectedEnd(j), ix.Policy.WaitTime; end.After(d.By) && end.Sub(ix.Now) > wait {
		w.last = min(w.last, d.clock.lastBefore(end.Add(-wait)))
	} else if !end.IsZero() && wait > 0 && end.Add(wait).After(ix.Now) {
		from = latest(from, end.Add(wait+time.Second))
		why = reason.Of(reason.AboutToEnd)
	}
	if w.first = d.clock.firstFrom(from); w.first > max(w.last, 0) {
		return cmp.Or(why, ix.WhyStays(ix.Object(j)))
	}
	reopens := latest(ix.Controls.SpentUntil(), ix.History.BreakerCloses(ix.Controls.Resumed, &ix.Policy.Budget))
	if w.first = max(w.first, d.clock.firstFrom(reopens)); w.first > max(w.last, 0) {
		return reason.Of(reason.MovesStopped)
	}
	d.chooseBest(r)
	return reason.None
}

// chooseBest has a job that is sure to outlast the deadline go at once, unless it has work to save. Any other is given
// its chance until only the time for a second try is left.
func (d *drain) chooseBest(r *resident) {
	w := &r.wish
	if d.willOutlast(r) && !r.mayLeave && d.losesLeastNow(r.job) {
		w.best = w.first
		return
	}
	w.best = max(w.last-d.clock.countIn(d.ix.Policy.MoveTimeout), w.first)
	// No budget is reason enough to move a job that is more likely than not to end in time.
	if _, isPromised := d.ix.Controls.Promises[r.ID]; !isPromised && !r.End.IsZero() && !r.End.After(d.By) {
		w.first = max(w.first, min(d.clock.firstFrom(r.End), w.best))
	}
}

func (d *drain) willOutlast(r *resident) bool {
	return !r.remaining.Blind() && d.ix.Now.Add(r.remaining.Quantile(mayYetEnd)).After(d.By)
}

// losesLeastNow is true for a job that saves nothing, and so loses more with every minute, or has just saved its work.
func (s *stage) losesLeastNow(j *pool.Job) bool {
	now := s.ix.Now
	unsaved := time.Duration(j.LostWork(now)/float64(max(j.Size(now).Cpus, 1))) * time.Second
	checkpoints := unsaved < now.Sub(j.Started).Truncate(time.Second)
	return !checkpoints || unsaved <= 2*s.ix.Policy.Service.Interval
}
