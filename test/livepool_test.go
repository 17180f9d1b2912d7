package test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// leastRights is what the manual says that the balancer needs. It has no other rights in any test.
var leastRights = map[string]string{
	"manager": "COLLECTOR.ALLOW_DAEMON = $(ALLOW_DAEMON), balancer@test\n",
	"schedd":  "QUEUE_SUPER_USERS = $(QUEUE_SUPER_USERS), balancer@test\n",
	"execute": "STARTD.ALLOW_ADMINISTRATOR = $(ALLOW_ADMINISTRATOR), balancer@test\nMachineMaxVacateTime = 5\n",
}

// poolSpec describes a pool of real HTCondor daemons.
type poolSpec struct {
	series  string
	layout  []string          // arguments of "testpool start"; four equal nodes if empty
	policy  string            // the balancer's config
	site    map[string]string // HTCondor config, by file of "testpool start --config"
	unaided bool              // without the generated config
}

type livePool struct {
	t      testing.TB
	series string
	dir    string
	user   *syscall.Credential // nil unless the tests run as root
	// placeholder is the cluster that was submitted and removed to make the balancer known to the schedd, or "".
	placeholder string

	mutex    sync.Mutex
	environs map[string][]string
}

// onBothSeries runs a test against each HTCondor, side by side with other tests.
func onBothSeries(t *testing.T, test func(t *testing.T, series string)) {
	t.Helper()
	t.Parallel()
	for _, series := range []string{"23", "25"} {
		t.Run(series, func(t *testing.T) {
			t.Parallel()
			test(t, series)
		})
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func write(t testing.TB, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

func startPool(t testing.TB, spec poolSpec) *livePool {
	t.Helper()
	htcondor(t, spec.series)
	p := &livePool{t: t, series: spec.series, dir: must(os.MkdirTemp("", "pool-")), environs: map[string][]string{}}
	t.Cleanup(p.stop)
	p.configure(spec.policy)
	files := maps.Clone(leastRights)
	for file, text := range spec.site {
		files[file] += text + "\n"
	}
	for _, role := range []string{"manager", "schedd", "execute"} {
		if !spec.unaided {
			files[role] += p.succeed(
				exec.Command(program, "config", "condor", "--role", role, "--config", p.path("balancer.conf")),
			)
		}
	}
	for file, text := range files {
		write(t, p.path(file+".conf"), text)
	}
	if spec.layout == nil {
		spec.layout = []string{"--nodes", "4"}
	}
	p.succeed(
		exec.Command(
			"./testpool",
			append([]string{"start", p.dir, "--series", spec.series, "--config", p.dir}, spec.layout...)...),
	)
	if owner, ok := must(os.Stat(p.dir)).Sys().(*syscall.Stat_t); ok && os.Geteuid() == 0 {
		p.user = &syscall.Credential{Uid: owner.Uid, Gid: owner.Gid}
	}
	// A schedd takes a superuser's word only once it has a record of that user, which 23 makes only on a submission.
	if spec.series == "23" {
		p.placeholder = p.submit("balancer", 1, "hold = true")
		p.admin("condor_rm", p.placeholder)
	} else {
		p.admin("condor_qusers", "-add", "balancer@test")
	}
	p.awaitOpenSlots()
	return p
}

func (p *livePool) stop() {
	if p.t.Failed() && len(p.environs) > 0 {
		output, _ := p.command(
			"",
			"condor_q",
			"-global",
			"-allusers",
			"-af:jh",
			"Owner",
			"JobStatus",
			"RemoteHost",
			"NumShadowStarts",
			"BalancerTarget",
		).Output()
		p.t.Logf("the queue at the end:\n%s", output)
	}
	if output, err := exec.Command("./testpool", "stop", p.dir).CombinedOutput(); err != nil && !p.t.Failed() {
		p.t.Errorf("testpool stop: %v: %s", err, output)
	}
	if p.t.Failed() {
		p.t.Logf("the pool's logs are in %s", p.dir)
		return
	}
	os.RemoveAll(p.dir)
}

func (p *livePool) path(parts ...string) string {
	return filepath.Join(append([]string{p.dir}, parts...)...)
}

// configure replaces the balancer's config, as an editor that renames would.
func (p *livePool) configure(policy string) {
	p.t.Helper()
	write(
		p.t,
		p.path("balancer.new"),
		"BALANCER_STATE_DIR = "+p.path("state")+"\nBALANCER_LISTEN = 127.0.0.1:0\nBALANCER_INTERVAL = 3\n"+policy+"\n",
	)
	if err := os.Rename(p.path("balancer.new"), p.path("balancer.conf")); err != nil {
		p.t.Fatal(err)
	}
}

// command prepares a program to run with a user's token, or with "" as the pool's administrator.
func (p *livePool) command(user string, arguments ...string) *exec.Cmd {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.environs[user] == nil {
		identity := []string{"run", p.dir, "--as", user, "env", "-0"}
		if user == "" {
			identity = slices.Delete(identity, 2, 4)
		}
		p.environs[user] = strings.Split(
			strings.TrimSuffix(p.succeed(exec.Command("./testpool", identity...)), "\x00"),
			"\x00",
		)
	}
	command := exec.Command("env", arguments...)
	command.Env = append(slices.Clone(p.environs[user]), "CONDOR_BALANCER_CONFIG="+p.path("balancer.conf"))
	command.Dir = p.path("work")
	command.SysProcAttr = &syscall.SysProcAttr{Credential: p.user}
	return command
}

func (p *livePool) succeed(command *exec.Cmd) string {
	p.t.Helper()
	var said bytes.Buffer
	command.Stderr = &said
	output, err := command.Output()
	if err != nil {
		p.t.Fatalf("%v: %v\n%s%s", command.Args, err, output, &said)
	}
	return string(output)
}

func (p *livePool) admin(arguments ...string) string {
	p.t.Helper()
	return p.succeed(p.command("", arguments...))
}

func (p *livePool) balancer(arguments ...string) *exec.Cmd {
	return p.command("balancer", append([]string{program}, arguments...)...)
}

// ask runs the balancer and decodes its JSON.
func ask[T any](p *livePool, arguments ...string) (result T) {
	p.t.Helper()
	if err := json.Unmarshal([]byte(p.succeed(p.balancer(append(arguments, "--json")...))), &result); err != nil {
		p.t.Fatal(err)
	}
	return result
}

const optIn = "+AllowPreemption = true"

// submit queues jobs that sleep, and returns their cluster.
func (p *livePool) submit(owner string, count int, lines ...string) string {
	p.t.Helper()
	command := p.command(owner, "condor_submit", "-terse", "-")
	command.Stdin = strings.NewReader(sleeper(3000, count, lines...))
	cluster, _, _ := strings.Cut(p.succeed(command), ".")
	return cluster
}

// sleeper returns a submit file.
func sleeper(seconds, count int, lines ...string) string {
	return fmt.Sprintf(
		"executable = /bin/sleep\narguments = %d\ntransfer_executable = false\nshould_transfer_files = NO\n"+
			"request_memory = 128\nrequest_disk = 1024\n%s\nqueue %d\n",
		seconds,
		strings.Join(lines, "\n"),
		count,
	)
}

func onHost(node int) string { return fmt.Sprintf(`requirements = Machine == "node%d.test"`, node) }

type liveJob struct {
	ID         string `json:"GlobalJobId"`
	Owner      string
	Status     int `json:"JobStatus"`
	RemoteHost string
	Starts     int    `json:"NumShadowStarts"`
	Token      string `json:"BalancerMove"`
}

func (j liveJob) host() string { return j.RemoteHost[strings.LastIndexByte(j.RemoteHost, '@')+1:] }

func (j liveJob) number() string { return strings.Split(j.ID, "#")[1] }

// jobs returns the queue of the manager's schedd, by GlobalJobId.
func (p *livePool) jobs() map[string]liveJob {
	p.t.Helper()
	var list []liveJob
	output := p.admin(
		"condor_q",
		"-allusers",
		"-json",
		"-attributes",
		"GlobalJobId,Owner,JobStatus,RemoteHost,NumShadowStarts,BalancerMove",
	)
	if err := json.Unmarshal([]byte(cmp.Or(strings.TrimSpace(output), "[]")), &list); err != nil {
		p.t.Fatal(err)
	}
	jobs := map[string]liveJob{}
	for _, j := range list {
		jobs[j.ID] = j
	}
	return jobs
}

// running counts an owner's running jobs by host, or everyone's for "".
func (p *livePool) running(owner string) map[string]int {
	p.t.Helper()
	counts := map[string]int{}
	for _, j := range p.jobs() {
		if j.Status == 2 && (j.Owner == owner || owner == "") {
			counts[j.host()]++
		}
	}
	return counts
}

// countSlots returns how many of the collector's slots meet a constraint.
func (p *livePool) countSlots(constraint string) int {
	p.t.Helper()
	return strings.Count(p.admin("condor_status", "-constraint", constraint, "-af", "Name"), "\n")
}

func total(counts map[string]int) (sum int) {
	for _, count := range counts {
		sum += count
	}
	return sum
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(5 * time.Minute); !holds(); time.Sleep(2 * time.Second) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// settle waits until that many jobs run, and the collector shows the same.
func (p *livePool) settle(count int) {
	p.t.Helper()
	eventually(p.t, fmt.Sprintf("%d jobs run", count), func() bool {
		if total(p.running("")) != count {
			return false
		}
		var busy, carved int
		for line := range strings.Lines(p.admin("condor_status", "-af", "Activity", "NumDynamicSlots")) {
			activity, children, _ := strings.Cut(strings.TrimSpace(line), " ")
			n, _ := strconv.Atoi(children)
			carved += n
			if activity == "Busy" {
				busy++
			}
		}
		return busy == count && carved == count
	})
}

// cycles waits for the negotiator to go round a few times, for a test that something does not happen.
func (p *livePool) cycles(count int) {
	p.t.Helper()
	finished := func() int {
		return bytes.Count(must(os.ReadFile(p.path("manager", "log", "NegotiatorLog"))), []byte("Finished Negotiation Cycle"))
	}
	before := finished()
	eventually(p.t, "the negotiator has gone round", func() bool { return finished() >= before+count })
}
