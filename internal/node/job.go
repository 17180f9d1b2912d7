package node

import (
	"errors"
	"time"

	"condor-balancer/internal/cgroup"
	"condor-balancer/internal/pool"
)

// job is a running job whose cgroup and slot are both known.
type job struct {
	cgroup.Job
	slot      *pool.Slot
	guarantee cgroup.Bytes
	limit     cgroup.Bytes // as the kernel has it
	peak      cgroup.Bytes // without the page cache
	measured  time.Time

	// The job last rose above its peak at that time, by that much in a second.
	grew   time.Time
	growth cgroup.Bytes

	// asked is the loan that it last wanted.
	asked cgroup.Bytes
	// promised is the loan that the startd has been asked to keep for it.
	promised cgroup.Bytes
	told     bool // that it is refused more
}

// loan returns how far the job's limit is above its guarantee.
func (j *job) loan() cgroup.Bytes {
	if j.limit == cgroup.Unlimited {
		return 0
	}
	return roundedUp(max(j.limit-j.guarantee, 0))
}

func roundedUp(amount cgroup.Bytes) cgroup.Bytes {
	return (amount + cgroup.MiB - 1) / cgroup.MiB * cgroup.MiB
}

// growsFor is how long after its last growth a job is expected to go on.
const growsFor = 30 * time.Second

func (j *job) isGrowing(now time.Time) bool { return now.Sub(j.grew) < growsFor }

func (j *job) measure(now time.Time) error {
	held, err := j.Total()
	if err == nil && held > j.peak {
		held, err = j.Held()
	}
	limit, limitErr := j.Limit()
	if err := errors.Join(err, limitErr); err != nil {
		return err
	}
	j.limit = limit
	// Use wavers a little in a job that is at rest.
	if rise := held - j.peak; rise > j.guarantee/256 {
		since := j.measured
		if since.IsZero() {
			since = j.slot.JobStart()
		}
		rate := cgroup.Bytes(float64(rise) / max(now.Sub(since), briefWait).Seconds())
		if !j.isGrowing(now) {
			j.growth = 0
		}
		j.growth = max(j.growth, rate)
		j.grew = now
		j.peak = held
	}
	j.measured = now
	return nil
}

// used returns the loan that a job has needed, with some room. That is never taken back.
func (j *job) used() cgroup.Bytes {
	if j.peak <= j.guarantee-j.guarantee/64 {
		return 0
	}
	return roundedUp(j.peak + j.peak/8 - j.guarantee)
}

// ahead is for how many seconds of growth a job is given room. A loan takes about one to make.
const ahead = 10

// wanted returns the loan that a job should have. One that is still enough is not changed, which spares the collector.
func (j *job) wanted(now time.Time) cgroup.Bytes {
	if !j.isGrowing(now) || j.peak < j.guarantee/2 {
		return j.used()
	}
	// Many jobs grow fast at their start, and all that is lent to them is kept from new ones.
	room := min(max(ahead*j.growth, j.peak/4), max(j.peak, j.guarantee))
	if j.peak+room*3/4 <= j.guarantee+j.asked {
		return max(j.asked, j.used())
	}
	return roundedUp(max(j.peak+room-j.guarantee, 0))
}
