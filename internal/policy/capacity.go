package policy

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/htcondor/config"
	"condor-balancer/internal/pool"
)

// Admission bounds how much work may be in matchmaking.
type Admission struct {
	On       bool
	Factors  [len(pool.ResourceNames)]float64 // each at least 1 once the policy is read
	Unit     *classad.Expr
	Ageing   time.Duration
	Timeout  time.Duration
	PerCycle int

	factor float64
}

const defaultFactor = 1.2

var factorKnobs = [...]string{
	"OVERCOMMIT_FACTOR_CPUS",
	"OVERCOMMIT_FACTOR_MEMORY",
	"OVERCOMMIT_FACTOR_DISK",
	"OVERCOMMIT_FACTOR_GPUS",
}

func (a *Admission) knobs() []Knob {
	knobs := []Knob{
		{"ADMISSION", "false", "Let work into matchmaking only while it fits in the pool times the factor.", boolean(&a.On)},
		{
			"OVERCOMMIT_FACTOR",
			"1.2",
			"The factor. One below 1.0, or NaN, falls back to 1.2 with a warning.",
			factor(&a.factor),
		},
	}
	for i, name := range factorKnobs {
		knobs = append(knobs, Knob{name, "", "The factor for " + pool.ResourceNames[i] + " alone.", factor(&a.Factors[i])})
	}
	return append(
		knobs,
		Knob{
			"ADMISSION_UNIT",
			"",
			"An expression over the job. One owner's waiting jobs with the same value are admitted together.",
			expression(&a.Unit),
		},
		Knob{
			"ADMISSION_AGEING",
			"30m",
			"Work that has waited this long is no longer overtaken by smaller work.",
			duration(&a.Ageing, 0),
		},
		Knob{
			"ADMISSION_TIMEOUT",
			"30m",
			"How long after the balancer's death waiting work is let in by itself.",
			duration(&a.Timeout, 10*time.Second),
		},
		Knob{
			"MAX_ADMISSIONS_PER_CYCLE",
			"20000",
			"Jobs admitted in one cycle. A larger unit is admitted alone.",
			integer(&a.PerCycle, 1),
		},
	)
}

// factor leaves what is out of range for settle to warn of.
func factor(field *float64) func(string) error {
	return func(value string) (err error) {
		var ok bool
		*field, ok = arithmetic(value)
		if !ok {
			*field, err = strconv.ParseFloat(value, 64)
			if err != nil {
				return errors.New("use a number of at least 1.0")
			}
		}
		if *field == 0 {
			*field = -1
		}
		return nil
	}
}

func (a *Admission) settle(c *config.Config) (warnings []*config.Problem) {
	check := func(knob string, value, otherwise float64) float64 {
		if value == 0 || value >= 1 && !math.IsInf(value, 0) {
			return cmp.Or(value, otherwise)
		}
		macro, _ := c.Definition(prefix + knob)
		cause := fmt.Sprintf(
			"%s%s is %q, and not a number of at least 1.0; %g is used instead",
			prefix,
			knob,
			macro.Raw,
			defaultFactor,
		)
		warnings = append(warnings, &config.Problem{Position: macro.Position, Cause: cause})
		return defaultFactor
	}
	a.factor = check("OVERCOMMIT_FACTOR", a.factor, defaultFactor)
	for i, knob := range factorKnobs {
		a.Factors[i] = check(knob, a.Factors[i], a.factor)
	}
	return warnings
}

// Wide is when and at what price a node is cleared for a wide job.
type Wide struct {
	On   bool
	Jobs *classad.Expr
	// BySize makes a job wide too if it needs half of the largest node's memory or disk, and less of its cores.
	BySize    bool
	After     time.Duration
	Nodes     Limit
	CoreHours float64
}

