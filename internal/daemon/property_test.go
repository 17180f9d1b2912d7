package daemon_test

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"condor-balancer/internal/classad"
	. "condor-balancer/internal/daemon/daemontest"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/sim/workload"
)

var seeds = flag.Uint64("seeds", 200, "how many random pools to bring to rest")

// everything turns all features on, with no cool-down or cap that could hide two of them fighting over a job.
func everything(random *rand.Rand) string {
	return fmt.Sprintf(`BALANCER_MODE = act
BALANCER_RULES = host rack
BALANCER_RULE_host_SCOPE = Machine
BALANCER_RULE_host_PARTITION = Owner
BALANCER_RULE_host_LIMIT = %d
BALANCER_RULE_host_PREVENT = %s
BALANCER_RULE_rack_SCOPE = Rack
BALANCER_RULE_rack_PARTITION = Owner
BALANCER_RULE_rack_LIMIT = %s
BALANCER_ADMISSION = %t
BALANCER_CLEAR_FOR_WIDE_JOBS = true
BALANCER_WIDE_MAX_NODES = 2
BALANCER_WIDE_CORE_HOURS_PER_DAY = 1e6
BALANCER_QUOTA_EVICTION = %t
BALANCER_PROFILES = small large
BALANCER_PROFILE_small_CPUS = 4
BALANCER_PROFILE_large_CPUS = 8
BALANCER_QUOTAS = g0 g1
BALANCER_QUOTA_g0_USERS = *
BALANCER_QUOTA_g0_MIN_CPUS = %d
BALANCER_QUOTA_g1_USERS = *
BALANCER_QUOTA_g1_MIN_NODES = %d large
BALANCER_SOLVER_EFFORT = 0.005
BALANCER_COOL_DOWN = 0
BALANCER_FENCE_TIME = 10m
BALANCER_MAX_MOVES_PER_JOB = 99
BALANCER_MAX_MOVES_PER_HOST = 999
BALANCER_MAX_MOVES_PER_GROUP = 999
BALANCER_MAX_MOVES_PER_HOUR = 999
BALANCER_MAX_LOST_CORE_HOURS_PER_DAY = 1e6
`, 2+random.IntN(4), []string{"auto", "none"}[random.IntN(2)], []string{"8", "80%"}[random.IntN(2)],
		random.IntN(2) == 0, random.IntN(2) == 0,
		1+random.IntN(16), 1+random.IntN(2))
}

// randomClasses has owners 0 and 1 in groups with a minimum. Owner 3 never opts in.
func randomClasses() (classes []*workload.Class) {
	for owner := range 4 {
		name := fmt.Sprint("user", owner)
		attributes := []classad.Attribute{pool.Set("AllowPreemption", classad.BoolValue(owner != 3))}
		if owner < 2 {
			attributes = append(attributes, pool.SetText("AccountingGroup", fmt.Sprintf("g%d.%s", owner, name)))
		}
		for _, cores := range []pool.Cores{1, 1, 2, 8} {
			classes = append(classes, workload.NewClass(name, Size(cores), attributes...))
		}
	}
	return classes
}

func turn(t *testing.T, r *Rig) error {
	t.Helper()
	err := errors.Join(r.Daemon.Cycle(t.Context()), r.Daemon.Settle(t.Context(), r.Uptime()+time.Minute))
	r.Advance(time.Minute)
	for _, j := range r.Queue() {
		if j.Owner == "user3" && j.Evictions > 0 {
			t.Fatalf("%+v had not opted in\n%s", j, &r.Log)
		}
	}
	return err
}

func randomPool(random *rand.Rand, classes []*workload.Class) *workload.Scenario {
	s := PoolOf(8, 8, 8, 8, 8, 8)
	for node := range s.Nodes {
		for free := pool.Cores(random.IntN(9)); free > 1; {
			class := classes[4*random.IntN(4)+random.IntN(3)]
			count := 1 + random.IntN(int(free/class.Request.Cpus))
			s.Place(class, count, node, time.Duration(1+random.IntN(120))*time.Minute, Forever)
			free -= pool.Cores(count) * class.Request.Cpus
		}
	}
	for range random.IntN(5) {
		s.Add(classes[random.IntN(len(classes))], 1+random.IntN(6), 0, Forever)
	}
	return s
}

// turnsWithoutFlapping lets wide jobs choose again, since their waits and the forecasts change with time alone.
// But no node that they have given up may be reserved again.
func turnsWithoutFlapping(t *testing.T, r *Rig, seed uint64, turns int) {
	t.Helper()
	lastReserved := map[string]int{}
	for i := range turns {
		for _, kept := range r.Journal.Controls().Reservations {
			if last, was := lastReserved[kept.Slot.Machine]; was && last < i-1 {
				t.Fatalf("seed %d: %s was given up, and is reserved again\n%s", seed, kept.Slot.Machine, &r.Log)
			}
			lastReserved[kept.Slot.Machine] = i
		}
		Check(t, turn(t, r))
	}
}

func TestASteadyPoolComesToRest(t *testing.T) {
	t.Parallel()
	purposes := map[action.Purpose]int{}
	count := *seeds
	if testing.Short() {
		count = 20
	}
	for seed := range count {
		random := workload.Random(seed)
		classes := randomClasses()
		s := randomPool(random, classes)
		r := NewRig(t, s, everything(random), "")
		for range 40 {
			Check(t, turn(t, r))
		}
		before := r.Journal.History()
		turnsWithoutFlapping(t, r, seed, 25)
		after := r.Journal.History()
		trips := map[string]bool{}
		for _, e := range after.Events[len(before.Events):] {
			forAWideJob := strings.Contains(e.Detail, "MiB for user")
			if e.Kind != "kept waiting" && !forAWideJob {
				t.Fatalf("seed %d: still %+v", seed, e)
			}
		}
		for _, m := range after.Records {
			// A job that is sent back to where it was moved from shows one feature undoing another.
			purposes[m.Purpose]++
			if m.Outcome.Failed() || trips[m.Job.ID+m.To.Machine] || m.Number > uint64(len(before.Records)) {
				t.Fatalf("seed %d: %+v\n%s", seed, m, &r.Log)
			}
			trips[m.Job.ID+m.From.Machine] = m.Outcome.Succeeded()
		}
		if left := r.Daemon.Status().Plan.Moves; len(left) > 0 {
			t.Fatalf("seed %d: the plan still has %+v", seed, left)
		}
	}
	t.Log(purposes)
	if len(purposes) != 3 && !testing.Short() {
		t.Error("not every feature made a move")
	}
}
