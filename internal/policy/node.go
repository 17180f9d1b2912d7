package policy

import (
	"errors"
	"strings"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool"
)

// Node is the policy of an execute node.
type Node struct {
	Agent, SoftMemory bool
	Overhead, Reserve pool.MiB
	Cgroup            string
	RunDir, Program   string
	MaxPressure       float64

	GPUs    bool
	GPUsOff []string

	DefaultRequests bool
	Preemptible     *classad.Expr // nil for no node
	Protection      time.Duration
}

func (n *Node) knobs() []Knob {
	return []Knob{
		{
			"NODE_AGENT",
			"false",
			"Nodes run `condor-balancer node`, and their startds publish what it says.",
			boolean(&n.Agent),
		},
		{
			"SOFT_MEMORY",
			"true",
			"In act mode, the agent lets jobs grow past their request, into memory that no job has.",
			boolean(&n.SoftMemory),
		},
		{"MEMORY_OVERHEAD", "32", "The MiB that a job is guaranteed beyond its request.", memory(&n.Overhead)},
		{
			"MEMORY_RESERVE",
			"2048",
			"The MiB that all jobs together must leave to the system.",
			memory(&n.Reserve),
		},
		{
			"MAX_MEMORY_PRESSURE",
			"10",
			"A node whose tasks stall on memory for more than this percentage of the time is in trouble.",
			number(&n.MaxPressure, 0),
		},
		{"CGROUP", "", "The cgroup that holds the jobs', if the agent does not find it from `BASE_CGROUP`.", text(&n.Cgroup)},
		{
			"NODE_DIR",
			"/run/condor-balancer",
			"Where the agent leaves its ad for the startd. Only root may write there.",
			text(&n.RunDir),
		},
		{"PROGRAM", "/usr/bin/condor-balancer", "The path under which a startd runs this program.", text(&n.Program)},
		{"GPUS", "false", "Startds discover their GPUs with `condor-balancer gpus`.", boolean(&n.GPUs)},
		{
			"GPUS_OFF",
			"",
			"GPUs that are never offered: UUIDs, PCI bus ids, or indexes, which can change at a reboot.",
			names(&n.GPUsOff),
		},
		{"DEFAULT_REQUESTS", "false", "A job that asks for nothing gets one core and 250 MiB.", boolean(&n.DefaultRequests)},
		{
			"PREEMPTIBLE_NODES",
			"",
			"A share such as `80%`, or an expression over the slot. These nodes take only opted-in jobs, " +
				"and preempt them for fair share.",
			n.parsePreemptible,
		},
		{
			"PREEMPTION_PROTECTION",
			"12h",
			"How long a job that does not checkpoint is safe from that.",
			duration(&n.Protection, 0),
		},
	}
}

// byNumber spreads a share evenly over hosts that are numbered in sequence, since 61 is near 100 over the golden ratio.
// A host keeps its side as the pool grows.
var byNumber = classad.MustParse(
	`(int(strcat("0", substr(replaceAll("[^0-9]", MY.Machine, ""), -8))) + size(MY.Machine)) * 61 % 100 < Percent`)

func (n *Node) parsePreemptible(value string) error {
	percent, isShare := strings.CutSuffix(value, "%")
	if !isShare {
		return condition(&n.Preemptible)(value)
	}
	share, ok := arithmetic(percent)
	if !ok || share < 0 || share > 100 {
		return errors.New("use a share from 0% to 100%, or an expression")
	}
	n.Preemptible = byNumber.Fill(pool.SetInt("Percent", share))
	return nil
}

// EnforcesMemory reports whether the agent, and not HTCondor, limits jobs' memory.
func (p *Policy) EnforcesMemory() bool { return p.Mode == Act && p.Node.Agent && p.Node.SoftMemory }
