package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/go-hclog"

	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/policy/load"
	"condor-balancer/internal/sim"
	"condor-balancer/internal/sim/workload"
)

// A roll has a tenth of the nodes down at once. Each is rebooted as soon as it is empty.
const (
	shareDown  = 0.1
	rebootTime = 10 * time.Minute
	rollStep   = time.Minute
	// rollsInATrace begin at even steps through its first half.
	rollsInATrace = 4
)

// roll is how one went.
type roll struct {
	idleCoreHours   float64 // on the nodes that were closed
	wantedCoreHours float64 // those of them in which any job waited
	took            time.Duration
}

// rollsTable patches each trace's pool with condor_drain and with drain --max-down, under the same jobs and ranks.
func rollsTable(ctx context.Context, s settings) error {
	config, err := load.Source{
		Text:      "BALANCER_MODE = act\nBALANCER_RANK = none\nBALANCER_INTERVAL = 5m",
		Simulated: true,
	}.Load()
	if err != nil {
		return err
	}
	fmt.Println(
		"| Trace | Rolls | Idle, `condor_drain` | Idle, ours | Ratio | While jobs wait | " +
			"Hours, `condor_drain` | Hours, ours | Ours ends later |",
	)
	fmt.Println("|---|---|---|---|---|---|---|---|---|")
	for _, t := range traces {
		var stock, ours roll
		rolls, later := 0, 0
		for seed := range s.seeds {
			scenario, err := replayOf(s.traces, t.name, t.nodes, config, seed+1)
			if err != nil {
				return err
			}
			for i := range time.Duration(rollsInATrace) {
				begins := (scenario.Length * (i + 1) / (2 * rollsInATrace)).Truncate(rollStep)
				byHand := rollByHand(scenario, config, begins)
				byUs, err := rollByUs(ctx, scenario, config, begins)
				if err != nil {
					return err
				}
				stock.add(byHand)
				ours.add(byUs)
				rolls++
				if byUs.took > byHand.took {
					later++
				}
			}
		}
		n := float64(rolls)
		fmt.Printf("| `%s` | %d | %.0f | %.0f | %.2f | %.2f | %.0f | %.0f | %d |\n", t.name, rolls, stock.idleCoreHours/n,
			ours.idleCoreHours/n, ours.idleCoreHours/stock.idleCoreHours, ours.wantedCoreHours/stock.wantedCoreHours,
			stock.took.Hours()/n, ours.took.Hours()/n, later)
	}
	return nil
}

func (r *roll) add(other roll) {
	r.idleCoreHours += other.idleCoreHours
	r.wantedCoreHours += other.wantedCoreHours
	r.took += other.took
}

// meter adds one step.
func (r *roll) meter(p *sim.Pool, isClosed func(host string) bool) {
	r.took += rollStep
	for _, host := range p.Hosts() {
		if isClosed(host.Name) {
			idle := float64(host.Idle) * rollStep.Hours()
			if r.idleCoreHours += idle; p.HasWaitingJobs() {
				r.wantedCoreHours += idle
			}
		}
	}
}

func hostsToRoll(p *sim.Pool) (names []string, atOnce int) {
	for _, host := range p.Hosts() {
		names = append(names, host.Name)
	}
	slices.Sort(names)
	return names, policy.Limit{Number: shareDown, Relative: true}.Of(len(names))
}

// rollByHand drains the next tenth once all of the last one is back.
func rollByHand(scenario *workload.Scenario, config *load.Settings, begins time.Duration) (r roll) {
	p := sim.New(scenario, sim.Balanced("", config).Setup)
	p.Advance(begins)
	for tenth := range slices.Chunk(hostsToRoll(p)) {
		down := map[string]time.Duration{} // for how long each has been empty
		for _, name := range tenth {
			p.SetDraining(name, true)
			down[name] = 0
		}
		for len(down) > 0 {
			r.meter(p, func(host string) bool {
				_, isDown := down[host]
				return isDown
			})
			for _, host := range p.Hosts() {
				if _, isDown := down[host.Name]; isDown && host.Idle == host.Cores {
					down[host.Name] += rollStep
				}
			}
			p.Advance(rollStep)
			for _, name := range tenth {
				if down[name] >= rebootTime {
					p.SetDraining(name, false)
					delete(down, name)
				}
			}
		}
	}
	return r
}

func rollByUs(
	ctx context.Context,
	scenario *workload.Scenario,
	config *load.Settings,
	begins time.Duration,
) (r roll, err error) {
	d := sim.NewDriver(scenario, sim.Balanced("", config), hclog.NewNullLogger())
	d.Advance(begins)
	drain := action.Drain{ID: "roll", Until: d.Now().Add(1000 * 24 * time.Hour)}
	drain.Nodes, drain.MaxDown = hostsToRoll(d.Pool)
	err = d.Daemon.Order(ctx, drain)
	for err == nil && drain.InForce(d.Now()) {
		err = d.RunUntil(ctx, d.Uptime()+rollStep)
		drain = d.Journal.Controls().Drains[0]
		r.meter(d.Pool, func(host string) bool { return drain.Turns[host].IsDown() })
		for node, turn := range drain.Turns {
			if turn.State() == action.NodeEmpty && d.Now().Sub(turn.Empty) >= rebootTime {
				d.Reboot(node)
			}
		}
	}
	return r, err
}
