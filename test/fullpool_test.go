package test

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"condor-balancer/internal/sim/workload"
)

// fullPool is a grid site at which every group always has a backlog. The narrow jobs come first, and fill it.
type fullPool struct {
	// It has so many partitionable nodes of so many cores, and static slots beside them.
	nodes, nodeCores, staticSlots int
	// lifetime is a job's median run time. All other times follow from it.
	lifetime time.Duration
	seed     uint64
}

// hundredCores has shares that are whole jobs, but for the 34 cores of astro.multi.
func hundredCores(lifetime time.Duration, seed uint64) fullPool {
	return fullPool{nodes: 5, nodeCores: 16, staticSlots: 20, lifetime: lifetime, seed: seed}
}

func (f fullPool) cores() int { return f.nodes*f.nodeCores + f.staticSlots }

// A run lasts so many lifetimes from when the wide jobs come, and is judged without its first quarter.
const lifetimesInARun = 20

func (f fullPool) wideJobsCome() time.Duration { return f.lifetime }
func (f fullPool) judgedFrom() time.Duration   { return f.wideJobsCome() + f.lifetime*lifetimesInARun/4 }
func (f fullPool) ends() time.Duration         { return f.wideJobsCome() + f.lifetime*lifetimesInARun }

// worklife stands for the site's CLAIM_WORKLIFE. A claim runs two or three jobs.
func (f fullPool) worklife() time.Duration { return 2 * f.lifetime }

// backlog is the jobs of one owner.
type backlog struct {
	owner, group string
	cores        int
	// share is the owner's part of the group's quota, as a share of the pool.
	share float64
}

const wideGroup, wideCores = "astro.multi", 8

var (
	backlogs = []backlog{
		{"al", "astro.single", 1, 0.06},
		{"bo", "bio", 1, 0.25},
		{"cy", "local", 1, 0.15},
		{"di", "local", 1, 0.15},
		{"eve", "other", 1, 0.05},
		{"ada", wideGroup, wideCores, 0.34},
	}
	gridGroups = []string{wideGroup, "astro.single", "bio", "local", "other"}
)

// runTimes returns more of them than any policy gets through. They are log-normal, and no job declares its own.
func (f fullPool) runTimes(b backlog) []time.Duration {
	random := workload.Random(f.seed<<8 + uint64(b.owner[0]) + uint64(b.owner[1]))
	const sigma = 0.3
	// Under stock, the smallest groups may get all that the wide jobs are due.
	times := make([]time.Duration, f.cores()*2/3/b.cores*(lifetimesInARun+1)+f.maxIdle(b))
	for i := range times {
		times[i] = time.Duration(float64(f.lifetime) * math.Exp(sigma*random.NormFloat64())).Round(time.Second)
	}
	return times
}

func (f fullPool) jobsDue(b backlog) float64 { return b.share * float64(f.cores()/b.cores) }

// maxIdle makes a backlog: more jobs than an owner can start in two of admission's cycles.
func (f fullPool) maxIdle(b backlog) int {
	jobs := max(int(2*f.jobsDue(b)), 24)
	if b.group == "astro.single" { // which gets what the wide jobs leave
		jobs += int(f.dues()[wideGroup])
	}
	return jobs
}

// shares is the cores that each group ran on, on average.
type shares map[string]float64

func (s shares) total() (cores float64) {
	for _, group := range gridGroups {
		cores += s[group]
	}
	return cores
}

func (f fullPool) dues() shares {
	dues := shares{}
	for _, b := range backlogs {
		dues[b.group] += b.share * float64(f.cores())
	}
	return dues
}

// The ways in which the pool is run.
const (
	stock       = "stock"
	tunedDefrag = "defrag"
	clearing    = "clearing"
	admission   = "admission"
	allFeatures = "every-feature"
)

// policy returns the balancer's config for a way, or "" for one without it. cycle is the usual time between cycles.
func (f fullPool) policy(way string, cycle time.Duration) string {
	const clears = "BALANCER_CLEAR_FOR_WIDE_JOBS = true\n"
	features := map[string]string{
		clearing:  clears,
		admission: "BALANCER_ADMISSION = true\n",
		allFeatures: clears + fmt.Sprintf(`BALANCER_ADMISSION = true
BALANCER_RULES = host
BALANCER_RULE_host_SCOPE = Machine
BALANCER_RULE_host_PARTITION = Owner
BALANCER_RULE_host_LIMIT = %d
BALANCER_QUOTAS = bio
BALANCER_QUOTA_bio_MIN_CPUS = 20%%
BALANCER_QUOTA_bio_USERS = bo
BALANCER_FENCE_BLACK_HOLES = true
`, f.nodeCores*3/4),
	}[way]
	if features == "" {
		return ""
	}
	if way == admission {
		cycle = f.lifetime / 2
	}
	var config strings.Builder
	config.WriteString("BALANCER_MODE = act\n" + features)
	for _, knob := range []struct {
		name   string
		cycles time.Duration
	}{
		{"INTERVAL", 1}, {"WIDE_WAIT", 2}, {"LEASE_TIME", 10}, {"FLEX_DELAY", 10},
		{"RESERVATION_TIME", 15}, {"ADMISSION_TIMEOUT", 30},
	} {
		fmt.Fprintf(&config, "BALANCER_%s = %.0f\n", knob.name, (knob.cycles * cycle).Seconds())
	}
	return config.String()
}

func (f fullPool) row(way string, got shares) string {
	row := fmt.Sprintf("| %-13s | %d |", way, f.seed)
	for _, group := range gridGroups {
		row += fmt.Sprintf(" %.1f (%.0f%%) |", got[group], 100*got[group]/f.dues()[group])
	}
	return row + fmt.Sprintf(" %.1f%% |", 100*got.total()/float64(f.cores()))
}

// judge logs a table of what each way gave, and holds those that were run to their targets.
func (f fullPool) judge(t *testing.T, got map[string]shares) {
	t.Helper()
	t.Log("| Way | Seed |", strings.Join(gridGroups, " | "), "| Use |")
	for _, way := range []string{stock, tunedDefrag, clearing, admission, allFeatures} {
		if got[way] != nil {
			t.Log(f.row(way, got[way]))
		}
	}
	for _, group := range gridGroups {
		for _, way := range []string{clearing, allFeatures} {
			if got[way] != nil && got[way][group] < 0.9*f.dues()[group] {
				t.Errorf("%s: %s gets under 90%% of its due", way, group)
			}
		}
		// On a large pool, chance alone moves a share by more than one job.
		oneJob := max(1, f.dues()[group]/100)
		if group == wideGroup {
			oneJob = max(oneJob, wideCores)
		}
		if got[admission] != nil && got[stock] != nil && math.Abs(got[admission][group]-got[stock][group]) > oneJob {
			t.Errorf("admission: %s is not within one job of what stock gives it", group)
		}
	}
	for way, least := range map[string]float64{clearing: 0.97, admission: 0.98} {
		if got[way] != nil && got[way].total() < least*got[stock].total() {
			t.Errorf("%s: use is under %g of stock's", way, least)
		}
	}
	idle := func(way string) float64 { return float64(f.cores()) - got[way].total() }
	if got[clearing] != nil && got[tunedDefrag] != nil && idle(clearing) > idle(tunedDefrag)/2 {
		t.Errorf("clearing leaves %.1f cores idle, and condor_defrag %.1f", idle(clearing), idle(tunedDefrag))
	}
}
