// Package backlog spares a schedd from sending, in each cycle, the jobs that wait for admission.
package backlog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/htcondor/command"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/steer"
)

// Cache is the jobs that wait for admission in one schedd. They cannot start, and nothing is evicted for them, so
// their ads need not be read in each cycle. One is read again when its status or its deadline changes, and so at
// least once in BALANCER_ADMISSION_TIMEOUT.
type Cache struct {
	attributes []string // that were asked for
	jobs       []waitingJob
	asOf       time.Time
	// renewedTo is the deadline that we have given jobs since then, or 0. It may be among the others, as when the
	// timeout has been lowered.
	renewedTo int64
}

// Queue is a schedd's. An empty constraint picks every job, and nil attributes are all.
type Queue interface {
	Jobs(ctx context.Context, attributes []string, constraint string) (command.Answer, error)
	// Count returns -1 if the schedd does not say.
	Count(ctx context.Context, constraint string) (int, error)
}

// NoteRenewal has the jobs with a new deadline read again. A cycle gives them all the same, after its reading.
func (b *Cache) NoteRenewal(deadline time.Time) { b.renewedTo = deadline.Unix() }

type waitingJob struct {
	jobNumber
	ad              *classad.Ad
	since, deadline int64
}

type jobNumber struct{ cluster, proc int64 }

// smallBacklog is as many jobs as are simply read again.
const smallBacklog = 2000

var (
	clusterAttr, procAttr = classad.NameOf("ClusterId"), classad.NameOf("ProcId")
	statusAttr, sinceAttr = classad.NameOf("JobStatus"), classad.NameOf("EnteredCurrentStatus")
	deadlineAttr          = classad.NameOf(steer.WaitAttr)
)

// integerIn is 0 for anything but a literal, so that no owner's expression is evaluated here.
func integerIn(ad *classad.Ad, name classad.Name) (n int64) {
	if e := ad.Lookup(name); e != nil {
		value, _ := e.Constant()
		n, _ = value.Int()
	}
	return n
}

func numberOf(ad *classad.Ad) jobNumber {
	return jobNumber{integerIn(ad, clusterAttr), integerIn(ad, procAttr)}
}

func remember(ads []*classad.Ad, attributes []string, asOf time.Time) Cache {
	b := Cache{attributes: attributes, asOf: asOf}
	for _, ad := range ads {
		since, deadline := integerIn(ad, sinceAttr), integerIn(ad, deadlineAttr)
		if pool.Status(integerIn(ad, statusAttr)) == pool.Idle && since > 0 && deadline > asOf.Unix() {
			b.jobs = append(b.jobs, waitingJob{numberOf(ad), ad, since, deadline})
		}
	}
	return b
}

// maxUnread is how many new attributes a constraint tests for, before it is cheaper to read all jobs again.
const maxUnread = 64

// unread returns those of some attributes that were not asked for.
func (b *Cache) unread(attributes []string) []string {
	return slices.DeleteFunc(slices.Clone(attributes), func(name string) bool {
		_, found := slices.BinarySearch(b.attributes, name)
		return found
	})
}

// serves reports whether the remembered jobs are worth keeping for a reading of some attributes, or with nil of all.
func (b *Cache) serves(attributes []string) bool {
	return len(b.jobs) > smallBacklog && attributes != nil && len(b.unread(attributes)) <= maxUnread
}

// unchanged returns the jobs that probably are as they were, and a constraint that is true of those that really are.
// An admission or a new deadline takes a job out of the constraint, and so does having an unread attribute.
func (b *Cache) unchanged(now time.Time, attributes []string) (jobs []waitingJob, constraint string) {
	since := b.asOf.Add(-2 * time.Second).Unix()
	soonest := now.Add(5 * time.Second).Unix()
	var latest int64
	for _, j := range b.jobs {
		latest = max(latest, j.deadline)
		if j.since < since && j.deadline > soonest && j.deadline != b.renewedTo {
			jobs = append(jobs, j)
		}
	}
	inRange := fmt.Sprintf("%[1]s > %[2]d && %[1]s <= %[3]d && JobStatus == 1 && EnteredCurrentStatus < %[4]d",
		steer.WaitAttr, soonest, latest, since)
	terms := []string{inRange, fmt.Sprintf("%s != %d", steer.WaitAttr, b.renewedTo)}
	for _, name := range b.unread(attributes) {
		terms = append(terms, fmt.Sprintf(`size(unparse(%s) ?: "") == 0`, name))
	}
	return jobs, strings.Join(terms, " && ")
}

var errUnknownJobs = errors.New("the schedd has waiting jobs that were never read")

// Read returns a whole queue, and whether a part of that is from the cache, which it brings up to date.
func (b *Cache) Read(
	ctx context.Context, q Queue, attributes []string, now time.Time,
) (jobs command.Answer, remembered bool, err error) {
	remembered = b.serves(attributes)
	if remembered {
		jobs, err = b.readChanges(ctx, q, attributes, now)
		remembered = !errors.Is(err, errUnknownJobs)
	}
	if !remembered {
		jobs, err = q.Jobs(ctx, attributes, "")
	}
	if err == nil {
		*b = remember(jobs.Ads, attributes, now)
	}
	return jobs, remembered, err
}

func (b *Cache) readChanges(ctx context.Context, q Queue, attributes []string, now time.Time) (command.Answer, error) {
	kept, unchanged := b.unchanged(now, attributes)
	jobs, err := q.Jobs(ctx, attributes, "("+unchanged+") =!= true")
	if err != nil {
		return command.Answer{}, err
	}
	changed := numbersOf(jobs.Ads)
	kept = slices.DeleteFunc(kept, func(j waitingJob) bool { return changed[j.jobNumber] })
	kept, err = stillQueued(ctx, q, kept, unchanged)
	for _, j := range kept {
		jobs.Ads = append(jobs.Ads, j.ad)
	}
	return jobs, err
}

// stillQueued drops the jobs that were removed. A count tells whether any were, for much less than a list.
func stillQueued(ctx context.Context, q Queue, jobs []waitingJob, constraint string) ([]waitingJob, error) {
	count, err := q.Count(ctx, constraint)
	if err != nil || count == len(jobs) {
		return jobs, err
	}
	listed, err := q.Jobs(ctx, []string{"ClusterId", "ProcId"}, constraint)
	if err != nil {
		return nil, err
	}
	queued := numbersOf(listed.Ads)
	jobs = slices.DeleteFunc(jobs, func(j waitingJob) bool { return !queued[j.jobNumber] })
	if len(jobs) < len(queued) {
		return nil, errUnknownJobs
	}
	return jobs, nil
}

func numbersOf(ads []*classad.Ad) map[jobNumber]bool {
	numbers := make(map[jobNumber]bool, len(ads))
	for _, ad := range ads {
		numbers[numberOf(ad)] = true
	}
	return numbers
}
