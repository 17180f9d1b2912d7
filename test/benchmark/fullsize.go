package main

import (
	"bufio"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/snapshot"
	"condor-balancer/internal/pool/steer"
	"condor-balancer/internal/sim/workload"
)

// stencil prints ads that are a recorded one with some attributes changed.
type stencil struct {
	ad   *classad.Ad
	rest string
}

func (s *stencil) print(w *bufio.Writer, own string) {
	if s.rest == "" {
		for _, a := range s.ad.Attributes() {
			if text, _ := a.Expr.OldSyntax(); !strings.Contains("\n"+own, "\n"+a.Name+" = ") {
				s.rest += a.Name + " = " + text + "\n"
			}
		}
	}
	fmt.Fprint(w, own, s.rest, "\n")
}

// fullSize writes a snapshot of full-size ads: 36 node types, 300 owners, 400 job requirements, and counters that
// differ from ad to ad. Each node runs 15 jobs, and on one in ten an owner has 3 too many. As in a real dump, slots are
// listed by node and jobs by schedd, so that neither order follows the other.
type fullSize struct {
	slots, jobs                *bufio.Writer
	parent, child, run, queued stencil
	random                     *rand.Rand
	now                        int64
}

type dumpedJob struct {
	owner, cores, cluster int
	node, slot            int // slot is 0 for an idle job
	started               int64
}

func (j *dumpedJob) id() string { return fmt.Sprintf("schedd%d#%d.0#1", j.owner%schedds, j.cluster) }

const (
	nodesPerRack = 40
	jobsPerNode  = 15
	idlePerNode  = 10
	hostLimit    = 6
	owners       = 300
	schedds      = 8
)

func writeFullSize(folder string, nodes int) error {
	recorded, err := snapshot.Read("examples/pool")
	if err != nil {
		return err
	}
	state := pool.NewState(recorded)
	slots, slotsErr := os.Create(filepath.Join(folder, "slots.ads"))
	jobs, jobsErr := os.Create(filepath.Join(folder, "jobs.ads"))
	if err := errors.Join(slotsErr, jobsErr); err != nil {
		return err
	}
	first := state.Jobs[0]
	f := &fullSize{
		slots:  bufio.NewWriter(slots),
		jobs:   bufio.NewWriter(jobs),
		random: workload.Random(1),
		now:    state.Now.Unix(),
	}
	f.parent.ad = first.Root.Ad
	f.child.ad = first.Slot.Ad
	f.run.ad = first.Ad
	f.queued.ad = state.Jobs[len(state.Jobs)-1].Ad
	byNode := make([][]*dumpedJob, nodes)
	for node := range byNode {
		byNode[node] = f.draw(node)
	}
	queue := slices.Concat(byNode...)
	f.random.Shuffle(len(queue), func(a, b int) { queue[a], queue[b] = queue[b], queue[a] })
	slices.SortStableFunc(queue, func(a, b *dumpedJob) int { return a.owner%schedds - b.owner%schedds })
	for i, j := range queue {
		j.cluster = i + 1
		f.job(j)
	}
	for node, jobs := range byNode {
		f.node(node, jobs[:jobsPerNode])
	}
	return errors.Join(f.slots.Flush(), f.jobs.Flush(), slots.Close(), jobs.Close())
}

// draw returns the jobs of a node, and then its share of the idle ones.
func (f *fullSize) draw(node int) (jobs []*dumpedJob) {
	owner := f.random.IntN(owners)
	for i := range jobsPerNode {
		if i%3 == 0 && (node%10 != 0 || i >= hostLimit+3) {
			owner = (owner + 1 + f.random.IntN(50)) % owners
		}
		jobs = append(
			jobs,
			&dumpedJob{owner: owner, cores: 1 + i%3, node: node, slot: i + 1, started: f.now - f.random.Int64N(1e5)},
		)
	}
	for range idlePerNode {
		jobs = append(jobs, &dumpedJob{owner: f.random.IntN(owners), cores: []int{1, 1, 1, 2, 8, 32}[f.random.IntN(6)]})
	}
	return jobs
}

