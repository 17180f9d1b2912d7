package test

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/view/admin"
	"condor-balancer/internal/view/report"
)

// process is a program that runs beside a test.
type process struct {
	*exec.Cmd
	t     testing.TB
	mutex sync.Mutex
	log   bytes.Buffer
}

func (d *process) Write(text []byte) (int, error) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	return d.log.Write(text)
}

func (d *process) said() string {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	return d.log.String()
}

func (d *process) await(text string) {
	d.t.Helper()
	eventually(d.t, "the log says "+text, func() bool { return strings.Contains(d.said(), text) })
}

// cycles waits for whole cycles that begin from now on.
func (d *process) cycles(count int) {
	d.t.Helper()
	before := strings.Count(d.said(), "cycle:")
	eventually(d.t, "the daemon has gone round", func() bool { return strings.Count(d.said(), "cycle:") > before+count })
}

func (d *process) end(signal os.Signal) error {
	_ = d.Process.Signal(signal)
	return d.Wait()
}

func (d *process) get(route string) (status int, body string) {
	d.t.Helper()
	d.await("listening")
	response, err := http.Get("http://" + regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(d.said()) + route)
	if err != nil {
		d.t.Fatal(err)
	}
	defer response.Body.Close()
	return response.StatusCode, string(must(io.ReadAll(response.Body)))
}

func background(t testing.TB, command *exec.Cmd) *process {
	t.Helper()
	d := &process{Cmd: command, t: t}
	command.Stderr = d
	command.WaitDelay = time.Second
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = d.end(os.Kill)
		if t.Failed() {
			t.Logf("the log of %v:\n%s", command.Args, d.said())
		}
	})
	return d
}

func (p *livePool) daemon(environ ...string) *process {
	command := p.balancer("run")
	command.Env = append(command.Env, environ...)
	return background(p.t, command)
}

func (p *livePool) outcomes() map[action.Outcome]int {
	counts := map[action.Outcome]int{}
	for _, m := range ask[report.History](p, "history").Moves {
		if m.Stage == action.Done {
			counts[m.Outcome]++
		}
	}
	return counts
}

func (p *livePool) guards() string {
	return p.admin(
		"condor_status",
		"-constraint",
		"BalancerGuard =!= undefined && unparse(BalancerGuard) != \"true\"",
		"-af",
		"Name",
	)
}

