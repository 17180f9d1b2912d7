// Package usage keeps, hour by hour, how a pool was used, so that the time before the balancer acted can be compared
// with the time after. docs/operations.md defines the format.
package usage

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/census"
	"condor-balancer/internal/statefile"
)

// FileName is the record's name in the state folder.
const FileName = "usage.json"

// Version is the format that this release writes, and the newest that it reads.
const Version = 1

// Kept is how much the record holds. Hours are counted for that, and not dated, so that no wrong clock can empty it.
const Kept = 180 * 24 * time.Hour

// Record is the hours so far, the oldest first.
type Record struct {
	Version int `json:"version"`
	// ActingSince is when the balancer first could act. It is zero until then.
	ActingSince time.Time `json:"actingSince,omitzero"`
	// Seen is the last look at the pool, and Counted has the starts shortly before it, by job, as Unix times.
	Seen    time.Time        `json:"seen,omitzero"`
	Counted map[string]int64 `json:"counted,omitempty"`
	// Doubted is the time of a look that was left out, since the clock seemed wrong.
	Doubted time.Time `json:"doubted,omitzero"`
	Hours   []Hour    `json:"hours"`
}

// Hour is what was seen in one hour, or in the part of it before or after ActingSince. Its sums are over seconds.
type Hour struct {
	Start  time.Time `json:"start"`
	Acting bool      `json:"acting,omitempty"`

	Seconds         float64 `json:"seconds"`
	CoreSeconds     float64 `json:"coreSeconds"`
	UsedCoreSeconds float64 `json:"usedCoreSeconds"`
	IdleCoreSeconds float64 `json:"idleCoreSeconds,omitempty"` // reserved, and free
	// ViolationSeconds counts each violation, and BrokenSeconds the time with any.
	ViolationSeconds float64 `json:"violationSeconds,omitempty"`
	BrokenSeconds    float64 `json:"brokenSeconds,omitempty"`

	Waits [len(Widths)]Waits `json:"waits"`
}

// Look is the pool in one cycle.
type Look struct {
	State      *pool.State
	Acting     bool
	Violations int
	IdleCores  pool.Cores
	// Interval is the time between cycles. A much longer gap is time that nobody saw.
	Interval time.Duration
}

// lateBy is how long after a start its ad may first show it.
const lateBy = 10 * time.Minute

// Observe adds the time since the last look, and the waits of the jobs that have started. At the first look those are
// all that the queues and the histories tell of.
func (r *Record) Observe(look Look) {
	now := look.State.Now
	r.Version = Version
	if !r.believes(now) {
		return
	}
	if look.Acting && r.ActingSince.IsZero() {
		r.ActingSince = now
	}
	if passed := now.Sub(r.Seen); passed > 0 && passed <= 3*look.Interval+lateBy {
		r.hourOf(r.Seen).addTime(look, passed.Seconds())
	}
	r.countStarts(look.State)
	r.Seen = now
	r.Hours = r.Hours[max(len(r.Hours)-int(Kept/time.Hour)-1, 0):]
}

// longestAbsence is the longest time between two looks that is believed at once.
const longestAbsence = 30 * 24 * time.Hour

// believes a clock that has gone back, or far ahead, only if the next look agrees.
func (r *Record) believes(now time.Time) bool {
	follows := func(earlier time.Time) bool { return !now.Before(earlier) && now.Sub(earlier) < longestAbsence }
	believed := r.Seen.IsZero() || follows(r.Seen) || follows(r.Doubted)
	r.Doubted = time.Time{}
	if !believed {
		r.Doubted = now
	}
	return believed
}

func (h *Hour) addTime(look Look, seconds float64) {
	use := census.Of(look.State)
	h.Seconds += seconds
	h.CoreSeconds += seconds * float64(use.TotalCpus)
	for _, j := range look.State.Jobs {
		if j.Root != nil {
			h.UsedCoreSeconds += seconds * float64(j.Size(look.State.Now).Cpus)
		}
	}
	h.IdleCoreSeconds += seconds * float64(look.IdleCores)
	h.ViolationSeconds += seconds * float64(look.Violations)
	h.BrokenSeconds += seconds * float64(min(look.Violations, 1))
}

// countStarts takes only a job's first start, since a later one may be our own doing.
func (r *Record) countStarts(state *pool.State) {
	now := state.Now
	from := slices.MaxFunc([]time.Time{r.Seen.Add(-lateBy), now.Add(-Kept)}, time.Time.Compare)
	if r.Counted == nil {
		r.Counted = map[string]int64{}
	}
	for _, j := range slices.Concat(state.Jobs, state.Finished()) {
		_, counted := r.Counted[j.ID]
		if counted || j.StandIn || j.Starts > 1 || !j.Started.After(from) || j.Started.After(now) || !j.WantsSlot(now) {
			continue
		}
		if submitted := j.Submitted(now); !submitted.IsZero() {
			r.Counted[j.ID] = j.Started.Unix()
			r.hourOf(j.Started).Waits[WidthOf(j.Cores(now))].add(max(j.Started.Sub(submitted), 0))
		}
	}
	maps.DeleteFunc(r.Counted, func(_ string, started int64) bool { return started <= now.Add(-lateBy).Unix() })
}

func (r *Record) hourOf(t time.Time) *Hour {
	wanted := Hour{Start: t.Truncate(time.Hour).UTC(), Acting: !r.ActingSince.IsZero() && !t.Before(r.ActingSince)}
	order := func(h Hour) int64 {
		if h.Acting {
			return h.Start.Unix() + 1
		}
		return h.Start.Unix()
	}
	i, found := slices.BinarySearchFunc(r.Hours, wanted, func(a, b Hour) int { return cmp.Compare(order(a), order(b)) })
	if !found {
		r.Hours = slices.Insert(r.Hours, i, wanted)
	}
	return &r.Hours[i]
}

// Clone returns a copy that later looks leave as it is.
func (r *Record) Clone() *Record {
	c := *r
	c.Counted = maps.Clone(r.Counted)
	c.Hours = slices.Clone(r.Hours)
	for i := range c.Hours {
		for width := range c.Hours[i].Waits {
			c.Hours[i].Waits[width].Counts = maps.Clone(c.Hours[i].Waits[width].Counts)
		}
	}
	return &c
}

// Versions is for package statefile.
func (r *Record) Versions() (stored, newest int) { return r.Version, Version }

// Load reads the record in a state folder. It is empty if no daemon has stored one.
func Load(folder string) (*Record, error) {
	r := &Record{}
	if _, err := statefile.Load(filepath.Join(folder, FileName), r); err != nil {
		return nil, err
	}
	return r, nil
}

// Save stores the record in a state folder.
func (r *Record) Save(folder string) error { return statefile.Save(filepath.Join(folder, FileName), r) }
