// Package pooltest builds the ads of small pools, as HTCondor would write them, for tests.
package pooltest

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/policy/load"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/steer"
)

// Now is the time of every pool.
var Now = time.Unix(1_800_000_000, 0)

// Pool is a pool with the generated config installed.
// Lines are more attributes in -long form, and win over the usual ones.
type Pool struct {
	Nodes []*Node
	Jobs  []*Job
	// Whole says that the schedd's queue is known to be whole, so that a hidden job has ended.
	Whole   bool
	History []*classad.Ad
}

// Node has one partitionable slot, with 1 GiB for each core.
type Node struct {
	Name  string
	Cores int
	Lines []string
	// Static gives it one static slot instead, which must run no job.
	Static bool
	// State is that of its root slot, if not Unclaimed.
	State string
}

// Job is idle if it has no Host. Its id is schedd#N.0#1, counting from 1.
type Job struct {
	ID, Owner, Host string
	Cores           int
	Age             time.Duration
	Lines           []string
	SlotLines       []string
	// Hidden leaves the job's own ad out.
	Hidden bool
}

// Node adds a node.
func (p *Pool) Node(name string, cores int, lines ...string) *Pool {
	p.Nodes = append(p.Nodes, &Node{Name: name, Cores: cores, Lines: lines})
	return p
}

// Static adds a node with one free static slot.
func (p *Pool) Static(name string, cores int) *Pool {
	p.Nodes = append(p.Nodes, &Node{Name: name, Cores: cores, Static: true})
	return p
}

// Run adds one-core jobs that have opted in and have run, or waited, for an hour.
func (p *Pool) Run(count int, owner, host string, lines ...string) *Pool {
	for range count {
		p.Jobs = append(
			p.Jobs,
			&Job{
				ID:    fmt.Sprintf("schedd#%d.0#1", len(p.Jobs)+1),
				Owner: owner,
				Host:  host,
				Cores: 1,
				Age:   time.Hour,
				Lines: lines,
			},
		)
	}
	return p
}

// Ended adds to the history jobs that ran for ten seconds on a host, and exited some time ago.
func (p *Pool) Ended(count int, owner, host string, exitCode int, ago time.Duration, more ...classad.Attribute) *Pool {
	ended := Now.Add(-ago).Unix()
	for range count {
		p.History = append(p.History, classad.NewAd(append([]classad.Attribute{
			pool.SetText("GlobalJobId", fmt.Sprintf("schedd#%d.0#1", 1000+len(p.History))),
			pool.SetText("Owner", owner),
			pool.SetInt("JobStatus", pool.Completed),
			pool.SetText("LastRemoteHost", "slot1_1@"+host),
			pool.SetInt("ExitCode", exitCode),
			pool.SetInt("JobCurrentStartDate", ended-10),
			pool.SetInt("CompletionDate", ended),
		}, more...)...))
	}
	return p
}

// Last changes the jobs that were added last.
func (p *Pool) Last(count int, change func(*Job)) *Pool {
	for _, j := range p.Jobs[len(p.Jobs)-count:] {
		change(j)
	}
	return p
}

// Wait adds idle jobs of some width.
func (p *Pool) Wait(count int, owner string, cores int, lines ...string) *Pool {
	return p.Run(count, owner, "", lines...).Last(count, Cores(cores))
}

// Cores changes a job's width.
func Cores(cores int) func(*Job) { return func(j *Job) { j.Cores = cores } }

// Age changes how long a job has run or waited.
func Age(age time.Duration) func(*Job) { return func(j *Job) { j.Age = age } }

// OnItsSlot adds attributes to a job's slot.
func OnItsSlot(lines ...string) func(*Job) { return func(j *Job) { j.SlotLines = lines } }

// Hide leaves a job's own ad out.
func Hide(j *Job) { j.Hidden = true }

// Fresh makes a job a minute old.
func Fresh(j *Job) { j.Age = time.Minute }

// OptOut is the attribute of a job that must not be moved.
const OptOut = "AllowPreemption = false"

// Requires returns Requirements that still obey steering.
func Requires(test string) string {
	return "Requirements = (" + test + ") && (" + steer.JobClause + ")"
}

// InRack returns the attribute that puts a node in a rack.
func InRack(name string) string { return fmt.Sprintf("Rack = %q", name) }

// Ago returns an attribute that is a time before Now.
func Ago(attribute string, d time.Duration) string {
	return fmt.Sprint(attribute, " = ", Now.Add(-d).Unix())
}

