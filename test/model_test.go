package test

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"condor-balancer/internal/negotiator"
	"condor-balancer/internal/plan/explain"
	"condor-balancer/internal/plan/index"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/pooltest"
	"condor-balancer/internal/pool/snapshot"
)

var (
	randomPools = flag.Int("pools", 0, "judge the model of the negotiator on so many random pools, half on each series")
	firstPool   = flag.Uint64("first-pool", 1, "the seed of the first of those")
)

// fewPools is how many each series gets without -pools. All of those must agree.
const fewPools = 4

// leastAgreement is the share of many pools in which everyone's cores must agree within one job.
const leastAgreement = 0.95

// The model is told what `snapshot` records, and the real negotiator is then run until it starts no more.
func TestTheModelAgreesWithTheNegotiator(t *testing.T) {
	t.Parallel()
	count := cmp.Or(*randomPools, 2*fewPools)
	var tried, agreed, exact atomic.Int64
	t.Cleanup(func() {
		t.Logf("%d of %d pools agree within one job, and %d exactly", agreed.Load(), tried.Load(), exact.Load())
		least := float64(tried.Load())
		if *randomPools > 0 {
			least *= leastAgreement
		}
		if float64(agreed.Load()) < least {
			t.Error("that is too few")
		}
	})
	// A seed's series does not depend on how many are run.
	lanes := []string{"25", "23"}
	if count > 2*fewPools {
		lanes = []string{"25", "23", "25", "23"}
	}
	for lane, series := range lanes {
		t.Run(series, func(t *testing.T) {
			t.Parallel()
			p := startSteppedPool(t, series)
			for seed := *firstPool; seed < *firstPool+uint64(count); seed++ {
				if int(seed)%len(lanes) != lane {
					continue
				}
				v := p.judge(seed)
				tried.Add(1)
				if len(v.misses) == 0 {
					agreed.Add(1)
				}
				if len(v.differences) == 0 {
					exact.Add(1)
				} else {
					t.Logf("seed %d: beyond one job: %v; %s", seed, v.misses, strings.Join(v.differences, "; "))
				}
			}
		})
	}
}

// startSteppedPool has a negotiator that runs a cycle only when it is told to.
func startSteppedPool(t *testing.T, series string) *livePool {
	t.Helper()
	node, cores := nodeOfAllKinds()
	return startPool(t, poolSpec{
		series:  series,
		unaided: true,
		layout:  []string{"--node", fmt.Sprintf("%d:%d", cores, 1024*cores)},
		site: map[string]string{
			"manager": "NEGOTIATOR_INTERVAL = 86400\nNEGOTIATOR_CYCLE_DELAY = 0\nNEGOTIATOR_MIN_INTERVAL = 0\n" +
				"MAX_NEGOTIATOR_LOG = 1000000000\nCURB_MATCHMAKING = false\nSCHEDD_INTERVAL_TIMESLICE = 1",
			"execute": node + "CLAIM_WORKLIFE = 0\nUPDATE_INTERVAL = 20",
		},
	})
}

// verdict lists the groups and submitters whose cores differ, and those for which that is more than their widest job.
type verdict struct{ differences, misses []string }

func (p *livePool) judge(seed uint64) (v verdict) {
	trial := newTrial(seed)
	write(p.t, p.path("manager", "config.d", "60-trial.conf"), trial.config+fmt.Sprintf("TRIAL = %d\n", seed))
	p.admin("condor_reconfig", "-negotiator")
	soon(p.t, "the negotiator has the trial's config", func() bool {
		said, _ := p.command("", "condor_config_val", "-negotiator", "TRIAL").Output() // it fails until then
		return strings.TrimSpace(string(said)) == fmt.Sprint(seed)
	})
	for _, u := range trial.users {
		for option, value := range map[string]int{"-setfactor": u.factor, "-setceiling": u.ceiling, "-setfloor": u.floor} {
			if value > 0 {
				p.admin("condor_userprio", option, u.submitter()+"@test", strconv.Itoa(value))
			}
		}
	}
	var expected []negotiator.GroupShare
	for _, wave := range trial.waves {
		for _, cluster := range wave {
			command := p.command("alice", "condor_submit", "-terse", "-")
			command.Stdin = strings.NewReader(cluster)
			p.succeed(command)
		}
		p.awaitAds()
		expected = p.expectedShares(seed)
		before := len(p.log("manager", "NegotiatorLog"))
		for p.negotiateOnce() > 0 {
			p.awaitAds()
		}
		// A test that fails leaves this beside the snapshot.
		write(p.t, p.path("work", fmt.Sprint("log-", seed)), p.log("manager", "NegotiatorLog")[before:])
	}
	v = compareShares(expected, p.claimedCores(), p.widestJobs())
	p.admin("condor_rm", "-all")
	soon(p.t, "the pool is empty", func() bool {
		return len(p.jobs()) == 0 && p.countSlots(`State != "Unclaimed" || DynamicSlot =?= true`) == 0
	})
	// Only a cycle takes the ended claims off their groups, and only while those are still configured.
	p.negotiateOnce()
	return v
}

