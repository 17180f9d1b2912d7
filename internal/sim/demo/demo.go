// Package demo is a small simulated pool that is always full, for the real daemon to run.
package demo

import (
	"fmt"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/steer"
	"condor-balancer/internal/sim/workload"
)

// siteConfig is all that the pool has at first.
const siteConfig = `GROUP_NAMES = biology, physics, physics.analysis, physics.simulation
GROUP_QUOTA_DYNAMIC_biology = 0.5
GROUP_QUOTA_DYNAMIC_physics = 0.5
GROUP_QUOTA_DYNAMIC_physics.analysis = 0.5
GROUP_QUOTA_DYNAMIC_physics.simulation = 0.5
GROUP_ACCEPT_SURPLUS = true
`

// advisedConfig is what Play adds.
const advisedConfig = "BALANCER_MODE = act\nBALANCER_CLEAR_FOR_WIDE_JOBS = true\n"

const (
	starvedGroup = "physics.simulation"
	racks        = 6
	hostsInARack = 8
	hostCores    = 16
	// lasts is for how long jobs keep coming.
	lasts = 48 * time.Hour
)

// staysClosed is what our execute config gives a node, so that a drain lasts through its reboot.
var staysClosed = []classad.Attribute{
	{Name: "Start", Expr: classad.MustParse(steer.ShutClause)}, pool.Set(steer.AskedAttr, classad.BoolValue(true)),
}

func hostName(rack, host int) string { return fmt.Sprintf("node%d-%d", rack, host) }

// scenario has one-core jobs on every core, and a backlog in each group. Those of the starved one need eight cores.
func scenario() *workload.Scenario {
	s := &workload.Scenario{Start: workload.Epoch, Length: lasts}
	cores := func(n pool.Cores) pool.Resources { return pool.Resources{Cpus: n, Memory: 2048 * pool.MiB(n)} }
	for i := range racks * hostsInARack {
		rack := 1 + i/hostsInARack
		name := hostName(rack, 1+i%hostsInARack)
		s.Nodes = append(s.Nodes, workload.NewNode(name, fmt.Sprint("rack", rack), cores(hostCores), staysClosed...))
	}
	classOf := func(group, owner string, width pool.Cores) *workload.Class {
		attributes := append(workload.Declaring(time.Hour), pool.SetText("AccountingGroup", group+"."+owner))
		class := workload.NewClass(owner, cores(width), attributes...)
		class.MaxIdle = int(256 / width)
		return class
	}
	narrow := []*workload.Class{
		classOf("biology", "user1", 1),
		classOf("biology", "user2", 1),
		classOf("physics.analysis", "user3", 1),
	}
	random := workload.Random(1)
	runTime := func() time.Duration { return time.Duration(30+random.IntN(30)) * time.Minute }
	for core := range len(s.Nodes) * hostCores {
		s.Place(narrow[core%len(narrow)], 1, core/hostCores, time.Duration(random.IntN(30))*time.Minute, runTime())
	}
	for _, class := range append(narrow, classOf(starvedGroup, "user4", 8)) {
		for range int(lasts.Hours()*float64(len(s.Nodes))*hostCores/2) / int(class.Request.Cpus) {
			s.Add(class, 1, 0, runTime())
		}
	}
	return s
}
