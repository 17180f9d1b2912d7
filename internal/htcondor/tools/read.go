package tools

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/site"
	"condor-balancer/internal/pool/steer"
)

const (
	scheddsAtOnce = 8
	historyDepth  = "1000"
	// maxWidenings is how often a query is repeated with the attributes that its answer turned out to name.
	maxWidenings = 4
)

// Read returns the pool's ads. It asks only for needs, which it extends for the next time, or with nil for everything.
func (c *Client) Read(ctx context.Context, needs *pool.Needs, history bool) (*pool.Ads, error) {
	for round := 0; ; round++ {
		var attributes []string
		if needs != nil && !needs.Open && round < maxWidenings {
			attributes = needs.Spellings()
		}
		if slices.ContainsFunc(attributes, func(name string) bool { return !classad.IsIdentifier(name) }) {
			attributes = nil
		}
		ads, err := c.read(ctx, attributes, history)
		if err != nil {
			return nil, err
		}
		if needs == nil || !needs.Cover(ads) && !needs.Open || attributes == nil {
			return ads, nil
		}
	}
}

// read takes slots before jobs, since where the two differ the schedd is believed.
func (c *Client) read(ctx context.Context, attributes []string, history bool) (*pool.Ads, error) {
	collectors, err := c.Daemons(ctx, "collector")
	if err != nil {
		return nil, fmt.Errorf("cannot reach the collector: %w", err)
	}
	// Or else every schedd would seem to be silent.
	if _, err := Find("condor_q"); err != nil {
		return nil, err
	}
	ads := &pool.Ads{HasJobs: true, CollectorVersion: oldest(collectors)}
	slots, err := c.queryUsers(ctx, "condor_status", attributes)
	if err != nil {
		return nil, err
	}
	schedds, err := c.Daemons(ctx, "schedd")
	if err != nil {
		return nil, err
	}
	queues := make([]queue, len(schedds))
	var group errgroup.Group
	group.SetLimit(scheddsAtOnce)
	for i, schedd := range schedds {
		group.Go(func() error {
			queues[i] = c.readQueue(ctx, schedd, attributes, history)
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	add(ads, slots)
	c.recordNegotiator(ctx, &ads.Site)
	c.recordStartd(ctx, &ads.Site, slots.ads)
	for i, q := range queues {
		if q.err != nil {
			ads.Silent = append(ads.Silent, pool.Silence{Schedd: schedds[i].Name, Cause: q.err.Error()})
		} else {
			recordSchedd(&ads.Site, schedds[i].Name, q.knobs, q.unread)
			ads.History = append(ads.History, q.history.ads...)
			if add(ads, q.jobs) {
				ads.Schedds = append(ads.Schedds, schedds[i].Name)
			}
		}
	}
	ads.Time = time.Now().Truncate(time.Second)
	return ads, nil
}

func add(ads *pool.Ads, a answer) (whole bool) {
	before := len(ads.SetAside)
	ads.SetAside = append(ads.SetAside, a.setAside...)
	for _, ad := range a.ads {
		if lacking := ads.Add(ad); lacking != "" {
			ads.SetAside = append(ads.SetAside, "it has no "+lacking)
		}
	}
	return len(ads.SetAside) == before
}

type queue struct {
	jobs, history answer
	knobs         *site.Knobs
	err           error
	unread        error // why there are no knobs
}

// readQueue asks one schedd by name. With -global, only the last schedd's failure would show.
func (c *Client) readQueue(ctx context.Context, schedd Daemon, attributes []string, history bool) (q queue) {
	q.jobs, q.err = c.queue(ctx, schedd.Name, attributes)
	if q.err != nil {
		return q
	}
	q.knobs, q.unread = c.knobs(ctx, site.OfSchedd, schedd.Address)
	if history {
		// Without a history there are no typical run times and no failing nodes, and nothing else is lost.
		selection := []string{"-name", schedd.Name, "-limit", historyDepth}
		q.history, _ = c.queryUsers(ctx, "condor_history", pool.HistoryAttributes, selection...)
	}
	return q
}

// Finished returns the last ad of a job that has left the queue, or nil if the schedd's history does not have it.
func (c *Client) Finished(ctx context.Context, run pool.Run) (last *classad.Ad, err error) {
	if err := checked(safeName, run.Schedd); err != nil {
		return nil, err
	}
	ads, err := whole(c.query(ctx, "condor_history", nil, "-name", run.Schedd, run.Number(), "-limit", "1"))
	if len(ads) > 0 && steer.Text(ads[0], "GlobalJobId") == run.ID {
		last = ads[0]
	}
	return last, err
}

func (c *Client) queue(ctx context.Context, schedd string, attributes []string, selection ...string) (answer, error) {
	if err := checked(safeName, schedd); err != nil {
		return answer{}, err
	}
	return c.queryUsers(ctx, "condor_q", attributes, append([]string{"-name", schedd, "-allusers"}, selection...)...)
}

// Jobs returns the whole ads of those of a schedd's jobs that are still in its queue.
func (c *Client) Jobs(ctx context.Context, schedd string, runs []pool.Run) ([]*classad.Ad, error) {
	var numbers []string
	for _, run := range runs {
		numbers = append(numbers, run.Number())
	}
	return whole(c.queue(ctx, schedd, nil, numbers...))
}

// Slots asks a startd itself, whose answer is fresh.
func (c *Client) Slots(ctx context.Context, startd pool.Startd) ([]*classad.Ad, error) {
	if err := checked(safeAddress, startd.Address); err != nil {
		return nil, err
	}
	return whole(c.query(ctx, "condor_status", nil, "-direct", startd.Address))
}

func whole(a answer, err error) ([]*classad.Ad, error) {
	if err == nil && len(a.setAside) > 0 {
		return nil, fmt.Errorf("an ad cannot be read: %s", a.setAside[0])
	}
	return a.ads, err
}

// Daemon is what a daemon's ad says of it.
type Daemon struct {
	Name, Address, Version, Fingerprint string
	Started, Reconfigured               time.Time
}

// Daemons lists the daemons of one kind: collector, schedd or negotiator.
func (c *Client) Daemons(ctx context.Context, kind string) ([]Daemon, error) {
	attributes := []string{
		"Name",
		"MyAddress",
		"CondorVersion",
		"DaemonStartTime",
		"DaemonLastReconfigTime",
		steer.ConfigAttr,
	}
	a, err := c.query(ctx, "condor_status", attributes, "-"+kind)
	var daemons []Daemon
	for _, ad := range a.ads {
		daemons = append(daemons, Daemon{
			Name:         steer.Text(ad, "Name"),
			Address:      steer.Text(ad, "MyAddress"),
			Version:      pool.Version(ad),
			Fingerprint:  steer.Text(ad, steer.ConfigAttr),
			Reconfigured: steer.Moment(ad, classad.NameOf("DaemonLastReconfigTime")),
			Started:      steer.Moment(ad, classad.NameOf("DaemonStartTime")),
		})
	}
	slices.SortFunc(daemons, func(a, b Daemon) int { return strings.Compare(a.Name, b.Name) })
	return slices.CompactFunc(daemons, func(a, b Daemon) bool { return a.Name == b.Name }), err
}

func oldest(daemons []Daemon) string {
	if len(daemons) == 0 {
		return ""
	}
	return slices.MinFunc(daemons, func(a, b Daemon) int { return classad.CompareVersions(a.Version, b.Version) }).Version
}

// Version returns the version of the installed tools, or "".
func (c *Client) Version(ctx context.Context) string {
	text, err := c.text(ctx, "condor_version")
	if fields := strings.Fields(text); err == nil && len(fields) > 1 && fields[0] == "$CondorVersion:" {
		return fields[1]
	}
	return ""
}