func (f *fullSize) slot(s *stencil, node int, name string, cores int, own string) {
	kind := node % 36
	r := f.random
	s.print(
		f.slots,
		own+fmt.Sprintf(
			"Name = \"%s@node%05d\"\nMachine = \"node%05[2]d\"\nRack = \"rack%d\"\nMyAddress = \"<10.0.%d.%d:9618>\"\n"+
				"Cpus = %d\nMemory = %d\nTotalSlotCpus = %d\nTotalSlotMemory = %d\nCpuModelNumber = %d\ncpuinfo_bogomips = %d\n"+
				"Disk = %d\nLoadAvg = %.2f\n"+
				"LastHeardFrom = %d\nEnteredCurrentState = %d\nEnteredCurrentActivity = %[15]d\nUpdateSequenceNumber = %d\n"+
				"KeyboardIdle = %d\nDaemonCoreDutyCycle = %g\n",
			name,
			node,
			node/nodesPerRack,
			node/256,
			node%256,
			cores,
			4096*cores,
			sizeOf(node),
			4096*sizeOf(node),
			kind,
			4000+50*kind,
			1e7*cores+r.IntN(1e6),
			r.Float64(),
			f.now-r.Int64N(300),
			f.now-r.Int64N(1e5),
			r.IntN(9999),
			r.IntN(1e6),
			r.Float64(),
		),
	)
}

func sizeOf(node int) int { return 32 + 4*(node%36%9) }

func (f *fullSize) node(node int, jobs []*dumpedJob) {
	free := sizeOf(node)
	for _, j := range jobs {
		free -= j.cores
		f.slot(
			&f.child,
			node,
			fmt.Sprint("slot1_", j.slot),
			j.cores,
			fmt.Sprintf(
				"GlobalJobId = %q\nJobId = \"%d.0\"\nJobStart = %d\nRemoteOwner = \"user%d@site\"\n",
				j.id(),
				j.cluster,
				j.started,
				j.owner,
			),
		)
	}
	f.slot(&f.parent, node, "slot1", free, "")
}

func (f *fullSize) job(j *dumpedJob) {
	s := &f.queued
	own := fmt.Sprintf("JobStatus = 1\nBalancerWaitUntil = %d\n", f.now+1500)
	if j.slot > 0 {
		s = &f.run
		own = fmt.Sprintf(
			"JobStatus = 2\nBalancerWaitUntil = 0\nRemoteHost = \"slot1_%d@node%05d\"\nJobCurrentStartDate = %d\n"+
				"ShadowBday = %[3]d\n",
			j.slot,
			j.node,
			j.started,
		)
	}
	kind := (j.owner + 100*f.random.IntN(2)) % 400
	s.print(
		f.jobs,
		own+fmt.Sprintf(
			"GlobalJobId = %q\nClusterId = %d\nOwner = \"user%d\"\nAccountingGroup = \"group%d.user%[3]d\"\n"+
				"RequestCpus = %[5]d\nRequestMemory = %d\n"+
				"AllowPreemption = %t\nQDate = %d\nEnteredCurrentStatus = %[8]d\nImageSize = %d\nRemoteUserCpu = %d.0\n"+
				"Requirements = TARGET.Arch == \"X86_64\" && TARGET.CpuModelNumber != %d && TARGET.cpuinfo_bogomips >= %d "+
				"&& TARGET.Memory >= RequestMemory && (%s)\n",
			j.id(),
			j.cluster,
			j.owner,
			j.owner%10,
			j.cores,
			2048*j.cores,
			j.owner%4 != 0,
			f.now-f.random.Int64N(1e5),
			f.random.IntN(1e7),
			f.random.IntN(1e5),
			kind%36,
			4000+kind,
			steer.JobClause,
		),
	)
}
