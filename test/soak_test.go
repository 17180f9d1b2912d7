//go:build soak

package test

import (
	"flag"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"condor-balancer/internal/view/report"
)

var soakTime = flag.Duration("soak", 30*time.Minute, "for how long each soak submits work")

// The node's agent needs cgroups, and has its own tests in a guest.
const everyFeature = `BALANCER_MODE = act
BALANCER_INTERVAL = 5
BALANCER_RULES = host rack
BALANCER_RULE_host_SCOPE = Machine
BALANCER_RULE_host_PARTITION = Owner
BALANCER_RULE_host_LIMIT = 3
BALANCER_RULE_host_PREVENT = none
BALANCER_RULE_rack_SCOPE = Rack
BALANCER_RULE_rack_PARTITION = Owner
BALANCER_RULE_rack_LIMIT = 8
BALANCER_ADMISSION = true
BALANCER_CLEAR_FOR_WIDE_JOBS = true
BALANCER_WIDE_WAIT = 15
BALANCER_QUOTAS = group_bio
BALANCER_QUOTA_group_bio_MIN_CPUS = 4
BALANCER_QUOTA_group_bio_USERS = erin
BALANCER_QUOTA_EVICTION = true
BALANCER_PREEMPTIBLE_NODES = Machine == "node4.test"
BALANCER_DEFAULT_REQUESTS = true
BALANCER_FLEX_DELAY = 10
BALANCER_FENCE_TIME = 30
BALANCER_WAIT_TIME = 0
BALANCER_COOL_DOWN = 60
BALANCER_MAX_MOVES_PER_HOUR = 1000
`

// As it stands, the site's transform asks for a healthy node even for DAGMan, which then never starts.
const soakSchedd = `EVENT_LOG = $(LOG)/EventLog
EVENT_LOG_MAX_SIZE = 0
DAGMAN_USE_STRICT = 0
JOB_TRANSFORM_Site @=end
  REQUIREMENTS JobUniverse != 7
  $(JOB_TRANSFORM_Site)
@end
`

// soakLoad is what the site's users submit in turn. The site removes or holds any restarted job of grid and carol,
// so those stay off the node that preempts.
var soakLoad = []struct {
	owner string
	count int
	lines []string
}{
	{"bob", 2, []string{"request_cpus = 4", onHost(1)}},
	{"alice", 5, []string{optIn, startsOn(2)}},
	{"grid", 4, []string{optIn, startsOn(3)}},
	{"frank", 3, []string{optIn, "concurrency_limits = lic", "request_Scratch = 1"}},
	{"dave", 1, []string{"request_cpus = 6"}},
	{"erin", 4, []string{optIn, "accounting_group = group_bio"}},
	{"carol", 4, []string{optIn, `requirements = Machine != "node1.test"`}},
	{"paula", 2, []string{"accounting_group = group_physics", onHost(1)}},
}

func TestSoak(t *testing.T) {
	t.Parallel()
	p := startSite(t, poolSpec{
		series: "25",
		policy: everyFeature,
		site:   map[string]string{"schedd": soakSchedd, "execute": "MAX_STARTD_LOG = 0\n"},
		layout: []string{"--nodes", "4", "--node", "4:4096:rack3", "--schedds", "2"},
	})
	p.admin("CONDOR_CONFIG="+p.path("submit2", "condor_config"), "condor_qusers", "-add", "balancer@test")
	p.daemon()
	p.keepSubmitting(time.Now().Add(*soakTime))
	p.awaitEmptyQueues()

	seen := p.readEvents(ask[report.History](p, "history"), "manager", "submit2")
	preempted := strings.Count(p.log("node1", "StartLog"), "preempting claim based on machine rank")
	t.Logf("%+v; %d preemptions by rank; moves: %v", seen, preempted, p.outcomes())
	if seen.submitted != seen.finished || seen.evictedOnNode1 > preempted {
		t.Error("a job did not finish, or was evicted for nothing")
	}
	if strings.Contains(p.log("node1", "StartLog"), "preempting claim refused") {
		t.Error("a job was evicted for one that was then refused")
	}
	if seen.moved == 0 || preempted == 0 {
		t.Error("no job was moved, or none preempted, so little was tested")
	}
	if output, err := p.balancer("doctor").Output(); err != nil {
		t.Errorf("doctor ended with %v:\n%s", err, output)
	}
	p.checkNoDaemonRestarted()
}

