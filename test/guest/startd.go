//go:build linux

package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool/steer"
)

const slotsFile, addressFile, adFile = "/run/slots", "/run/startd_address", "/run/condor-balancer/node.ad"

// startd stands in for HTCondor, which is too slow under emulation for twenty rounds. It makes cgroups as a starter
// does, and evaluates the agent's verdicts as a startd does.
type startd struct {
	base    string
	v1      bool
	ceiling int // in MiB
	agent   *exec.Cmd
	jobs    map[string]*job
	runs    int
}

type job struct {
	*exec.Cmd
	slot, ad, group string
	orders          io.Writer
	answers         *bufio.Scanner
	ended           chan struct{}
}

const reserve = 200

func writeConfig(more string) {
	write("/etc/condor/balancer.conf", fmt.Sprintf(
		"BALANCER_MODE = act\nBALANCER_NODE_AGENT = true\nBALANCER_MEMORY_OVERHEAD = 8\nBALANCER_MEMORY_RESERVE = %d\n%s\n",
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
	s.ceiling = must(strconv.Atoi(strings.Fields(read("/proc/meminfo"))[1]))/1024 - reserve
	write(addressFile, "<127.0.0.1:1>\n")
	writeConfig(config)
	s.advertise()
	s.agent = startAgent()
	return s
}

func startAgent() *exec.Cmd {
	os.Remove(adFile)
	agent := exec.Command("/usr/bin/condor-balancer", "node")
	agent.Stderr = os.Stdout
	check(agent.Start())
	await("the agent publishes", time.Minute, func() bool { return read(adFile) != "" })
	return agent
}

func (s *startd) close() {
	_ = s.agent.Process.Kill()
	_ = s.agent.Wait()
	for _, j := range s.jobs {
		s.end(j)
	}
}

func (s *startd) advertise() {
	text := "Name = \"slot1@guest\"\nCpus = 1\nMemory = 1\n\n"
	for _, j := range s.jobs {
		text += j.ad
	}
	write(slotsFile+".new", text)
	check(os.Rename(slotsFile+".new", slotsFile))
}

// prepare makes a slot and its cgroup, with nothing in it.
func (s *startd) prepare(slot string, request int) *job {
	s.runs++
	j := &job{slot: slot, group: s.base + "/_execute_" + slot + "@guest.slice", ended: make(chan struct{})}
	j.ad = fmt.Sprintf(
		"Name = \"%s@guest\"\nCpus = 1\nMemory = %d\nGlobalJobId = \"s#%d.0#1\"\nJobStart = %[3]d\n\n",
		slot,
		request,
		s.runs,
	)
	s.jobs[slot] = j
	s.advertise()
	check(os.MkdirAll(j.group+"/job.scope", 0o755))
	if !s.v1 {
		write(j.group+"/memory.oom.group", "1")
	}
	return j
}

func (s *startd) start(slot string, request int) *job {
	j := s.prepare(slot, request)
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

// exitUninterrupted lets the job give back all its memory before a neighbour runs again. A cgroup's OOM killer
// overlooks a process that is exiting, so a neighbour at the ceiling in those milliseconds would be killed too.
func (j *job) exitUninterrupted() {
	for _, thread := range must(os.ReadDir(fmt.Sprintf("/proc/%d/task", j.Process.Pid))) {
		check(unix.SchedSetAttr(must(strconv.Atoi(thread.Name())), &unix.SchedAttr{Policy: unix.SCHED_FIFO, Priority: 1}, 0))
	}
}

func (j *job) alive() bool {
	select {
	case <-j.ended:
		return false
	default:
		return true
	}
}

func (j *job) score() string { return read(fmt.Sprintf("/proc/%d/oom_score_adj", j.Process.Pid)) }

// verdict returns the reason for which a startd would hold the job, or "".
func (j *job) verdict() string {
	ads := must(classad.ReadAll(strings.NewReader(read(adFile)+"\n"+j.ad), "slot"))
	reason, _ := classad.Context{My: ads[0], Now: time.Now()}.Attr(classad.NameOf(steer.VerdictAttr)).Text()
	return reason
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
