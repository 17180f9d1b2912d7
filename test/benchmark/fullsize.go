package main

import (
	"bufio"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/snapshot"
	"condor-balancer/internal/steer"
	"condor-balancer/internal/workload"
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
// differ from ad to ad. Each node runs 15 jobs, and on one in ten an owner has 3 too many.
type fullSize struct {
	slots, jobs                *bufio.Writer
	parent, child, run, queued stencil
	random                     *rand.Rand
	now                        int64
	count                      int
}

const (
	jobsPerNode = 15
	hostLimit   = 6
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
	f := &fullSize{slots: bufio.NewWriter(slots), jobs: bufio.NewWriter(jobs), random: workload.Random(1), now: state.Now.Unix()}
	f.parent.ad, f.child.ad, f.run.ad, f.queued.ad = first.Place.Ad, first.Slot.Ad, first.Ad, state.Jobs[len(state.Jobs)-1].Ad
	for node := range nodes {
		f.node(node)
		for range 10 {
			f.job(&f.queued, f.random.IntN(300), []int{1, 1, 1, 2, 8, 32}[f.random.IntN(6)], fmt.Sprintf("JobStatus = 1\nBalancerWaitUntil = %d\n", f.now+1500))
		}
	}
	return errors.Join(f.slots.Flush(), f.jobs.Flush(), slots.Close(), jobs.Close())
}

func (f *fullSize) slot(s *stencil, node int, name string, cores int, own string) {
	kind, r := node%36, f.random
	s.print(f.slots, own+fmt.Sprintf("Name = \"%s@node%05d\"\nMachine = \"node%05[2]d\"\nRack = \"rack%d\"\nMyAddress = \"<10.0.%d.%d:9618>\"\n"+
		"Cpus = %d\nMemory = %d\nTotalSlotCpus = %d\nTotalSlotMemory = %d\nCpuModelNumber = %d\ncpuinfo_bogomips = %d\nDisk = %d\nLoadAvg = %.2f\n"+
		"LastHeardFrom = %d\nEnteredCurrentState = %d\nEnteredCurrentActivity = %[15]d\nUpdateSequenceNumber = %d\nKeyboardIdle = %d\nDaemonCoreDutyCycle = %g\n",
		name, node, node/40, node/256, node%256, cores, 4096*cores, sizeOf(node), 4096*sizeOf(node), kind, 4000+50*kind, 1e7*cores+r.IntN(1e6), r.Float64(),
		f.now-r.Int64N(300), f.now-r.Int64N(1e5), r.IntN(9999), r.IntN(1e6), r.Float64()))
}

func sizeOf(node int) int { return 32 + 4*(node%36%9) }

func (f *fullSize) node(node int) {
	free, owner := sizeOf(node), f.random.IntN(300)
	for i := range jobsPerNode {
		if i%3 == 0 && (node%10 != 0 || i >= hostLimit+3) {
			owner = (owner + 1 + f.random.IntN(50)) % 300
		}
		cores, name, started := 1+i%3, fmt.Sprint("slot1_", i+1), f.now-f.random.Int64N(1e5)
		free -= cores
		id := f.job(&f.run, owner, cores, fmt.Sprintf("JobStatus = 2\nBalancerWaitUntil = 0\nRemoteHost = \"%s@node%05d\"\nJobCurrentStartDate = %d\nShadowBday = %[3]d\n", name, node, started))
		f.slot(&f.child, node, name, cores, fmt.Sprintf("GlobalJobId = %q\nJobId = \"%d\"\nJobStart = %d\nRemoteOwner = \"user%d@site\"\n", id, f.count, started, owner))
	}
	f.slot(&f.parent, node, "slot1", free, "")
}

func (f *fullSize) job(s *stencil, owner, cores int, own string) string {
	f.count++
	id, kind := fmt.Sprintf("schedd%d#%d.0#1", owner%8, f.count), (owner+100*f.random.IntN(2))%400
	s.print(f.jobs, own+fmt.Sprintf("GlobalJobId = %q\nClusterId = %d\nOwner = \"user%d\"\nAccountingGroup = \"group%d.user%[3]d\"\nRequestCpus = %[5]d\nRequestMemory = %d\n"+
		"AllowPreemption = %t\nQDate = %d\nEnteredCurrentStatus = %[8]d\nImageSize = %d\nRemoteUserCpu = %d.0\n"+
		"Requirements = TARGET.Arch == \"X86_64\" && TARGET.CpuModelNumber != %d && TARGET.cpuinfo_bogomips >= %d && TARGET.Memory >= RequestMemory && (%s)\n",
		id, f.count, owner, owner%10, cores, 2048*cores, owner%4 != 0, f.now-f.random.Int64N(1e5), f.random.IntN(1e7), f.random.IntN(1e5), kind%36, 4000+kind, steer.JobClause))
	return id
}
