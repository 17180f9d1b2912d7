package main

import (
	"context"
	"fmt"
	"runtime/debug"
	"syscall"
	"time"

	"condor-balancer/internal/forecast"
	"condor-balancer/internal/plan"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/policy/load"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/snapshot"
	"condor-balancer/internal/sim"
	"condor-balancer/internal/sim/workload"
)

var everyFeature = fmt.Sprintf(`BALANCER_RULES = host rack
BALANCER_RULE_host_SCOPE = Machine
BALANCER_RULE_host_PARTITION = Owner
BALANCER_RULE_host_LIMIT = %d
BALANCER_RULE_rack_SCOPE = Rack
BALANCER_RULE_rack_PARTITION = Owner
BALANCER_RULE_rack_LIMIT = 60
BALANCER_ADMISSION = true
BALANCER_CLEAR_FOR_WIDE_JOBS = true
BALANCER_QUOTAS = group0
BALANCER_QUOTA_group0_MIN_CPUS = 40000
BALANCER_QUOTA_group0_USERS = *
BALANCER_FENCE_BLACK_HOLES = true
BALANCER_ACT_ON_NODES = Rack =!= "rack1"
BALANCER_ACT_ON_JOBS = Owner =!= "user1"
`, hostLimit)

// learned is a model that is full for every owner, with runs of up to two days.
func learned() *forecast.Model {
	const runsEach = 64
	random := workload.Random(1)
	stored := &pool.RunTimes{}
	for i := range owners * runsEach {
		kind := pool.JobKind{Owner: fmt.Sprint("user", i%owners), Cores: pool.Cores(1 + random.IntN(3))}
		stored.Runs = append(stored.Runs, pool.FinishedRun{JobKind: kind, Seconds: 60 + random.Int64N(48*3600)})
	}
	return forecast.NewModel(stored)
}

// rackDrain empties the first rack within a day.
func rackDrain(now time.Time) action.Drain {
	drain := action.Drain{ID: "rack0", By: now.Add(24 * time.Hour), Until: now.Add(48 * time.Hour)}
	for node := range nodesPerRack {
		drain.Nodes = append(drain.Nodes, fmt.Sprintf("node%05d", node))
	}
	return drain
}

// planTable runs the smaller pool first, since the peak is the process's.
func planTable(ctx context.Context, s settings) error {
	policy, err := load.Source{Text: everyFeature, Simulated: true}.Load()
	if err != nil {
		return err
	}
	fmt.Println(
		"| Nodes | Jobs | Moves | Admitted | Reserved | Joining the ads | Planning | Peak memory, with loading |\n" +
			"|---|---|---|---|---|---|---|---|",
	)
	for _, nodes := range []int{1000, 10_000} {
		if err := writeFullSize(s.folder, nodes); err != nil {
			return err
		}
		var joining, planning []float64
		var made *plan.Plan
		for range 5 {
			// Each round starts as the command does, with nothing parsed.
			made = nil
			debug.FreeOSMemory()
			ads, err := snapshot.Read(s.folder)
			if err != nil {
				return err
			}
			input := plan.Input{Policy: policy.Policy, Ranks: policy.Ranks, Model: learned()}
			began := time.Now()
			input.State = pool.NewState(ads)
			joined := time.Now()
			input.Controls.Drains = []action.Drain{rackDrain(input.State.Now)}
			made, err = plan.Make(ctx, input)
			if err != nil {
				return err
			}
			joining = append(joining, joined.Sub(began).Seconds())
			planning = append(planning, time.Since(joined).Seconds())
		}
		var usage syscall.Rusage
		if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
			return err
		}
		fmt.Printf(
			"| %d | %d | %d | %d | %d | %.3f s | %.3f s | %d MiB |\n",
			nodes,
			nodes*(jobsPerNode+idlePerNode),
			len(made.Moves),
			made.Admission.Admitted(),
			len(made.Reserved.Reservations),
			median(joining),
			median(planning),
			usage.Maxrss>>10,
		)
	}
	return nil
}

// weekTable has nodes of 16 cores, on which the mixed workload comes to over a million jobs.
func weekTable(ctx context.Context, _ settings) error {
	policy, err := load.Source{Text: "BALANCER_CLEAR_FOR_WIDE_JOBS = true\nBALANCER_INTERVAL = 5m", Simulated: true}.Load()
	if err != nil {
		return err
	}
	scenario := &workload.Scenario{Start: workload.Epoch, Length: 7 * 24 * time.Hour}
	for i := range 2000 {
		scenario.Nodes = append(
			scenario.Nodes,
			workload.NewNode(fmt.Sprint("node", i), "", pool.Resources{Cpus: 16, Memory: 65536}),
		)
	}
	scenario.Generate("mixed", 1)
	fmt.Printf("| A week of 2,000 nodes and %d jobs | Time |\n|---|---|\n", len(scenario.Tasks))
	for _, c := range []sim.Contender{sim.Peer(sim.Stock), sim.Balanced("balancer", policy)} {
		began := time.Now()
		if _, err := sim.Run(ctx, scenario, c, policy.Policy, func(float64) {}); err != nil {
			return err
		}
		fmt.Printf("| %s | %.0f s |\n", c.Name, time.Since(began).Seconds())
	}
	return nil
}
