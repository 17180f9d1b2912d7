// Package workload describes what a simulation starts from: nodes, and the jobs that come to them.
package workload

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool"
)

// Scenario is a pool and its work. A simulation does not change it, so several may share one.
type Scenario struct {
	Start  time.Time
	Length time.Duration
	Nodes  []Node
	Tasks  []Task // in the order of submission
	// Records has the submitters' priorities, factors and ceilings at the start, as a snapshot does.
	Records []*classad.Ad
	// Split counts the jobs on several nodes, each of which became several tasks.
	Split int
}

// Node is a partitionable or static slot.
type Node struct {
	Ad     *classad.Ad
	Size   pool.Resources
	Static bool
	// Fails is true for a black hole.
	Fails bool
	// Plain is true if it takes any job that fits.
	Plain bool
}

// Class is jobs of one owner that match alike.
type Class struct {
	Owner   string
	Schedd  string // whose limits apply; it may be empty
	Request pool.Resources
	Ad      *classad.Ad
	// Checkpoint is how often such a job saves its work, or 0.
	Checkpoint time.Duration
	// Lingers is how long it takes to obey a vacate, if that is more than a moment.
	Lingers time.Duration
	// MaxIdle, as in a submit file, keeps later jobs out of the queue while so many wait. 0 is no limit.
	MaxIdle int
	// Plain is true if it takes any slot that it fits.
	Plain bool
}

// Task is one job.
type Task struct {
	Class   *Class
	Ad      *classad.Ad // nil for the class's
	Cluster int
	Submit  time.Duration // since the start
	Runtime time.Duration
	// A task with a Node has been running there for Age at the start.
	Node *Node
	Age  time.Duration
}

var always = classad.Attribute{Name: "Requirements", Expr: classad.All()}

// NewNode returns a host with one partitionable slot.
func NewNode(name, rack string, size pool.Resources, more ...classad.Attribute) Node {
	size.Disk = cmp.Or(size.Disk, 1<<30)
	return Node{Size: size, Plain: true, Ad: classad.NewAd(append([]classad.Attribute{
		pool.SetText("MyType", "Machine"),
		pool.SetText("Name", "slot1@"+name),
		pool.SetText("Machine", name),
		pool.SetText("Rack", rack),
		pool.SetInt("SlotID", 1.0),
		pool.SetInt("Rank", 0.0),
		pool.Set("PartitionableSlot", classad.BoolValue(true)),
		always,
		pool.SetInt("MachineMaxVacateTime", 10.0),
		pool.SetInt("TotalSlotCpus", size.Cpus),
		pool.SetInt("TotalSlotMemory", size.Memory),
		pool.SetInt("TotalSlotDisk", size.Disk),
		pool.SetInt("TotalSlotGPUs", size.GPUs),
		pool.SetInt("TotalGPUs", size.GPUs),
	}, more...)...)}
}

// OptIn is the attribute with which an owner allows moves.
var OptIn = pool.Set("AllowPreemption", classad.BoolValue(true))

// Declaring returns the attributes of a job that declares a run time. There are none for a time of 0.
func Declaring(runtime time.Duration) []classad.Attribute {
	if runtime == 0 {
		return nil
	}
	return []classad.Attribute{pool.SetInt("MaxRuntime", runtime.Seconds())}
}

// NewClass returns a class of vanilla jobs.
func NewClass(owner string, request pool.Resources, more ...classad.Attribute) *Class {
	ad := classad.NewAd(append([]classad.Attribute{
		pool.SetText("Owner", owner),
		pool.SetText("User", owner+"@sim"),
		pool.SetInt("JobUniverse", 5),
		always,
		pool.SetInt("RequestCpus", request.Cpus),
		pool.SetInt("RequestMemory", request.Memory),
		pool.SetInt("RequestDisk", request.Disk),
		pool.SetInt("RequestGPUs", request.GPUs),
	}, more...)...)
	return &Class{Owner: owner, Request: request, Plain: true, Ad: ad}
}

