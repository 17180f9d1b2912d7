package test

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
)

var longInstall = flag.Bool("install", false, "run the long suite of installations in a guest")

// manual returns the commands under a heading of "From install to act".
func manual(t *testing.T, heading string) (script string) {
	t.Helper()
	_, section, _ := strings.Cut(string(must(os.ReadFile("../docs/getting-started.md"))), "\n## "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n## ")
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(section, -1) {
		script += block[1]
	}
	if script == "" {
		t.Fatalf("the manual has no commands under %q", heading)
	}
	return script
}

// installedSite is a guest with Debian's HTCondor. Its central manager is also an access point and a node.
// A second node, which lacks the pool's key, has its config in /etc/node2.
type installedSite struct{ *machine }

const onNode2 = "export CONDOR_CONFIG=/etc/node2/condor_config\n"

// installSite leaves our packages in /root, and what else prepare has put into that folder.
func installSite(t *testing.T, series string, prepare func(root string)) installedSite {
	t.Helper()
	needs(t, "objdump")
	files := t.TempDir()
	runIn(t, *checkout, "packaging/build", files+"/root")
	runIn(t, ".", "cp", "testdata/install-site", files+"/root")
	if prepare != nil {
		prepare(files + "/root")
	}
	s := installedSite{startMachine(t, series, files)}
	s.run("bash -e install-site " + map[string]string{"23": "recommended_v9_0", "25": "recommended"}[series])
	s.awaitPool()
	return s
}

func (s installedSite) awaitPool() {
	s.await(`[ "$(condor_status -af Machine | sort -u | wc -l)" = 2 ] && condor_q >/dev/null &&
		condor_status -negotiator -af Name | grep pool.test`)
}

func (s installedSite) submit(count int, lines ...string) {
	s.t.Helper()
	s.run(fmt.Sprintf(`cd /home/alice; setpriv --reuid alice --regid alice --clear-groups condor_submit -terse - <<'END'
executable = /bin/sleep
arguments = 9000
transfer_executable = false
should_transfer_files = NO
request_memory = 16
request_disk = 1024
%s
queue %d
END`, strings.Join(lines, "\n"), count))
}

// awaitJobs waits until the queue shows some values, one job after the other.
func (s installedSite) awaitJobs(attributes, wanted string) {
	s.t.Helper()
	s.await(fmt.Sprintf(`condor_q -allusers -af %s | xargs | grep -x '%s'`, attributes, wanted))
}

func (s installedSite) emptyQueue() {
	s.run("condor_rm -all")
	s.await(`[ -z "$(condor_status -af GlobalJobId | grep -v undefined)" ]`)
}

func (s installedSite) awaitLog(unit, text string) {
	s.t.Helper()
	s.await(fmt.Sprintf(`journalctl -b -u %s --grep '%s'`, unit, text))
}

// guestPolicy suits a small, slow machine, and lets a violation arise.
const guestPolicy = `cat >>/etc/condor/balancer.conf <<END
BALANCER_RULE_spread_PREVENT = none
BALANCER_INTERVAL = 15
BALANCER_NODE_AGENT = true
BALANCER_MEMORY_RESERVE = 300
BALANCER_MEMORY_OVERHEAD = 8
END
`

// pileUp starts four jobs on one node, where the rule wants three.
func (s installedSite) pileUp() {
	s.submit(4, optIn, `requirements = Machine == "node2.test" || NumShadowStarts > 0`)
}

func (s installedSite) awaitRepair(moves int) {
	s.t.Helper()
	s.await(fmt.Sprintf(`[ "$(journalctl -u condor-balancer | grep -c outcome=landed)" = %d ]`, moves))
	s.expect("condor_q -allusers -af NumShadowStarts | sort | xargs", "1 1 1 2")
}

func (s installedSite) install() { s.run(manual(s.t, "1. Install") + guestPolicy) }

// trySetup shows that a preview writes nothing, that a second run has nothing to do, and that a node needs its key.
func (s installedSite) trySetup() {
	const files = "find /etc -newer /etc/condor/balancer.conf -type f"
	s.expect("condor-balancer setup; "+files+" | wc -l", "QUEUE_SUPER_USERS", "--apply to do this.\n0\n")
	s.expect("condor-balancer setup --apply; condor-balancer setup", "There is nothing to do")
	if a := s.try(onNode2 + "condor-balancer setup --apply"); a.Status != 1 || !strings.Contains(a.Output, "--keys") {
		s.fail("a node without a key is set up: %+v", a)
	}
}

func (s installedSite) setUpAndObserve() {
	s.run(manual(s.t, "2. Set up"))
	s.run(onNode2 + "condor-balancer setup --apply --keys /etc/condor/balancer-keys.d")
	s.awaitLog("condor-balancer", "cycle:")
	s.expect(manual(s.t, "3. Check"), "take our commands", "observing")
}

func (s installedSite) setUpAndAct() {
	s.setUpAndObserve()
	s.run(manual(s.t, "Act"))
	s.run(onNode2 + "condor-balancer setup --apply")
}

// holdTheHog lets one job borrow, and then grow without end beside one that uses what it asked for.
func (s installedSite) holdTheHog() {
	s.await(`condor_status -direct pool.test -af 'BalancerLendsUntil > time()' | grep true`)
	hog := func(request int, orders string) {
		s.submit(1, "executable = /usr/local/bin/hog", "arguments = "+orders,
			fmt.Sprint("request_memory = ", request), `requirements = Machine == "pool.test"`, "output = $(Cluster).out")
	}
	hog(128, "creep=200 after=/home/alice/go.out grow=9999")
	s.await("grep done /home/alice/*.out")
	hog(128, "grow=120")
	s.await("cat /home/alice/*.out | grep -c done | grep -x 2")
	s.run("echo now >/home/alice/go.out")
	s.awaitJobs("JobStatus", "5 2")
	s.expect("condor_q -allusers -af HoldReason NumShadowStarts", "memory limit", "undefined 1")
	s.expect("condor-balancer doctor --node", "soft limits are in force")
	s.emptyQueue()
	s.run("rm /home/alice/*.out")
}

func (s installedSite) expectAWorkingPool() {
	s.t.Helper()
	s.submit(1, `requirements = Machine == "pool.test"`)
	s.await(`condor_q -allusers -af JobStatus | sort -u | xargs | grep -x 2`)
	s.run("! pgrep -a condor-balancer")
}

func (s installedSite) removeByTheManual() {
	remove, rest, _ := strings.Cut(manual(s.t, "Remove"), "\n")
	s.run(remove)
	s.run(onNode2 + remove)
	s.await("condor-balancer undo --check")
	s.run(rest)
	s.expect(`find /etc -iname '*balancer*' | xargs echo left:`, "left: /etc/condor/balancer.conf\n")
	s.expectAWorkingPool()
}

func TestInstallation(t *testing.T) {
	t.Run("short", func(t *testing.T) {
		s := installSite(t, "23", nil)
		s.install()
		s.setUpAndObserve()
	})
	if *longInstall {
		t.Run("services", liveWithTheServices)
		t.Run("upgrade", upgradeFromTheFirstRelease)
		t.Run("upgrade-in-a-drain", upgradeFromTheLastRelease)
	}
}
