package usage

import (
	"cmp"
	"math"
	"slices"
	"time"

	"condor-balancer/internal/plan/explain"
)

// Span is a period with what its cores did, and who got them.
type Span struct {
	Since time.Time `json:"since"`
	Until time.Time `json:"until"`
	Period
	// These have the worst first.
	CoreUse []CauseHours `json:"coreUse"`
	GPUUse  []CauseHours `json:"gpuUse"`
	// All is every job. Groups and Users have those that got most first.
	All    Party   `json:"all"`
	Groups []Party `json:"groups"`
	Users  []Party `json:"users"`
}

// CauseHours is the core-hours, or the GPU-hours, that had one cause.
type CauseHours struct {
	Cause explain.Cause `json:"cause"`
	Hours float64       `json:"hours"`
	Share float64       `json:"share"`
}

// Party is how a group or a user fared. A figure that nobody measured is null.
type Party struct {
	Name      string  `json:"name"`
	CoreHours float64 `json:"coreHours"`
	GPUHours  float64 `json:"gpuHours"`
	// DueHours is in slot weight, for the time that a daemon watched. OfDue is what they had then, as a share of that.
	DueHours *float64 `json:"dueHours"`
	OfDue    *float64 `json:"ofDue"`
	Waits    Waited   `json:"waits"`
	// These are what their jobs used, as a share of what they had. For memory, that is each job's peak.
	CoreEfficiency   *float64 `json:"coreEfficiency"`
	MemoryEfficiency *float64 `json:"memoryEfficiency"`
	GPUEfficiency    *float64 `json:"gpuEfficiency"`
	// LostCoreHours were thrown away by evictions and holds, anyone's.
	LostCoreHours float64 `json:"lostCoreHours"`
}

func newSpan(hours []*Hour, since, until time.Time) Span {
	s := Span{Since: since.UTC(), Until: until.UTC(), Period: newPeriod(hours)}
	var cores, gpus map[explain.Cause]float64
	accounts := map[Who]*Account{}
	last := lastLooked(hours)
	for _, h := range hours {
		for cause, seconds := range h.Cores {
			addTo(&cores, cause, seconds)
		}
		for cause, seconds := range h.GPUs {
			addTo(&gpus, cause, seconds)
		}
		for who, account := range h.Accounts {
			if h != last {
				account.Waiting = Waits{}
			}
			addAccount(accounts, who, &account)
		}
	}
	s.CoreUse, s.GPUUse = worstFirst(cores), worstFirst(gpus)
	var all Account
	groups, users := map[string]*Account{}, map[string]*Account{}
	for who, account := range accounts {
		all.add(account)
		addAccount(groups, who.Group, account)
		addAccount(users, who.User, account)
	}
	s.All, s.Groups, s.Users = newParty("all", &all), newParties(groups), newParties(users)
	return s
}

func addAccount[K comparable](accounts map[K]*Account, key K, more *Account) {
	if accounts[key] == nil {
		accounts[key] = &Account{}
	}
	accounts[key].add(more)
}

func worstFirst(seconds map[explain.Cause]float64) []CauseHours {
	total := 0.0
	for _, cause := range explain.Causes {
		total += seconds[cause]
	}
	all := []CauseHours{}
	for _, cause := range explain.Causes {
		if seconds[cause] > 0 {
			all = append(all, CauseHours{cause, seconds[cause] / hour, seconds[cause] / total})
		}
	}
	slices.SortStableFunc(
		all,
		func(a, b CauseHours) int { return cmp.Compare(b.Cause.Loss(b.Hours), a.Cause.Loss(a.Hours)) },
	)
	return all
}

// tidy keeps the order in which sums were added from showing in their last digits.
func tidy(figure float64) float64 { return math.Round(1e6*figure) / 1e6 }

func tidied(figure *float64) *float64 {
	if figure != nil {
		*figure = tidy(*figure)
	}
	return figure
}

func newParty(name string, a *Account) Party {
	p := Party{
		Name: name, CoreHours: tidy(a.Cores / hour), GPUHours: tidy(a.GPUs / hour), LostCoreHours: tidy(a.Lost / hour),
		Waits: newWaited(a.Waits, a.Waiting), OfDue: tidied(Efficiency{a.Used, a.Due}.Share()),
		CoreEfficiency: tidied(a.OfCores.Share()), MemoryEfficiency: tidied(a.OfMemory.Share()),
		GPUEfficiency: tidied(a.OfGPUs.Share()),
	}
	if a.Due+a.Used > 0 {
		p.DueHours = new(tidy(a.Due / hour))
	}
	return p
}

func newParties(accounts map[string]*Account) []Party {
	parties := []Party{}
	for name, account := range accounts {
		parties = append(parties, newParty(name, account))
	}
	slices.SortFunc(parties, func(a, b Party) int {
		return cmp.Or(cmp.Compare(b.CoreHours, a.CoreHours), cmp.Compare(a.Name, b.Name))
	})
	return parties
}

// Timeline has averages, in cores, for each of some steps of time.
type Timeline struct {
	Starts []time.Time
	// Causes and Dues are 0 for a step that nobody watched.
	Causes       map[explain.Cause][]float64
	Groups, Dues map[string][]float64
}

const mostSteps = 200

func newTimeline(hours []*Hour) Timeline {
	t := Timeline{Causes: map[explain.Cause][]float64{}, Groups: map[string][]float64{}, Dues: map[string][]float64{}}
	if len(hours) == 0 {
		return t
	}
	step, end := time.Hour, cmp.Or(lastLooked(hours).Looked, hours[len(hours)-1].Start.Add(time.Hour))
	if end.Sub(hours[0].Start) > mostSteps*time.Hour || hours[0].Accounts == nil && end.Sub(hours[0].Start) > 2*day {
		step = day
	}
	first := hours[0].Start.Truncate(step)
	stepOf := func(h *Hour) int { return int(min(h.Start.Sub(first), 2*Kept) / step) }
	watched := make([]float64, stepOf(hours[len(hours)-1])+1)
	for i := range watched {
		t.Starts = append(t.Starts, first.Add(time.Duration(i)*step))
	}
	for _, h := range hours {
		watched[stepOf(h)] += h.Seconds
	}
	for _, h := range hours {
		i := stepOf(h)
		length := max(earliest(t.Starts[i].Add(step), end).Sub(latest(t.Starts[i], hours[0].Start)), time.Minute).Seconds()
		for cause, seconds := range h.Cores {
			lineOf(t.Causes, cause, len(watched))[i] += seconds / watched[i]
		}
		for who, account := range h.Accounts {
			lineOf(t.Groups, who.Group, len(watched))[i] += account.Cores / length
			if account.Due > 0 && watched[i] > 0 {
				lineOf(t.Dues, who.Group, len(watched))[i] += account.Due / watched[i]
			}
		}
	}
	return t
}

func lineOf[K comparable](lines map[K][]float64, key K, steps int) []float64 {
	if lines[key] == nil {
		lines[key] = make([]float64, steps)
	}
	return lines[key]
}
