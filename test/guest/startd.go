//go:build linux

package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sort"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/steer"
)

const slotsFile, addressFile, adFile = "/run/slots", "/run/startd_address", "/run/condor-balancer/node.ad"

// startd stands in for HTCondor, which is too slow under emulation for fifty rounds. It makes cgroups as a starter
// does, and hands out memory as a partitionable slot does under our START.
type startd struct {
	base   string
	v1     bool
	memory int // the slot's, in MiB
	agent  *exec.Cmd
	jobs   map[string]*job
	runs   int
}

type job struct {
	*exec.Cmd
	slot, ad, group string
	request, start  int
	orders          io.Writer
	answers         *bufio.Scanner
	ended           chan struct{}
}

const reserve, overhead, cores = 200, 8, 4

func writeConfig(more string) {
	write("/etc/condor/balancer.conf", fmt.Sprintf(
		"BALANCER_MODE = act\nBALANCER_NODE_AGENT = true\nBALANCER_MEMORY_OVERHEAD = %d\nBALANCER_MEMORY_RESERVE = %d\n%s\n",
		overhead,
		reserve,
		more,
	))
}

func newStartd(config string) *startd {
	s := &startd{base: "/sys/fs/cgroup/htcondor", v1: os.Getenv("cgroups") == "1", jobs: map[string]*job{}}
	if s.v1 {
		s.base = "/sys/fs/cgroup/memory/htcondor"
	}
	check(os.MkdirAll(s.base, 0o755))
	if !s.v1 {
		write(s.base+"/cgroup.subtree_control", "+memory")
	}
	usable := must(strconv.Atoi(strings.Fields(read("/proc/meminfo"))[1]))/1024 - reserve
	s.memory = usable - cores*overhead
	// Past this the node is out of memory, and the kernel chooses among all jobs.
	s.setLimit(s.base, usable)
	write(addressFile, "<127.0.0.1:1>\n")
	writeConfig(config)
	s.advertise()
	os.Remove(adFile)
	s.agent = startAgent()
	return s
}

func startAgent() *exec.Cmd {
	before := read(adFile)
	agent := exec.Command("/usr/bin/condor-balancer", "node")
	agent.Stderr = os.Stdout
	check(agent.Start())
	await("the agent publishes", time.Minute, func() bool { return read(adFile) != before })
	return agent
}

func (s *startd) close() {
	_ = s.agent.Process.Kill()
	_ = s.agent.Wait()
	for _, j := range s.jobs {
		s.end(j)
	}
}

func (s *startd) limitFile() string {
	if s.v1 {
		return "/memory.limit_in_bytes"
	}
	return "/memory.max"
}

func (s *startd) setLimit(group string, mebibytes int) {
	write(group+s.limitFile(), strconv.Itoa(mebibytes*mib))
	if s.v1 && read(group+"/memory.memsw.limit_in_bytes") != "" {
		write(group+"/memory.memsw.limit_in_bytes", strconv.Itoa(mebibytes*mib))
	}
}

func (s *startd) limit(j *job) int { return must(strconv.Atoi(read(j.group+s.limitFile()))) / mib }

// locked keeps a query and a claim apart, as a startd's single thread does.
func locked(work func()) {
	lock := must(os.Open(addressFile))
	defer lock.Close()
	check(unix.Flock(int(lock.Fd()), unix.LOCK_EX))
	work()
}

func (s *startd) partitionable() string {
	free := s.memory
	var starts []string
	for _, j := range s.jobs {
		free -= j.request
		starts = append(starts, strconv.Itoa(j.start))
	}
	return fmt.Sprintf("Name = \"slot1@guest\"\nPartitionableSlot = true\nCpus = %d\nMemory = %d\nTotalCpus = %d\n"+
		"TotalMemory = %d\nChildJobStart = {%s}\nRequirements = START\nStart = TARGET.RequestMemory <= Memory && (%s)\n\n",
		max(cores-len(s.jobs), 0), free, cores, s.memory, strings.Join(starts, ","), steer.LentClause)
}

// largestRequest returns the most that START would give a new job now.
func (s *startd) largestRequest() int {
	slot := must(classad.ReadAll(strings.NewReader(read(adFile)+"\n"+s.partitionable()), "slot"))[0]
	return sort.Search(s.memory, func(request int) bool {
		pair := classad.Context{My: slot, Target: classad.NewAd(pool.SetInt("RequestMemory", request+1)), Now: time.Now()}
		return !pair.Attr(classad.NameOf("Start")).IsTrue()
	})
}

func (s *startd) advertise() {
	text := s.partitionable()
	for _, j := range s.jobs {
		text += j.ad
	}
	write(slotsFile+".new", text)
	check(os.Rename(slotsFile+".new", slotsFile))
}

// prepare makes a slot and its cgroup, with nothing in it.
func (s *startd) prepare(slot string, request int) *job {
	s.runs++
	j := &job{
		request: request,
		start:   s.runs,
		slot:    slot,
		group:   s.base + "/_execute_" + slot + "@guest.slice",
		ended:   make(chan struct{}),
	}
	j.ad = fmt.Sprintf(
		"Name = \"%s@guest\"\nDynamicSlot = true\nCpus = 1\nMemory = %d\nGlobalJobId = \"s#%d.0#1\"\nJobStart = %[3]d\n\n",
		slot,
		request,
		s.runs,
	)
	s.jobs[slot] = j
	s.advertise()
	check(os.MkdirAll(j.group+"/job.scope", 0o755))
	s.setLimit(j.group, request+overhead)
	if !s.v1 {
		write(j.group+"/memory.oom.group", "1")
	}
	return j
}

// start gives a job its request, or as much of it as START allows.
func (s *startd) start(slot string, request int) (j *job) {
	locked(func() { j = s.prepare(slot, min(request, s.largestRequest())) })
	j.launch(j.group + "/job.scope")
	return j
}

func (j *job) launch(group string) {
	j.Cmd = exec.Command("/usr/bin/hog")
	j.orders, j.answers = must(j.StdinPipe()), bufio.NewScanner(must(j.StdoutPipe()))
	check(j.Start())
	write(group+"/cgroup.procs", strconv.Itoa(j.Process.Pid))
	write(fmt.Sprintf("/proc/%d/oom_score_adj", j.Process.Pid), "800")
	go func() {
		_, _ = j.Process.Wait()
		close(j.ended)
	}()
}

// do reports whether the job lived to carry an order out.
func (j *job) do(verb string, amount int) bool {
	fmt.Fprintf(j.orders, "%s=%d\n", verb, amount)
	return j.answers.Scan()
}

// total returns the MiB that are charged to the job.
func (j *job) total() int {
	return must(strconv.Atoi(read(j.group+"/memory.current")+read(j.group+"/memory.usage_in_bytes"))) / mib
}

func (j *job) alive() bool {
	select {
	case <-j.ended:
		return false
	default:
		return true
	}
}

func (s *startd) end(j *job) {
	if j.Cmd != nil {
		_ = j.Process.Kill()
		<-j.ended
	}
	for _, group := range []string{j.group + "/job.scope", j.group} {
		await("a cgroup is empty", 10*time.Second, func() bool { return os.Remove(group) == nil })
	}
	delete(s.jobs, j.slot)
	s.advertise()
}
