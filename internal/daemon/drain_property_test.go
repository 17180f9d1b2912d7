package daemon_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"condor-balancer/internal/daemon"
	. "condor-balancer/internal/daemon/daemontest"
	"condor-balancer/internal/plan"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/plan/maintain"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/pooltest"
	"condor-balancer/internal/sim"
	"condor-balancer/internal/sim/workload"
)

var randomDrains = flag.Uint64("drains", 40, "how many random pools to drain")

type dice struct{ *rand.Rand }

func oneOf[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

func (d dice) minutes(least, most int) time.Duration {
	return time.Duration(least+d.IntN(most-least+1)) * time.Minute
}

// class returns jobs that declare their true run time, and take all of their vacate time.
func (d dice) class(cores int, runTime time.Duration) *workload.Class {
	vacate := oneOf(d, 5*time.Second, 5*time.Second, 10*time.Minute, 10*time.Minute, 40*time.Minute)
	more := append(workload.Declaring(runTime), pool.SetInt("JobMaxVacateTime", vacate.Seconds()))
	if d.IntN(5) > 0 {
		more = append(more, workload.OptIn)
	}
	class := workload.NewClass(oneOf(d, "alice", "bob", "carol"), Size(pool.Cores(cores)), more...)
	class.Lingers = vacate
	if d.IntN(5) == 0 {
		return class.Checkpointing(d.minutes(5, 90))
	}
	return class
}

// pool has its first nodes full, to be drained, and the others partly so.
func (d dice) pool() (s *workload.Scenario, drained []string) {
	s = &workload.Scenario{Start: workload.Epoch.Add(time.Duration(d.IntN(3600)) * time.Second)}
	toDrain := 1 + d.IntN(3)
	for i := range toDrain + 1 + d.IntN(4) {
		size := Size(oneOf[pool.Cores](d, 4, 8, 16, 32))
		s.Nodes = append(
			s.Nodes,
			workload.NewNode(fmt.Sprint("node", i), "rack", size, pool.SetInt("MachineMaxVacateTime", 3600)),
		)
	}
	for i, node := range s.Nodes {
		left := int(node.Size.Cpus)
		if i < toDrain {
			drained = append(drained, fmt.Sprint("node", i))
		} else {
			left = d.IntN(left/oneOf(d, 1, 4) + 1)
		}
		for left > 0 {
			cores := min(oneOf(d, 1, 1, 2, 4), left)
			count := min(oneOf(d, 1, 4, 32), left/cores)
			age := d.minutes(1, oneOf(d, 60, 600))
			runTime := age + d.minutes(1, oneOf(d, 300, 1500))
			s.Place(d.class(cores, runTime), count, i, age, runTime)
			left -= count * cores
		}
	}
	if runTime := d.minutes(5, 300); d.IntN(4) == 0 {
		s.Add(d.class(1+d.IntN(4), runTime), 1+d.IntN(60), 0, runTime)
	}
	return s, drained
}

func (d dice) config() string {
	config := "BALANCER_MODE = act\n"
	if d.IntN(5) == 0 {
		config = pooltest.Spread + "BALANCER_RULE_spread_LIMIT = 10\nBALANCER_RULE_spread_MODE = " + oneOf(
			d,
			"act",
			"observe",
		) + "\n"
	}
	for _, knob := range [][]string{
		{"MAX_MOVES_PER_CYCLE", "10", "1", "3", "50"},
		{"MAX_MOVES_PER_HOUR", "60", "5", "20"},
		{"MAX_MOVES_PER_HOST", "10", "2", "40"},
		{"MAX_MOVES_PER_GROUP", "30", "7", "100"},
		{"MAX_MOVES_IN_FLIGHT", "20", "1", "4"},
		{"MAX_LOST_CORE_HOURS_PER_DAY", "500", "500", "20", "100", "5000"},
		{"MIN_JOB_AGE", "0", "0", "0", "2h"},
		{"INTERVAL", "60s", "150s"},
		{"WINDOWS", "", "", "", "01:00-01:30", "00:00-00:40, 03:00-05:00"},
	} {
		config += "BALANCER_" + knob[0] + " = " + oneOf(d, knob[1:]...) + "\n"
	}
	return config
}

func TestEveryJobThatIsLeftAtADeadlineWasAtRiskFromTheStart(t *testing.T) {
	t.Parallel()
	var promised, left int
	for seed := range *randomDrains {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			moves, leftAtRisk := drainAtRandom(t, dice{workload.Random(seed)})
			promised += moves
			left += leftAtRisk
		})
	}
	t.Logf("%d moves were promised, and %d jobs left", promised, left)
	if promised == 0 || left == 0 {
		t.Error("the pools are too alike to show anything")
	}
}

func drainAtRandom(t *testing.T, random dice) (promised, left int) {
	scenario, nodes := random.pool()
	config := random.config()
	settings := pooltest.Settings(t, config)
	contender := sim.Balanced("", settings)
	contender.Setup.Stamped = true
	d := sim.NewDriver(scenario, contender, hclog.NewNullLogger())
	d.Advance(time.Second)
	by := d.Now().Add(random.minutes(5, 300))
	drain := action.Drain{ID: "d", Nodes: nodes, By: by, Until: by.Add(time.Hour)}

	g := d.Daemon.Gate()
	g.Controls.Drains = []action.Drain{drain}
	ads, err := d.Read(t.Context(), nil, nil)
	Check(t, err)
	preview, err := plan.Make(t.Context(), daemon.PlanInput(settings, pool.NewState(ads), g))
	Check(t, err)
	for _, j := range preview.Drains[0].AtRisk {
		drain.Warned = append(drain.Warned, j.ID)
	}
	Check(t, d.Daemon.Order(t.Context(), drain))
	for d.Now().Before(by) {
		Check(t, d.RunUntil(t.Context(), d.Uptime()+min(time.Minute, by.Sub(d.Now()))))
		if now := &d.Daemon.Status().Plan.Drains[0]; len(now.Behind) > 0 {
			slipped := slices.DeleteFunc(now.AtRisk, func(j maintain.Job) bool { return slices.Contains(drain.Warned, j.ID) })
			t.Fatalf(
				"after %v, and %v before the deadline, it is behind with %+v under\n%s",
				d.Uptime(),
				by.Sub(d.Now()),
				slipped[0],
				config,
			)
		}
	}
	for _, j := range d.Queue() {
		if slices.Contains(nodes, j.Host) {
			left++
			if !slices.Contains(drain.Warned, j.ID) {
				t.Errorf("job %s is still on %s, under\n%s", j.ID, j.Host, config)
			}
		}
	}
	return len(preview.Drains[0].Moves), left
}
