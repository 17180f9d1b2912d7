//go:build soak

package test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"condor-balancer/internal/view/report"
)

// A test pool has no cgroups, so the node's agent has only its config here.
const everyFeatureOnAGridSite = `BALANCER_MODE = act
BALANCER_INTERVAL = 5
BALANCER_RULES = host most
BALANCER_RULE_host_SCOPE = Machine
BALANCER_RULE_host_PARTITION = Owner
BALANCER_RULE_host_LIMIT = 3
BALANCER_RULE_host_PREVENT = none
BALANCER_RULE_most_SCOPE = Machine
BALANCER_RULE_most_PARTITION = Owner
BALANCER_RULE_most_LIMIT = 6
BALANCER_RULE_most_PREVENT = start
BALANCER_ADMISSION = true
BALANCER_CLEAR_FOR_WIDE_JOBS = true
BALANCER_WIDE_WAIT = 15
BALANCER_QUOTAS = bio
BALANCER_QUOTA_bio_MIN_CPUS = 20%
BALANCER_QUOTA_bio_USERS = bo
BALANCER_QUOTA_EVICTION = true
BALANCER_PREEMPTIBLE_NODES = Machine == "node4.test"
BALANCER_FENCE_BLACK_HOLES = true
BALANCER_DEFAULT_REQUESTS = true
BALANCER_NODE_AGENT = true
BALANCER_MEMORY_RESERVE = 0
BALANCER_FLEX_DELAY = 10
BALANCER_FENCE_TIME = 30
BALANCER_WAIT_TIME = 0
BALANCER_COOL_DOWN = 60
BALANCER_MAX_MOVES_PER_HOUR = 1000
BALANCER_MAX_MOVES_PER_HOST = 1000
BALANCER_MAX_MOVES_PER_GROUP = 1000
`

func TestSoakOnAGridSite(t *testing.T) {
	onBothSeries(t, func(t *testing.T, series string) {
		p := startGridSite(t, poolSpec{
			series: series,
			policy: everyFeatureOnAGridSite + "BALANCER_PROGRAM = " + program,
			site:   map[string]string{"schedd": "EVENT_LOG = $(LOG)/EventLog\nEVENT_LOG_MAX_SIZE = 0\nMAX_SHADOW_LOG = 0\n"},
		})
		p.daemon()
		drains := p.keepAGridSiteBusy(time.Now().Add(*soakTime))
		p.awaitEmptyQueues()

		history := ask[report.History](p, "history")
		seen := p.readEvents(history, "manager")
		starts := 0
		for line := range strings.Lines(p.admin("condor_history", "-af", "NumShadowStarts ?: 0")) {
			starts += must(strconv.Atoi(strings.TrimSpace(line)))
		}
		shadows := p.log("manager", "ShadowLog")
		refused, reused := strings.Count(shadows, "was REFUSED"), strings.Count(shadows, "Switching to new job")
		t.Logf("%+v; %d starts, %d in a reused claim, %d refused; %d drains; moves: %v",
			seen, starts, reused, refused, drains, p.outcomes())
		if seen.submitted != seen.finished || seen.evictedOnNode1 > 0 || starts != seen.finished+seen.moved || refused > 0 {
			t.Error("a job did not finish, was evicted for nothing, or had a start that did not run")
		}
		if seen.moved == 0 || reused == 0 {
			t.Error("no job was moved, or no claim reused, so little was tested")
		}
		if output, err := p.balancer("doctor").Output(); err != nil {
			t.Errorf("doctor ended with %v:\n%s", err, output)
		}
		p.checkNoDaemonRestarted()
	})
}

// keepAGridSiteBusy also drains a node now and then, and returns how often.
func (p *livePool) keepAGridSiteBusy(until time.Time) (drains int) {
	saves := p.path("work", "saves")
	write(p.t, saves, "#!/bin/sh\nsleep 4\necho . >>saved\n[ $(wc -l <saved) -ge 8 ] || exit 85\n")
	if err := os.Chmod(saves, 0o755); err != nil {
		p.t.Fatal(err)
	}
	checkpoints := "executable = " + saves + "\ncheckpoint_exit_code = 85\nshould_transfer_files = YES\n" +
		"transfer_checkpoint_files = saved\n+AllowPreemption = false"
	loads := []struct {
		owner          string
		count, seconds int
		lines          []string
	}{
		{"cy", 20, 5, nil},
		{"ada", 6, 40, []string{optIn, startsOn(1)}},
		{"al", 2, 20, []string{"request_cpus = 6"}},
		{"bo", 8, 15, []string{optIn}},
		{"di", 3, 0, []string{checkpoints}},
		{"eve", 10, 8, []string{"+MaxRuntime = 30"}},
	}
	for turn := 0; time.Now().Before(until); turn++ {
		time.Sleep(2 * time.Second)
		if turn%30 == 10 {
			node := fmt.Sprint("node", 1+drains%3)
			ask[report.Drain](p, "drain", "--nodes", node, "--by", "+40s", "--until", "+50s", "--apply")
			drains++
		}
		load := loads[turn%len(loads)]
		if len(slices.DeleteFunc(p.queued(), func(owner string) bool { return owner != load.owner })) <= load.count/2 {
			seconds := fmt.Sprint("arguments = ", load.seconds+rand.IntN(load.seconds+1))
			p.submit(load.owner, load.count, append(load.lines, seconds)...)
		}
	}
	return drains
}