func (p *livePool) awaitEmptyQueues() {
	for deadline := time.Now().Add(10 * time.Minute); len(p.queued()) > 0; time.Sleep(2 * time.Second) {
		if time.Now().After(deadline) {
			p.t.Fatalf("jobs of %v never finished", p.queued())
		}
	}
}

// queued returns the owner of each job.
func (p *livePool) queued() []string {
	output := p.admin("condor_q", "-global", "-allusers", "-af", "Owner")
	return strings.Fields(strings.ReplaceAll(output, "All queues are empty", ""))
}

// keepSubmitting alternates between the schedds. A user waits until most of their last batch is done.
func (p *livePool) keepSubmitting(until time.Time) {
	for turn := 0; time.Now().Before(until); turn++ {
		time.Sleep(3 * time.Second)
		load := soakLoad[turn%len(soakLoad)]
		queued := p.queued()
		if turn%len(soakLoad) == 0 && !slices.Contains(queued, p.administrator()) {
			p.submitDAG("dag" + strconv.Itoa(turn))
		}
		if len(slices.DeleteFunc(queued, func(owner string) bool { return owner != load.owner })) > load.count/2 {
			continue
		}
		host := []string{"manager", "submit2"}[(turn+turn/len(soakLoad))%2]
		command := p.command(load.owner, "CONDOR_CONFIG="+p.path(host, "condor_config"), "condor_submit", "-")
		command.Stdin = strings.NewReader(sleeper(40+rand.IntN(20), load.count, load.lines...))
		p.succeed(command)
	}
}

// administrator owns the DAGs, since DAGMan submits as the user that the daemons run as.
func (p *livePool) administrator() string { return strings.TrimSpace(p.admin("id", "-un")) }

// submitDAG queues five nodes side by side, and one that waits for them.
func (p *livePool) submitDAG(name string) {
	write(p.t, p.path("work", "node.sub"), sleeper(20, 1, optIn))
	dag := ""
	for _, node := range []string{"A", "B", "C", "D", "E", "Last"} {
		dag += "JOB " + node + " node.sub\n"
	}
	write(p.t, p.path("work", name), dag+"PARENT A B C D E CHILD Last\n")
	p.admin("condor_submit_dag", name)
}

// jobEvents sums up the schedds' event logs.
type jobEvents struct{ submitted, finished, moved, evictedOnNode1 int }

func (p *livePool) readEvents(history report.History, hosts ...string) (seen jobEvents) {
	vacated := map[string]int{}
	for _, m := range history.Moves {
		if parts := strings.Split(m.Job[strings.IndexByte(m.Job, '@')+1:], "#"); m.Tool != "" {
			vacated[parts[0]+"#"+parts[1]]++
		}
	}
	for _, host := range hosts {
		seen.read(p, host, vacated)
	}
	return seen
}

var (
	eventHead = regexp.MustCompile(`^(\d{3}) \(0*(\d+)\.0*(\d+)\.`)
	eventSlot = regexp.MustCompile(`SlotName: \S*@(\S+)`)
)

// read fails the test for a job that was removed or held, or evicted by neither the journal nor node1's RANK.
func (e *jobEvents) read(p *livePool, host string, vacated map[string]int) {
	p.t.Helper()
	ranOn := map[string]string{}
	for event := range strings.SplitSeq(p.log(host, "EventLog"), "...\n") {
		head := eventHead.FindStringSubmatch(event)
		if head == nil || host == "manager" && head[2] == p.placeholder {
			continue
		}
		job := host + ".test#" + head[2] + "." + head[3]
		slot := eventSlot.FindStringSubmatch(event)
		switch code := head[1]; {
		case code == "000":
			e.submitted++
		case code == "001" && slot != nil:
			ranOn[job] = slot[1]
		case code == "005" && strings.Contains(event, "(return value 0)"):
			e.finished++
		case code == "004" && vacated[job] > 0:
			vacated[job]--
			e.moved++
		case code == "004" && ranOn[job] == "node1.test":
			e.evictedOnNode1++
		case code == "004", code == "005", code == "009", code == "012":
			p.t.Errorf("on %s:\n%s", host, event)
		}
	}
}
