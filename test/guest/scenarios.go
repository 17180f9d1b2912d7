//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"time"
)

func expect(what string, holds bool) {
	if !holds {
		panic("it is not true that " + what)
	}
}

// lend starts a job at twice its request, beside one that uses nothing of a much larger request.
func (s *startd) lend() (borrower, neighbour *job, request int) {
	borrower = s.start("slot1_1", s.ceiling/5)
	neighbour = s.start("slot1_2", s.ceiling*7/10)
	expect("a job can grow to twice its request", borrower.do("grow", s.ceiling*2/5))
	await(
		"the agent has seen both",
		time.Minute,
		func() bool { return borrower.score() == "1000" && neighbour.score() == "100" },
	)
	expect("it lives while there is room", borrower.alive() && borrower.verdict() == "")
	borrower.exitUninterrupted()
	return borrower, neighbour, s.ceiling * 7 / 10
}

// creep grows the neighbour so slowly near the ceiling that even an emulated agent sees each step.
func (s *startd) creep(neighbour *job, done func() bool) (grown int) {
	grown = s.ceiling / 2
	expect("the neighbour can grow", neighbour.do("grow", grown))
	for ; !done(); grown++ {
		expect("the borrower is dealt with before the neighbour has its request", grown < s.ceiling*7/10-8)
		expect("the neighbour can grow", neighbour.do("grow", 1))
		time.Sleep(500 * time.Millisecond)
	}
	return grown
}

func borrow() {
	s := newStartd("")
	defer s.close()
	rounds := must(strconv.Atoi(os.Getenv("rounds")))
	held := 0
	for round := range rounds {
		borrower, neighbour, request := s.lend()
		// In even rounds the neighbour grows as fast as it can, which may leave the stop to the kernel.
		step := []int{request - 8, 4}[round%2]
		grown := make(chan bool, 1)
		go func() {
			ok := true
			for size := step; ok && size <= request-8; size += step {
				ok = neighbour.do("grow", step)
				time.Sleep(60 * time.Millisecond)
			}
			grown <- ok
		}()
		await("the borrower is stopped", time.Minute, func() bool { return borrower.verdict() != "" || !borrower.alive() })
		if reason := borrower.verdict(); reason != "" {
			held++
			expect("the reason gives the request", strings.Contains(reason, fmt.Sprintf("asked for %d MiB", s.ceiling/5)))
		}
		s.end(borrower)
		expect("the neighbour got its request", <-grown && neighbour.alive() && neighbour.verdict() == "")
		s.end(neighbour)
	}
	fmt.Printf(
		"NOTE the borrower was stopped %d times of %[1]d: %d by a verdict, and the rest by the kernel\n",
		rounds,
		held,
	)
	expect("slow growth is met by a verdict", held >= rounds/4)
}

// slowHold has a neighbour fill the node while no startd acts on the verdict.
func slowHold() {
	s := newStartd("")
	defer s.close()
	// The base outlives a scenario, and so do its counts.
	count := regexp.MustCompile(`oom \d+`)
	ceilingKills := func() string { return count.FindString(read(s.base + "/memory.events.local")) }
	before := ceilingKills()
	borrower, neighbour, request := s.lend()
	grown := s.creep(neighbour, func() bool { return !borrower.alive() })
	expect("the neighbour gets its request", neighbour.do("grow", request-8-grown))
	expect("the OOM killer never chose among the jobs", before != "" && ceilingKills() == before)
}

func cache() {
	s := newStartd("")
	defer s.close()
	reader := s.start("slot1_1", 32)
	neighbour := s.start("slot1_2", s.ceiling*7/10)
	expect("a job can read more than the node holds", reader.do("cache", s.ceiling+100))
	total := must(strconv.Atoi(read(reader.group+"/memory.current") + read(reader.group+"/memory.usage_in_bytes")))
	expect("that is charged to it", total > s.ceiling/2*mib)
	expect("its neighbour can grow", neighbour.do("grow", s.ceiling*7/10-8))
	time.Sleep(3 * time.Second)
	expect(
		"both are left alone",
		reader.alive() && neighbour.alive() && reader.verdict()+neighbour.verdict() == "" && reader.score() == "100",
	)
}

