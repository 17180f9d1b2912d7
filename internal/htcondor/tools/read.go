package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/htcondor/command"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/steer"
)

const (
	scheddsAtOnce = 32
	// maxWidenings is how often a query is repeated with the attributes that its answer turned out to name.
	// The OSPool's ads take more than four, and whole ones cost seven times as much.
	maxWidenings = 8
)

// Read returns the pool's ads. It asks only for needs, which it extends for the next time, or with nil for everything.
// history lists the attributes to read of the latest finished jobs, or is nil for none, and no priorities.
func (c *Client) Read(ctx context.Context, needs *pool.Needs, history []string) (*pool.Ads, error) {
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

// read takes slots before jobs, since where the two differ the schedd is believed. The rest is asked meanwhile.
func (c *Client) read(ctx context.Context, attributes, history []string) (*pool.Ads, error) {
	// Or else every schedd would seem to be silent.
	for _, tool := range []string{"condor_status", "condor_q"} {
		if _, err := command.Find(tool); err != nil {
			return nil, err
		}
	}
	ads := &pool.Ads{HasJobs: true}
	var schedds []Daemon
	var collectorErr, scheddsErr error
	var beside sync.WaitGroup
	beside.Go(func() {
		var collectors []Daemon
		collectors, collectorErr = c.Daemons(ctx, "collector")
		ads.CollectorVersion = oldest(collectors)
	})
	beside.Go(func() { schedds, scheddsErr = c.Daemons(ctx, "schedd") })
	beside.Go(func() { c.recordNegotiator(ctx, &ads.Site) })
	if history != nil {
		beside.Go(func() { ads.Accounting = c.priorities(ctx) })
	}
	slots, err := c.queryUsers(ctx, "condor_status", "", attributes)
	beside.Wait()
	if collectorErr != nil {
		return nil, fmt.Errorf("cannot reach the collector: %w", collectorErr)
	}
	if err := cmp.Or(err, scheddsErr); err != nil {
		return nil, err
	}
	beside.Go(func() {
		add(ads, slots)
		c.recordStartd(ctx, &ads.Site, slots.Ads)
	})
	queues := c.readQueues(ctx, schedds, attributes, history)
	beside.Wait()
	for i, q := range queues {
		addQueue(ads, schedds[i].Name, q)
	}
	ads.Time = time.Now().Truncate(time.Second)
	return ads, ctx.Err()
}

// Roots returns the partitionable and static slots, with some attributes, and nothing else of the pool.
func (c *Client) Roots(ctx context.Context, needs *pool.Needs) (*pool.Ads, error) {
	slots, err := c.Query(ctx, "condor_status", needs.Spellings(), "-constraint", "DynamicSlot =!= true")
	ads := &pool.Ads{Time: time.Now()}
	add(ads, slots)
	return ads, err
}

func (c *Client) readQueues(ctx context.Context, schedds []Daemon, attributes, history []string) []queue {
	share := c.keepSchedds(schedds)
	queues := make([]queue, len(schedds))
	var group errgroup.Group
	group.SetLimit(scheddsAtOnce)
	for i, d := range schedds {
		group.Go(func() error {
			// An undo, which wants no history, must see every job as it is.
			if share > 0 && history != nil {
				queues[i] = c.readSparingly(ctx, d, share, attributes, history)
			} else {
				queues[i] = c.readQueue(ctx, d, &schedd{}, attributes, history)
			}
			return nil
		})
	}
	_ = group.Wait() // no task fails
	return queues
}

func addQueue(ads *pool.Ads, schedd string, q queue) {
	if q.err != nil {
		ads.Silent = append(ads.Silent, pool.Silence{Schedd: schedd, Cause: q.err.Error()})
		return
	}
	recordSchedd(&ads.Site, schedd, q.knobs, q.unread)
	ads.Accounting = append(ads.Accounting, q.ownerLimits...)
	ads.History = append(ads.History, q.history...)
	if add(ads, q.jobs) {
		ads.Schedds = append(ads.Schedds, schedd)
	}
	if q.remembered {
		ads.Remembered = append(ads.Remembered, schedd)
	}
}

func add(ads *pool.Ads, a command.Answer) (whole bool) {
	before := len(ads.SetAside)
	ads.SetAside = append(ads.SetAside, a.SetAside...)
	for _, ad := range a.Ads {
		if lacking := ads.Add(ad); lacking != "" {
			ads.SetAside = append(ads.SetAside, "it has no "+lacking)
		}
	}
	return len(ads.SetAside) == before
}

// Finished returns the last ad of a job that has left the queue, or nil if the schedd's history does not have it.
func (c *Client) Finished(ctx context.Context, run pool.Run) (last *classad.Ad, err error) {
	if err := command.CheckName(run.Schedd); err != nil {
		return nil, err
	}
	ads, err := command.Whole(c.Query(ctx, "condor_history", nil, "-name", run.Schedd, run.Number(), "-limit", "1"))
	if len(ads) > 0 && steer.Text(ads[0], "GlobalJobId") == run.ID {
		last = ads[0]
	}
	return last, err
}

func (c *Client) queue(
	ctx context.Context, schedd string, attributes []string, selection ...string,
) (command.Answer, error) {
	if schedd == "" {
		return command.Answer{}, errors.New("the schedd has no name")
	}
	return c.queryUsers(ctx, "condor_q", schedd, attributes, append([]string{"-allusers"}, selection...)...)
}

// Jobs returns the whole ads of those of a schedd's jobs that are still in its queue.
func (c *Client) Jobs(ctx context.Context, schedd string, runs []pool.Run) ([]*classad.Ad, error) {
	var numbers []string
	for _, run := range runs {
		numbers = append(numbers, run.Number())
	}
	return command.Whole(c.queue(ctx, schedd, nil, numbers...))
}

// Daemon is what a daemon's ad says of it.
type Daemon struct {
	Name, Address, Version, Fingerprint string
	Started, Reconfigured               time.Time
	// DutyCycle is the share of its recent time that a schedd has been at work.
	DutyCycle float64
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
	const dutyCycleAttr = "RecentDaemonCoreDutyCycle"
	if kind == "schedd" {
		attributes = append(attributes, dutyCycleAttr)
	}
	a, err := c.Query(ctx, "condor_status", attributes, "-"+kind)
	var daemons []Daemon
	for _, ad := range a.Ads {
		dutyCycle, _ := classad.Context{My: ad}.Attr(classad.NameOf(dutyCycleAttr)).Float()
		daemons = append(daemons, Daemon{
			DutyCycle:    dutyCycle,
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
	text, err := c.Text(ctx, "condor_version")
	if fields := strings.Fields(text); err == nil && len(fields) > 1 && fields[0] == "$CondorVersion:" {
		return fields[1]
	}
	return ""
}

// LocalSchedd returns this host's schedd, which must be running.
func (c *Client) LocalSchedd(ctx context.Context) (Daemon, error) {
	path, err := c.FileSetting(ctx, "SCHEDD", "SCHEDD_DAEMON_AD_FILE")
	if err != nil {
		return Daemon{}, err
	}
	file, err := os.Open(path)
	if err != nil {
		return Daemon{}, fmt.Errorf("the schedd is not running: %w", err)
	}
	defer file.Close()
	ad, err := classad.NewReader(file, path).Next()
	if err != nil {
		return Daemon{}, err
	}
	return Daemon{Name: steer.Text(ad, "Name"), Address: steer.Text(ad, "MyAddress")}, nil
}

// Queue returns the jobs of one schedd, and nothing else of the pool.
func (c *Client) Queue(ctx context.Context, schedd string, needs *pool.Needs) (*pool.Ads, error) {
	jobs, err := c.queue(ctx, schedd, needs.Spellings())
	ads := &pool.Ads{Time: time.Now(), HasJobs: true, Schedds: []string{schedd}}
	add(ads, jobs)
	return ads, err
}
