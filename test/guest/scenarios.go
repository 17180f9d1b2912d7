//go:build linux

package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

func expect(what string, holds bool) {
	if !holds {
		panic("it is not true that " + what)
	}
}

// agentState is what becomes of the agent once it has lent.
type agentState int

const (
	alive agentState = iota
	slow
	dead
)

// borrow grows a job to twice its request, at a pace that an emulated agent can follow.
func (s *startd) borrow(j *job) {
	const step = 2
	for size := step; size <= 2*j.request; size += step {
		await("the limit leaves room", time.Minute, func() bool { return s.limit(j) > j.total()+step+1 })
		expect("a job can grow to twice its request", j.do("grow", step))
		time.Sleep(30 * time.Millisecond)
	}
}

// stutter lets the agent run only in short bursts, and so stops it at any point of its work.
func (s *startd) stutter(done <-chan struct{}) {
	for {
		check(s.agent.Process.Signal(unix.SIGSTOP))
		select {
		case <-done:
			check(s.agent.Process.Signal(unix.SIGCONT))
			return
		case <-time.After(time.Duration(rand.IntN(700)) * time.Millisecond):
		}
		check(s.agent.Process.Signal(unix.SIGCONT))
		time.Sleep(time.Duration(rand.IntN(60)) * time.Millisecond)
	}
}

// contend has a borrower grow without end, while a neighbour and the largest job that START still takes both claim all
// of their requests. All run at ordinary priority, as fast as they can.
func contend(state agentState) {
	s := newStartd("")
	defer s.close()
	rounds := must(strconv.Atoi(os.Getenv("rounds")))
	mostLent := 0
	for round := range rounds {
		borrower := s.start("slot1_1", s.memory/8)
		neighbour := s.start("slot1_2", s.memory/4)
		s.borrow(borrower)
		mostLent = max(mostLent, s.limit(borrower)-borrower.request-overhead)
		done := make(chan struct{})
		var stuttering sync.WaitGroup
		switch state {
		case slow:
			stuttering.Go(func() { s.stutter(done) })
		case dead:
			check(s.agent.Process.Kill())
			_ = s.agent.Wait()
		}
		// In odd rounds the borrower goes first, and slowly, so that the late job comes while a loan is being made.
		var hogging sync.WaitGroup
		hogging.Go(func() {
			for borrower.do("grow", []int{s.memory, 2}[round%2]) {
				time.Sleep(30 * time.Millisecond)
			}
		})
		time.Sleep(time.Duration(round%2*rand.IntN(1000)) * time.Millisecond)
		late := s.start("slot1_3", s.memory)
		grown := make(chan bool)
		for _, j := range []*job{neighbour, late} {
			go func() { grown <- j.do("grow", j.request) }()
		}
		first, second := <-grown, <-grown
		hogging.Wait()
		close(done)
		stuttering.Wait()
		expect("each job within its guarantee gets it", first && second && neighbour.do("grow", 0) && late.do("grow", 0))
		for _, j := range []*job{borrower, neighbour, late} {
			s.end(j)
		}
		if state == dead {
			s.agent = startAgent()
		}
		await("nothing is lent any more", time.Minute, func() bool { return s.largestRequest() == s.memory })
	}
	fmt.Printf("NOTE in %d rounds with the agent %s, no job within its guarantee died; up to %d MiB was lent\n",
		rounds, []string{"alive", "slow", "dead"}[state], mostLent)
}

// release has the agent die on a node without a free core, where it lends all that is free.
func release() {
	s := newStartd("")
	defer s.close()
	borrower := s.start("slot1_1", s.memory/8)
	s.borrow(borrower)
	var others []*job
	for i := 2; i <= cores; i++ {
		others = append(others, s.start(fmt.Sprint("slot1_", i), 16))
	}
	await("all are lent some", time.Minute, func() bool { return s.limit(others[0]) > 16+overhead })
	check(s.agent.Process.Kill())
	check(exec.Command("/usr/bin/condor-balancer", "node", "release").Run())
	loan := s.limit(borrower) - borrower.request - overhead
	expect("what was not used is taken back", s.limit(others[0]) == 16+overhead)
	expect("the borrower keeps what it has", borrower.do("grow", 1) && loan < 2*borrower.request)
	expect("that is kept from new jobs", s.largestRequest() == s.memory-borrower.request-3*16-loan)
	expect("lending has ended", strings.Contains(read(adFile), "LendsUntil = 0"))
}

func cache() {
	s := newStartd("")
	defer s.close()
	reader := s.start("slot1_1", 32)
	expect("a job can read more than the node holds", reader.do("cache", s.memory+100))
	expect("that is charged to it", reader.total() > 24)
	time.Sleep(3 * time.Second)
	expect("it is lent nothing for that", reader.alive() && s.limit(reader) == 32+overhead)
}

// strangers are what the agent must not be fooled by.
func strangers() {
	s := newStartd("")
	defer s.close()
	foreign := &job{slot: "foreign", group: s.base + "/other_slot1_1@guest.evil", ended: make(chan struct{})}
	check(os.MkdirAll(foreign.group+"/job.scope", 0o755))
	foreign.launch(foreign.group + "/job.scope")
	defer s.end(foreign)
	s.setLimit(foreign.group, 64)
	expect("a foreign process can grow", foreign.do("grow", 52))

	write("/execute/dir_1/.machine.ad", "Memory = 999999\n")
	write("/execute/dir_1/.job.ad", "RequestMemory = 999999\n")
	j := s.start("slot1_1", 16)
	await(
		"a job has the guarantee of its slot, whatever its files say",
		time.Minute,
		func() bool { return read(j.group+"/memory.low") == strconv.Itoa(24*mib) },
	)
	expect(
		"the foreign group is untouched",
		foreign.alive() && s.limit(foreign) == 64 && read(foreign.group+"/memory.low") == "0",
	)
}

// cost is a benchmark. Emulation makes every figure many times worse than on a real machine.
func cost() {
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
