package tools

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/htcondor/backlog"
	"condor-balancer/internal/htcondor/command"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/site"
	"condor-balancer/internal/pool/steer"
)

// schedd is what a client remembers of one schedd, so as to ask it for little.
type schedd struct {
	budget budget

	// reading is held for as long as a reading lasts, which may be longer than anyone waits for it.
	reading  sync.Mutex
	patience time.Duration // for the next reading; 0 before the first
	backlog  backlog.Cache
	finished finished
}

func (s *schedd) noteRenewal(deadline time.Time) {
	s.reading.Lock()
	defer s.reading.Unlock()
	s.backlog.NoteRenewal(deadline)
}

// SpareSchedds is for a daemon. It keeps the calls to each schedd within a share of the time, reads only what has
// changed, and leaves behind a schedd that is much slower than it was.
func (c *Client) SpareSchedds(share float64) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.scheddLoad = share
}

func (c *Client) schedd(name string) *schedd {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.schedds[name] == nil {
		c.schedds[name] = &schedd{}
	}
	return c.schedds[name]
}

// keepSchedds forgets those that the collector no longer lists. It returns the share of time for each, or 0.
func (c *Client) keepSchedds(listed []Daemon) (share float64) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	maps.DeleteFunc(c.schedds, func(name string, _ *schedd) bool {
		return !slices.ContainsFunc(listed, func(d Daemon) bool { return d.Name == name })
	})
	return c.scheddLoad
}

// queue is what one schedd has said.
type queue struct {
	jobs        command.Answer
	remembered  bool // some of the jobs are from an earlier reading
	history     []*classad.Ad
	ownerLimits []*classad.Ad
	knobs       *site.Knobs
	err         error
	unread      error // why there are no knobs
}

// readQueue asks one schedd by name. With -global, only the last schedd's failure would show.
func (c *Client) readQueue(ctx context.Context, d Daemon, s *schedd, attributes, history []string) (q queue) {
	var beside sync.WaitGroup
	beside.Go(func() { q.knobs, q.unread = c.knobs(ctx, site.OfSchedd, d.Address) })
	if history != nil {
		beside.Go(func() { q.history = c.readHistory(ctx, d.Name, s, history) })
		beside.Go(func() { q.ownerLimits = c.ownerLimits(ctx, d) })
	}
	spent := s.budget.spend()
	q.jobs, q.remembered, q.err = s.backlog.Read(ctx, queueOf{c, d.Name}, attributes, time.Now())
	spent()
	beside.Wait()
	return q
}

const (
	// busyDutyCycle is the share of its time at work from which HTCondor's manual calls a daemon overloaded.
	busyDutyCycle = 0.95
	leastPatience = 15 * time.Second
	// patienceAfterFailure is short, since the schedd probably still hangs. If it answers later, it is waited for again.
	patienceAfterFailure = 3 * time.Second
)

// readSparingly is readQueue within a schedd's budget, and within the time that it usually takes.
func (c *Client) readSparingly(ctx context.Context, d Daemon, share float64, attributes, history []string) queue {
	s := c.schedd(d.Name)
	s.budget.set(share, d.DutyCycle >= busyDutyCycle)
	if s.budget.isOverdrawn() {
		return queue{err: errors.New("it was not asked, since our calls have used up BALANCER_SCHEDD_LOAD")}
	}
	if !s.reading.TryLock() {
		return queue{err: errors.New("it is still being waited for, since an earlier cycle")}
	}
	patience := s.patience
	answered := make(chan queue, 1)
	go func() {
		began := time.Now()
		q := c.readQueue(ctx, d, s, attributes, history)
		s.patience = leastPatience + 3*time.Since(began)
		if q.err != nil {
			s.patience = patienceAfterFailure
		}
		s.reading.Unlock()
		answered <- q
	}()
	if patience == 0 {
		return <-answered
	}
	select {
	case q := <-answered:
		return q
	case <-time.After(patience):
		return queue{err: fmt.Errorf("the cycle went on without it after %v", patience.Round(time.Second))}
	}
}

// historyDepth is how many of a schedd's latest finished jobs are looked at.
const historyDepth = 1000

// finished is the newest part of a schedd's history, the latest job first.
type finished struct {
	attributes []string
	jobs       []*classad.Ad
}

var sameJob = classad.MustParse(`GlobalJobId =?= Wanted`)

// readHistory reads back to the job at which it last began. Without a history there are no new run times and no
// failing nodes, and nothing else is lost.
func (c *Client) readHistory(ctx context.Context, name string, s *schedd, attributes []string) []*classad.Ad {
	known := &s.finished
	if !slices.Equal(known.attributes, attributes) {
		*known = finished{attributes: attributes}
	}
	if !s.budget.hasTimeToSpare() {
		return known.jobs
	}
	selection := []string{"-limit", strconv.Itoa(historyDepth)}
	if len(known.jobs) > 0 {
		latest := sameJob.Fill(pool.SetText("Wanted", steer.Text(known.jobs[0], "GlobalJobId")))
		selection = append(selection, "-since", latest.String())
	}
	newer, _ := c.queryUsers(ctx, "condor_history", name, attributes, selection...)
	all := slices.Concat(newer.Ads, known.jobs)
	known.jobs = slices.Clone(all[:min(len(all), historyDepth)])
	return known.jobs
}
