package main

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"strings"
	"syscall"
	"time"

	"condor-balancer/internal/plan"
	"condor-balancer/internal/policy/load"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/snapshot"
	"condor-balancer/internal/sim"
	"condor-balancer/internal/sim/workload"
)

func loadTable(ctx context.Context, s settings) error {
	program, err := build(ctx, s)
	if err != nil {
		return err
	}
	prefix, err := exec.CommandContext(ctx, "test/unpack-htcondor", "25").Output()
	if err != nil {
		return err
	}
	if err := writeFullSize(s.folder, 100_000/(jobsPerNode+1)); err != nil {
		return err
	}
	dump := filepath.Join(s.folder, "slots.ads")
	fmt.Println("| Loading 100,000 slots | Time | Peak memory |\n|---|---|---|")
	peer := strings.TrimSpace(string(prefix)) + "/bin/condor_status"
	// Each keeps what its answer needs in the first two, and every attribute in the last two.
	for _, command := range [][]string{
		{program, "status", dump},
		{peer, "-ads", dump, "-af", "Name"},
		{program, "plan", dump},
		{peer, "-ads", dump, "-long"},
	} {
		run, err := measure(ctx, append([]string{"env", "CONDOR_CONFIG=/dev/null"}, command...)...)
		if err != nil {
			return err
		}
		fmt.Printf(
			"| `%s` | %.2f s | %d MiB |\n",
			strings.ReplaceAll(filepath.Base(command[0])+" "+strings.Join(command[1:], " "), dump, "FILE"),
			run.time.Seconds(),
			run.peakMiB,
		)
	}
	return nil
}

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
`, hostLimit)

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
			began := time.Now()
			state := pool.NewState(ads)
			joined := time.Now()
			made, err = plan.Make(ctx, plan.Input{Policy: policy.Policy, Ranks: policy.Ranks, State: state})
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