// death kills the agent between its verdict and the hold, and no startd acts on the verdict.
func death() {
	s := newStartd("")
	defer s.close()
	borrower, neighbour, request := s.lend()
	grown := s.creep(neighbour, func() bool { return borrower.verdict() != "" })
	expect("the verdict comes before the node is full", borrower.alive())
	await("the borrower is capped", 10*time.Second, func() bool { return read(borrower.group+"/memory.max") != "max" })
	check(s.agent.Process.Kill())
	for _, j := range []*job{borrower, neighbour} {
		expect(
			"no job is frozen or throttled",
			read(j.group+"/cgroup.freeze") == "0" && read(j.group+"/memory.high") == "max" && j.do("grow", 0),
		)
	}
	expect(
		"the verdict and the guarantee stay",
		borrower.verdict() != "" && read(neighbour.group+"/memory.low") == strconv.Itoa((request+8)*mib),
	)
	expect("jobs have no swap", read(s.base+"/memory.swap.max") == "0")
	expect("the neighbour still gets its request", neighbour.do("grow", request-8-grown))
	await("the kernel has picked the borrower", 10*time.Second, func() bool { return !borrower.alive() })
	check(exec.Command("/usr/bin/condor-balancer", "node", "release").Run())
	expect(
		"lending has ended",
		read(neighbour.group+"/memory.max") == strconv.Itoa((request+8)*mib) &&
			strings.Contains(read(adFile), "LendsUntil = 0"),
	)
}

// strangers are what the agent must not be fooled by.
func strangers() {
	s := newStartd("")
	defer s.close()
	foreign := &job{slot: "foreign", group: s.base + "/other_slot1_1@guest.evil", ended: make(chan struct{})}
	check(os.MkdirAll(foreign.group+"/job.scope", 0o755))
	foreign.launch(foreign.group + "/job.scope")
	defer s.end(foreign)
	expect("a foreign process can grow", foreign.do("grow", s.ceiling/3))

	write("/execute/dir_1/.machine.ad", "Memory = 999999\n")
	write("/execute/dir_1/.job.ad", "RequestMemory = 999999\n")
	for range 6 {
		j := s.start("slot1_1", 16)
		expect("a job can grow", j.do("grow", 30))
		pid := j.Process.Pid
		s.end(j)
		// The next process gets the same id, outside any job.
		write("/proc/sys/kernel/ns_last_pid", strconv.Itoa(pid-1))
		heir := &job{ended: make(chan struct{})}
		heir.launch(foreign.group + "/job.scope")
		time.Sleep(500 * time.Millisecond)
		expect("the heir to a process id is untouched", heir.alive() && heir.score() == "800")
		check(heir.Process.Kill())
		<-heir.ended
	}
	j := s.start("slot1_1", 16)
	await(
		"a job has the guarantee of its slot, whatever its files say",
		time.Minute,
		func() bool { return read(j.group+"/memory.low") == strconv.Itoa(24*mib) },
	)
	expect(
		"the foreign group is untouched",
		foreign.alive() && foreign.score() == "800" && read(foreign.group+"/memory.low") == "0",
	)
}

// overhead is a benchmark. Emulation makes every figure many times worse than on a real machine.
func overhead() {
	s := newStartd("")
	defer s.close()
	var last *job
	for i := range 256 {
		last = s.prepare(fmt.Sprint("slot1_", i+1), 1)
	}
	await("the agent knows them all", 2*time.Minute, func() bool { return read(last.group+"/memory.low") != "0" })
	time.Sleep(5 * time.Second)
	proc := fmt.Sprintf("/proc/%d/", s.agent.Process.Pid)
	used := func() (nanoseconds float64) {
		for _, task := range must(os.ReadDir(proc + "task")) {
			nanoseconds += must(strconv.ParseFloat(strings.Fields(read(proc + "task/" + task.Name() + "/schedstat"))[0], 64))
		}
		return nanoseconds
	}
	before := used()
	began := time.Now()
	time.Sleep(40 * time.Second)
	_, rss, _ := strings.Cut(read(proc+"status"), "VmRSS:")
	fmt.Printf(
		"NOTE with 256 jobs: %.2f%% of an emulated core, and %s KiB\n",
		100*(used()-before)/float64(time.Since(began)),
		strings.Fields(rss)[0],
	)
}