// The attributes of a job under admission.
var (
	Gated    = Ago(steer.WaitAttr, -10*time.Minute)
	Admitted = steer.WaitAttr + " = 0\n" + Ago(steer.AdmittedAttr, time.Minute)
)

// State returns the pool as a planner gets it.
func (p *Pool) State(t testing.TB) *pool.State {
	t.Helper()
	return pool.NewState(p.Ads(t))
}

func ad(lines ...string) string { return strings.Join(lines, "\n") + "\n\n" }

func slot(n *Node, name string, cores int, lines ...string) string {
	common := fmt.Sprintf(`MyType = "Machine"
Name = "%s@%s"
Machine = %[2]q
MyAddress = "<%[2]s>"
SlotID = 1
LastHeardFrom = %d
Cpus = %d
Memory = %d
Disk = Memory * 100
TotalSlotDisk = TotalSlotMemory * 100
TotalSlotCpus = %d
TotalSlotMemory = %d
Start = true && (%s)
Requirements = START && TARGET.RequestCpus <= MY.Cpus && TARGET.RequestMemory <= MY.Memory`,
		name, n.Name, Now.Unix(), cores, 1024*cores, n.Cores, 1024*n.Cores, steer.StartClause)
	return ad(append(append([]string{common}, n.Lines...), lines...)...)
}

// Text returns the dumps of slots and of jobs.
func (p *Pool) Text() (slots, jobs string) {
	var slotText, jobText strings.Builder
	used := map[string]int{}
	for i, j := range p.Jobs {
		since := Now.Add(-j.Age).Unix()
		lines := []string{fmt.Sprintf(`MyType = "Job"
GlobalJobId = %q
ClusterId = %d
ProcId = 0
Owner = %q
JobUniverse = 5
JobStatus = 1
QDate = %d
AllowPreemption = true
RequestCpus = %d
RequestMemory = %d
BalancerMove = ""
BalancerUntil = 0
Requirements = true && (%s)`, j.ID, i+1, j.Owner, since, j.Cores, 1024*j.Cores, steer.JobClause)}
		for _, n := range p.Nodes {
			if n.Name == j.Host {
				used[n.Name] += j.Cores
				own := fmt.Sprintf(
					"DynamicSlot = true\nState = \"Claimed\"\nActivity = \"Busy\"\nGlobalJobId = %q\nRemoteOwner = \"%s@site\"",
					j.ID,
					j.Owner,
				)
				slotText.WriteString(slot(n, fmt.Sprintf("slot1_%d", i+1), j.Cores, append([]string{own}, j.SlotLines...)...))
			}
		}
		if j.Host != "" {
			lines = append(
				lines,
				fmt.Sprintf(
					"JobStatus = 2\nRemoteHost = \"slot1_%d@%s\"\nNumShadowStarts = 1\nJobCurrentStartDate = %d",
					i+1,
					j.Host,
					since,
				),
			)
		}
		if !j.Hidden {
			jobText.WriteString(ad(append(lines, j.Lines...)...))
		}
	}
	for _, n := range p.Nodes {
		kind := fmt.Sprint("PartitionableSlot = ", !n.Static)
		slotText.WriteString(
			slot(
				n,
				"slot1",
				n.Cores-used[n.Name],
				kind,
				fmt.Sprintf("State = %q", cmp.Or(n.State, "Unclaimed")),
				`Activity = "Idle"`,
			),
		)
	}
	return slotText.String(), jobText.String()
}

// Ads returns the pool as a reader would.
func (p *Pool) Ads(t testing.TB) *pool.Ads {
	t.Helper()
	slots, jobs := p.Text()
	all, err := classad.ReadAll(strings.NewReader(slots+jobs), "pool")
	if err != nil {
		t.Fatal(err)
	}
	ads := &pool.Ads{Time: Now, HasJobs: true, History: p.History}
	if p.Whole {
		ads.Schedds = []string{"schedd"}
	}
	for _, ad := range all {
		ads.Add(ad)
	}
	return ads
}

// Spread is a config that acts, and repairs a limit of three for each host and owner.
const Spread = `BALANCER_MODE = act
BALANCER_RULES = spread
BALANCER_RULE_spread_SCOPE = Machine
BALANCER_RULE_spread_PARTITION = Owner
BALANCER_RULE_spread_LIMIT = 3
BALANCER_RULE_spread_PREVENT = none
`

// Settings loads a config.
func Settings(t testing.TB, config string) *load.Settings {
	t.Helper()
	settings, err := load.Source{Text: config + "\n"}.Load()
	if err != nil {
		t.Fatal(err)
	}
	return settings
}