// Checkpointing returns the class with jobs that save their work at an interval, and say so as HTCondor's own do.
func (c Class) Checkpointing(every time.Duration) *Class {
	last := classad.MustParse(fmt.Sprintf("time() - (time() - JobCurrentStartDate) %% %d", int64(every.Seconds())))
	c.Checkpoint = every
	c.Ad = c.Ad.With(
		pool.SetInt("SuccessCheckpointExitCode", 85.0),
		classad.Attribute{Name: "JobLastCheckpointTime", Expr: last},
	)
	return &c
}

// Add queues count jobs as one cluster.
func (s *Scenario) Add(class *Class, count int, submit, runtime time.Duration) {
	s.Tasks = append(
		s.Tasks,
		slices.Repeat([]Task{{Class: class, Cluster: s.nextCluster(), Submit: submit, Runtime: runtime}}, count)...)
}

// Place adds count jobs that are already running on a node.
func (s *Scenario) Place(class *Class, count, node int, age, runtime time.Duration) {
	task := Task{Class: class, Cluster: s.nextCluster(), Runtime: runtime, Node: &s.Nodes[node], Age: age}
	s.Tasks = append(s.Tasks, slices.Repeat([]Task{task}, count)...)
}

func (s *Scenario) nextCluster() int {
	if len(s.Tasks) == 0 {
		return 1
	}
	return s.Tasks[len(s.Tasks)-1].Cluster + 1
}

func (s *Scenario) sortTasks() {
	slices.SortStableFunc(s.Tasks, func(a, b Task) int { return cmp.Compare(a.Submit, b.Submit) })
}

// Total returns the size of all nodes.
func (s *Scenario) Total() (total pool.Resources) {
	for _, n := range s.Nodes {
		total = total.Plus(n.Size)
	}
	return total
}

// Largest returns the most of each resource that any node has, and at least one core.
func (s *Scenario) Largest() pool.Resources {
	largest := pool.Resources{Cpus: 1}
	for _, n := range s.Nodes {
		largest = largest.Max(n.Size)
	}
	return largest
}

// Hosts counts the machines, each of which may have several of Nodes.
func (s *Scenario) Hosts() int {
	machines := map[string]bool{}
	for _, n := range s.Nodes {
		machines[classad.Fold(pool.NewSlot(n.Ad, s.Start).Machine)] = true
	}
	return len(machines)
}

// OnOneNode returns the scenario with all its nodes made one. It leaves out the jobs that fit none of them.
func (s *Scenario) OnOneNode() *Scenario {
	one := &Scenario{Start: s.Start, Length: s.Length, Records: s.Records, Nodes: []Node{NewNode("all", "", s.Total())}}
	for _, task := range s.Tasks {
		if task.Node != nil {
			task.Node = &one.Nodes[0]
		}
		if slices.ContainsFunc(s.Nodes, func(n Node) bool { return n.Size.Covers(task.Class.Request) }) {
			one.Tasks = append(one.Tasks, task)
		}
	}
	return one
}

// Runs returns the tasks as if each had started when it was submitted. declared gives a job's run time.
func (s *Scenario) Runs(declared *classad.Expr) []pool.FinishedRun {
	runs := make([]pool.FinishedRun, len(s.Tasks))
	for i, task := range s.Tasks {
		j := pool.Job{Run: pool.Run{Cluster: task.Cluster}, Ad: cmp.Or(task.Ad, task.Class.Ad), Owner: task.Class.Owner}
		ended := s.Start.Add(task.Submit + task.Runtime)
		runs[i] = pool.FinishedRun{
			JobKind: j.Kind(declared, s.Start),
			Seconds: int64(task.Runtime / time.Second),
			Ended:   ended.Unix(),
		}
	}
	return runs
}

// Requests returns what each task asks for.
func (s *Scenario) Requests() []pool.Resources {
	requests := make([]pool.Resources, len(s.Tasks))
	for i := range s.Tasks {
		requests[i] = s.Tasks[i].Class.Request
	}
	return requests
}