func TestTheDaemonFromObserveToUndo(t *testing.T) {
	t.Parallel()
	p := startPool(t, poolSpec{series: "25", policy: repairOnly})
	const policy = repairOnly
	p.configure(policy + "BALANCER_MODE = observe")
	p.pile()
	before := p.jobs()

	systemd := must(net.ListenUnixgram("unixgram", &net.UnixAddr{Name: p.path("notify"), Net: "unixgram"}))
	defer systemd.Close()
	_ = os.Chmod(p.path("notify"), 0o666)
	d := p.daemon("NOTIFY_SOCKET="+p.path("notify"), "WATCHDOG_USEC=600000")
	for _, wanted := range []string{"READY=1", "WATCHDOG=1"} {
		notice := make([]byte, 100)
		_ = systemd.SetReadDeadline(time.Now().Add(time.Minute))
		if got := string(notice[:must(systemd.Read(notice))]); got != wanted {
			t.Fatalf("systemd heard %q, not %q", got, wanted)
		}
	}
	go io.Copy(io.Discard, systemd) //nolint:errcheck // it ends with the test
	d.cycles(1)
	for _, route := range []string{"/healthz", "/readyz"} {
		if status, body := d.get(route); status != http.StatusOK {
			t.Errorf("%s: %d %s", route, status, body)
		}
	}
	if _, metrics := d.get("/metrics"); !strings.Contains(metrics, `condor_balancer_violations{rule="spread"} 1`) {
		t.Errorf("the metrics are\n%s", metrics)
	}

	p.succeed(p.balancer("pause"))
	p.configure(policy + "BALANCER_MODE = akt")
	d.await("the old one stays in force")
	p.configure(policy)
	d.await("config reloaded: mode=act")
	if err := d.end(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	d = p.daemon()
	d.await("paused")
	if !maps.Equal(p.jobs(), before) || p.guards() != "" {
		t.Fatal("the pool was changed while observing, or while paused")
	}

	p.succeed(p.balancer("resume"))
	eventually(t, "three jobs have landed", func() bool { return p.outcomes()[action.Landed] == 3 })
	_ = d.Process.Signal(syscall.SIGHUP)
	d.await("config reloaded")
	d.cycles(1)

	if undone := ask[admin.Undo](p, "undo"); undone.Nodes == 0 {
		t.Errorf("%+v", undone)
	}
	eventually(t, "no guard is left", func() bool { return p.guards() == "" })
}

func TestOnlyAnAdministratorMayPause(t *testing.T) {
	t.Parallel()
	if os.Geteuid() != 0 {
		unavailable(t, "it takes root to ask as another user")
	}
	p := startPool(
		t,
		poolSpec{series: "25", policy: repairOnly + "BALANCER_MODE = observe", layout: []string{"--nodes", "1"}},
	)
	_ = os.Chmod(p.dir, 0o755)
	mine := p.submit("nobody", 1, "hold = true")
	theirs := p.submit("alice", 1, "hold = true")
	p.daemon().cycles(1)
	for command, allowed := range map[string]bool{"pause": false, "undo": false, "history": false, "why " + theirs +
		".0": false, "why " + mine + ".0": true} {
		stranger := exec.Command(program, append(strings.Fields(command), "--config", p.path("balancer.conf"))...)
		stranger.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
		if said, err := stranger.CombinedOutput(); (err == nil) != allowed ||
			!allowed && !strings.Contains(string(said), "only root") {
			t.Errorf("%s: %v: %s", command, err, said)
		}
	}
}

func TestOneOfTwoDaemonsActs(t *testing.T) {
	t.Parallel()
	p := startPool(
		t,
		poolSpec{series: "23", policy: repairOnly + "BALANCER_LEASE_TIME = 40\nBALANCER_MAX_MOVES_PER_HOUR = 1"},
	)
	p.pile()
	first := p.daemon()
	first.await("outcome=landed")
	other := "_CONDOR_BALANCER_STATE_DIR=" + p.path("other")
	second := p.daemon(other)
	second.await("standing by")
	_ = first.end(os.Kill)
	second.await("budgets count as spent")
	if strings.Contains(second.said(), "move begun") {
		t.Fatal("the second daemon acted")
	}
	p.succeed(p.command("balancer", other, program, "resume", "--fresh-budgets"))
	second.await("outcome=landed")
}

func TestDaemonsThatSeeDifferentCollectorsDoNotBothAct(t *testing.T) {
	t.Parallel()
	p := startPool(
		t,
		poolSpec{series: "25", policy: repairOnly + "BALANCER_MAX_MOVES_PER_HOUR = 1"},
	)
	p.pile()
	// The second one's ads go to the collector of another pool, and its claims are read from there.
	other := startPool(t, poolSpec{series: "25", layout: []string{"--nodes", "1"}})
	there := fmt.Sprintf("exec env CONDOR_CONFIG=%s _CONDOR_SEC_CLIENT_AUTHENTICATION_METHODS=FS",
		other.path("manager", "condor_config"))
	path := p.shims(map[string]string{
		"condor_advertise": there + ` $tool "$@"`,
		"condor_status":    `case "$*" in *-subsystem*) ` + there + ` $tool "$@";; esac; exec $tool "$@"`,
	})
	first := p.daemon()
	first.await("outcome=landed")

	second := p.daemon(path, "_CONDOR_BALANCER_STATE_DIR="+p.path("other"))
	second.cycles(2)
	if said := second.said(); !strings.Contains(said, "standing by") || strings.Contains(said, "move begun") {
		t.Error("the second daemon acted")
	}
}

func TestNodesBehindCCB(t *testing.T) {
	onBothSeries(t, func(t *testing.T, series string) {
		p := startPool(t, poolSpec{
			series: series,
			policy: repairOnly,
			site:   map[string]string{"execute": "CCB_ADDRESS = $(COLLECTOR_HOST)\nPRIVATE_NETWORK_NAME = behind"},
		})
		if addresses := p.admin("condor_status", "-af", "MyAddress"); strings.Count(addresses, "CCBID") != 4 {
			t.Fatalf("the nodes are at %s", addresses)
		}
		p.pile()
		ask[report.Run](p, "run", "--once")
		if got := p.outcomes(); !maps.Equal(got, map[action.Outcome]int{action.Landed: 3}) {
			t.Errorf("the journal says %v", got)
		}
	})
}