func (w *Wide) knobs() []Knob {
	return []Knob{
		{
			"CLEAR_FOR_WIDE_JOBS",
			"false",
			"Clear nodes for wide jobs, and keep their room wide, up to their share.",
			boolean(&w.On),
		},
		{
			"WIDE",
			"RequestCpus >= 4 || RequestGPUs > 0",
			"True for a job that counts as wide. " +
				"Unless this is set, so is one that needs half of the largest node's memory or disk.",
			condition(&w.Jobs),
		},
		{"WIDE_WAIT", "2m", "How long a wide job waits before a node is cleared for it.", duration(&w.After, 0)},
		{
			"WIDE_MAX_NODES",
			"33%",
			"How many nodes are cleared at once, as a number or a share. A share allows at least one.",
			w.Nodes.parse,
		},
		{
			"WIDE_CORE_HOURS_PER_DAY",
			"5000",
			"The idle and lost core-hours that one owner's wide jobs may cost in 24 hours.",
			number(&w.CoreHours, 0),
		},
	}
}

// Quotas are the minimums of accounting groups.
type Quotas struct {
	Profiles         []Profile // the smallest first
	Groups           []Quota
	Evict            bool
	FlexDelay        time.Duration
	Coordinator      *classad.Expr
	CoordinatorUsers []string

	ReservationTime time.Duration
	NewPerCycle     int
	Backfill        bool
	BackfillDelay   time.Duration
}

func (q *Quotas) knobs() []Knob {
	return []Knob{
		{"QUOTAS", "", "The accounting groups that have a minimum. Dots nest them.", q.parseGroups},
		{"PROFILES", "", "The names of the node profiles, the smallest first.", q.parseProfiles},
		{"QUOTA_EVICTION", "false", "Evict opted-in jobs that have nowhere to go, to meet a minimum.", boolean(&q.Evict)},
		{"FLEX_DELAY", "10m", "How long a group keeps what it no longer needs.", duration(&q.FlexDelay, 0)},
		{
			"COORDINATOR", "JobUniverse == 11 || WantParallelScheduling =?= true || (IsCoordinator =?= true && MayMark)",
			"True for a job whose node is never cleared. `MayMark` is true for the users below.", condition(&q.Coordinator),
		},
		{"COORDINATOR_USERS", "", "The owners whose `+IsCoordinator = true` is believed.", owners(&q.CoordinatorUsers)},
		{
			"RESERVATION_TIME",
			"15m",
			"How long after the balancer's death a reservation ends, for a group or for a wide job.",
			duration(&q.ReservationTime, 10*time.Second),
		},
		{"MAX_RESERVATIONS_PER_CYCLE", "20", "Nodes newly reserved in one cycle.", integer(&q.NewPerCycle, 0)},
		{"BACKFILL", "true", "Let a job use a reserved node if it should end before the room is free.", boolean(&q.Backfill)},
		{
			"BACKFILL_MAX_DELAY", "12h",
			"No job backfills that should end this much later than the room was first expected to be free.",
			duration(&q.BackfillDelay, 0),
		},
	}
}

// Group returns the index of the quota that an accounting group draws on: its own or its nearest ancestor's.
// It is -1 for none.
func (q *Quotas) Group(name string) int {
	for name != "" {
		for i := range q.Groups {
			if strings.EqualFold(q.Groups[i].Name, name) {
				return i
			}
		}
		name = name[:max(strings.LastIndexByte(name, '.'), 0)]
	}
	return -1
}

// Finder returns Group with a memory, for asking about many jobs.
func (q *Quotas) Finder() func(name string) int {
	known := map[string]int{}
	return func(name string) int {
		group, seen := known[name]
		if !seen {
			group = q.Group(name)
			known[name] = group
		}
		return group
	}
}

// Parent returns the index of the quota that a quota is nested in, or -1.
func (q *Quotas) Parent(group int) int {
	name := q.Groups[group].Name
	return q.Group(name[:max(strings.LastIndexByte(name, '.'), 0)])
}