// soon is eventually, for a test that waits very often.
func soon(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(5 * time.Minute); !holds(); time.Sleep(300 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// negotiateOnce returns how many matches a cycle made.
func (p *livePool) negotiateOnce() int {
	const finished, matched = "Finished Negotiation Cycle", "Successfully matched with"
	before := p.log("manager", "NegotiatorLog")
	p.admin("condor_reschedule", "-addr", strings.TrimSpace(p.admin("condor_status", "-negotiator", "-af", "MyAddress")))
	var added string
	soon(p.t, "the cycle is over", func() bool {
		added = p.log("manager", "NegotiatorLog")[len(before):]
		return strings.Contains(added, finished)
	})
	return strings.Count(added, matched)
}

// sumBy adds up a tool's lines of a name and a number.
func (p *livePool) sumBy(arguments ...string) map[string]int {
	sums := map[string]int{}
	for line := range strings.Lines(p.admin(arguments...)) {
		name, number, _ := strings.Cut(strings.TrimSpace(line), " ")
		if amount := must(strconv.Atoi(number)); amount != 0 {
			sums[strings.TrimSuffix(name, "@test")] += amount
		}
	}
	return sums
}

func (p *livePool) claimedCores() map[string]int {
	return p.sumBy("condor_status", "-constraint", `State == "Claimed"`, "-af", "AccountingGroup", "Cpus")
}

// awaitAds waits until the collector has caught up with the schedd and the startd, as it has between real cycles.
func (p *livePool) awaitAds() {
	queue := func(constraint string) map[string]int {
		return p.sumBy("condor_q", "-allusers", "-constraint", constraint, "-af", "AccountingGroup", "1")
	}
	slots := func(constraint, amount string) map[string]int {
		return p.sumBy("condor_status", "-constraint", constraint, "-af", "AccountingGroup", amount)
	}
	var last map[string]int
	soon(p.t, "the collector has caught up", func() bool {
		running := queue("JobStatus == 2")
		isSteady := last != nil && maps.Equal(running, last)
		last = running
		return isSteady && maps.Equal(running, slots(`State != "Unclaimed"`, "1")) &&
			maps.Equal(running, slots(`Activity == "Busy"`, "1")) &&
			total(slots("PartitionableSlot", "TotalSlotCpus - Cpus")) == total(slots("DynamicSlot", "Cpus")) &&
			maps.Equal(running, p.sumBy("condor_status", "-submitters", "-af", "Name", "RunningJobs")) &&
			maps.Equal(queue("JobStatus == 1"), p.sumBy("condor_status", "-submitters", "-af", "Name", "IdleJobs"))
	})
}

func (p *livePool) expectedShares(seed uint64) []negotiator.GroupShare {
	folder := p.path("work", fmt.Sprint("snapshot-", seed))
	if err := os.RemoveAll(folder); err != nil {
		p.t.Fatal(err)
	}
	p.succeed(p.balancer("snapshot", folder))
	state := pool.NewState(must(snapshot.Read(folder)))
	settings := must(pooltest.Settings(p.t, "BALANCER_RANK = none").In(state))
	return explain.AccountOf(index.New(index.Input{Policy: settings.Policy, Ranks: settings.Ranks, State: state})).Groups
}

// widestJobs returns, by submitter, the most cores that one job takes. On a static slot that is all of the slot's.
func (p *livePool) widestJobs() map[string]int {
	widest := map[string]int{}
	lines := p.admin("condor_q", "-allusers", "-af", "AccountingGroup", "RequestCpus") +
		p.admin("condor_status", "-constraint", `State == "Claimed"`, "-af", "AccountingGroup", "Cpus")
	for line := range strings.Lines(lines) {
		name, cores, _ := strings.Cut(strings.TrimSpace(line), " ")
		name = strings.TrimSuffix(name, "@test")
		widest[name] = max(widest[name], must(strconv.Atoi(cores)))
	}
	return widest
}

func compareShares(expected []negotiator.GroupShare, cores, widest map[string]int) (v verdict) {
	compare := func(share negotiator.Share, got, oneJob int) {
		off := math.Abs(share.Expected - float64(got))
		if off > 0 {
			v.differences = append(v.differences, fmt.Sprintf("%s has %d, not %g", share.Name, got, share.Expected))
		}
		if off > float64(oneJob) {
			v.misses = append(v.misses, share.Name)
		}
	}
	unlisted := maps.Clone(cores)
	for _, g := range expected {
		got, oneJob := 0, 0
		for _, s := range g.Submitters {
			compare(s.Share, cores[s.Name], widest[s.Name])
			got += cores[s.Name]
			oneJob = max(oneJob, widest[s.Name])
			delete(unlisted, s.Name)
		}
		compare(g.Share, got, oneJob)
	}
	for name, got := range unlisted {
		compare(negotiator.Share{Name: name}, got, 0)
	}
	return v
}
