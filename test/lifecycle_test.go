package test

import (
	"strconv"
	"strings"
	"testing"
)

func (s installedSite) property(unit, name string) string {
	return strings.TrimSpace(s.run("systemctl show --value -p " + name + " " + unit))
}

func liveWithTheServices(t *testing.T) {
	s := installSite(t, "25", nil)
	s.install()
	s.trySetup()
	s.setUpAndAct()
	s.pileUp()
	s.awaitRepair(1)
	s.emptyQueue()
	t.Log(s.run("systemd-analyze security --threshold=20 condor-balancer | tail -1"))
	s.holdTheHog()
	s.reloadAndHang()
	s.keepTheNegotiatorsConfig()

	s.run("echo 'CGROUP_ALL_DAEMONS = true' >/etc/condor/config.d/60-cgroups.conf")
	s.reboot()
	s.awaitPool()
	s.awaitLog("condor-balancer", "cycle:")
	s.expect("condor-balancer history --json", "landed")
	s.holdTheHog()
	s.awaitLog("condor-balancer-node", "STARTD_for")
	s.blindTheAgent()

	// On the first node the package goes first, as it does for someone who has not read the manual.
	s.run(onNode2 + "condor-balancer setup --remove --apply")
	s.expect("dpkg -r condor-balancer", "HTCondor still has config")
	s.run("systemctl restart condor")
	s.awaitPool()
	s.expectAWorkingPool()
}

func (s installedSite) reloadAndHang() {
	before := s.property("condor-balancer", "MainPID")
	s.run(`journalctl -n 0 --show-cursor | sed -n 's/.*cursor: //p' >cursor; systemctl reload condor-balancer`)
	s.await(`journalctl --after-cursor "$(cat cursor)" -u condor-balancer --grep 'config reloaded'`)
	now, restarts := s.property("condor-balancer", "MainPID"), s.property("condor-balancer", "NRestarts")
	if now != before || restarts != "0" {
		s.fail("the daemon was process %s, and is %s", before, now)
	}
	s.run("systemctl kill --kill-whom=main --signal=STOP condor-balancer")
	s.awaitLog("condor-balancer", "Watchdog timeout")
	s.await(`[ "$(systemctl show --value -p NRestarts condor-balancer)" = 1 ] && systemctl is-active condor-balancer`)
}

func (s installedSite) keepTheNegotiatorsConfig() {
	const knob = "BALANCER_NEGOTIATOR_CONFIG"
	if a := s.try("_CONDOR_" + knob + "=/var/lib/condor-balancer/n.conf condor-balancer setup"); a.Status != 1 {
		s.fail("the daemon may write config that root runs: %+v", a)
	}
	s.run("echo '" + knob + " = /etc/condor/config.d/99-balancer-kept.conf' >>/etc/condor/balancer.conf\n" +
		"condor-balancer setup --apply; echo 'BALANCER_RANK = atlas' >>/etc/condor/balancer.conf")
	s.await("condor_config_val -negotiator NEGOTIATOR_PRE_JOB_RANK | grep 1.0e10")
	s.expect("stat -c %U /etc/condor/config.d/99-balancer-kept.conf", "root")
	s.run("! journalctl -u condor-balancer --grep " + knob)
	s.run("condor-balancer undo")
	s.await("test ! -s /etc/condor/config.d/99-balancer-kept.conf")
	s.run("condor-balancer resume")
	s.await("condor_config_val -negotiator NEGOTIATOR_PRE_JOB_RANK | grep 1.0e10")
}

// blindTheAgent gives it the private /tmp in which FS authentication fails, where nothing else is offered.
func (s installedSite) blindTheAgent() {
	s.run(`mkdir /run/systemd/system/condor-balancer-node.service.d; cd $_
		printf '%s\n' '[Service]' ReadWritePaths= PrivateTmp=true >blind.conf
		printf 'Environment=_CONDOR_SEC_CLIENT_%s\n' AUTHENTICATION=REQUIRED AUTHENTICATION_METHODS=FS >>blind.conf
		systemctl daemon-reload; systemctl restart condor-balancer-node`)
	s.awaitLog("condor-balancer-node", "lending no memory")
	s.await("{ condor-balancer doctor --node || true; } | grep 'lends no memory'")
	s.submit(1, `requirements = Machine == "pool.test"`, "request_memory = 128")
	const limit = (128 + 8) << 20
	s.await("find /sys/fs/cgroup/system.slice/condor.service -name memory.max | xargs grep -x " + strconv.Itoa(limit))
	s.emptyQueue()
}
