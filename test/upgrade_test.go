package test

import "testing"

// The commits of the releases that a site may upgrade from.
const (
	firstRelease = "47b0bb1"
	lastRelease  = "c00b2b3"
)

// withOldPackages builds a release's packages into the folder old.
func withOldPackages(t *testing.T, release string) func(root string) {
	return func(root string) {
		source := t.TempDir()
		runIn(t, "..", "git", "archive", "-o", source+"/all.tar", release)
		runIn(t, source, "tar", "-xf", "all.tar")
		runIn(t, source, "packaging/build", root+"/old", "0.0.1")
	}
}

// asTheFirstManualSaid sets up the first release by hand.
const asTheFirstManualSaid = `cat >>/etc/condor/balancer.conf <<END
` + repairOnly + `BALANCER_INTERVAL = 15
END
install -d -m 700 -o condor-balancer /etc/condor/balancer-tokens.d
condor_token_create -identity balancer@pool.test |
  install -m 600 -o condor-balancer /dev/stdin /etc/condor/balancer-tokens.d/token
cp /etc/condor/passwords.d/POOL /etc/node2/passwords.d
tee /etc/{condor,node2}/config.d/60-rights.conf <<'END'
COLLECTOR.ALLOW_DAEMON = $(ALLOW_DAEMON) balancer@pool.test
STARTD.ALLOW_ADMINISTRATOR = $(ALLOW_ADMINISTRATOR) balancer@pool.test
QUEUE_SUPER_USERS = $(QUEUE_SUPER_USERS) balancer@pool.test
END
for role in manager schedd execute; do
  condor-balancer config condor --role $role >/etc/condor/config.d/99-balancer-$role.conf
done
cp /etc/condor/config.d/99-balancer-execute.conf /etc/node2/config.d
condor_qusers -add balancer@pool.test
systemctl reload condor node2
systemctl enable --now condor-balancer
`

// expectUpgraded looks for the new program in the running service, and for the old one's move in its journal.
func (s installedSite) expectUpgraded() {
	s.expect("/proc/"+s.property("condor-balancer", "MainPID")+"/exe --version", version())
	s.expect("condor-balancer history --json", "landed")
}

func upgradeFromTheFirstRelease(t *testing.T) {
	s := installSite(t, "25", withOldPackages(t, firstRelease))
	s.run("dpkg -i old/*.deb\n" + asTheFirstManualSaid)
	s.awaitLog("condor-balancer", "cycle:")
	s.pileUp()
	s.awaitRepair(1)
	s.emptyQueue()

	// Under the older release's generated config, the newer daemon goes on.
	s.run(
		"cp /etc/condor/balancer.conf before.conf; dpkg -i condor-balancer_*.deb; cmp before.conf /etc/condor/balancer.conf",
	)
	s.expectUpgraded()
	// The older daemon's fence still keeps alice off the second node.
	s.run("condor-balancer pause")
	s.await(`[ "$(condor_status -direct node2.test -af:r BalancerGuard)" = true ]`)
	s.run("condor-balancer resume")
	s.pileUp()
	s.awaitRepair(2)
	s.run("condor-balancer setup --apply\n" + onNode2 + "condor-balancer setup --apply")
	// As the changelog says, since the first run takes the first release's ranks for the site's.
	s.run("condor-balancer setup --apply")
	s.await("condor-balancer doctor")
	s.removeByTheManual()

	// Debian's rpm knows of no installed package, so it cannot check what ours needs.
	s.run("dpkg --purge condor-balancer; rpm -i --nodeps old/*.rpm; cp before.conf /etc/condor/balancer.conf")
	s.run("systemctl enable --now condor-balancer")
	s.run("rpm -U --nodeps condor-balancer-*.rpm; cmp before.conf /etc/condor/balancer.conf")
	s.expectUpgraded()
	s.expect("rpm -q --requires condor-balancer", "glibc >= 2.")
	s.run("rpm -e condor-balancer; test ! -e /usr/bin/condor-balancer; test -e /var/lib/condor-balancer/journal.db")
	s.expectAWorkingPool()
}

func upgradeFromTheLastRelease(t *testing.T) {
	s := installSite(t, "25", withOldPackages(t, lastRelease))
	s.run("mkdir new; mv condor-balancer_*.deb new; mv old/*.deb .")
	s.install()
	s.setUpAndAct()
	s.submit(1, "arguments = 5")
	s.pileUp()
	s.await(`journalctl -u condor-balancer | grep outcome=landed`)
	s.await(`[ "$(condor_history -af JobStatus | grep -c 4)" = 1 ]`)
	// The drain then has nothing to move, so any start during the upgrade is harm.
	s.run("condor_qedit -constraint true AllowPreemption false")
	s.run("condor-balancer drain --nodes node2.test --by +30m --apply")
	s.await(`condor_status -direct node2.test -af:r BalancerGuard | grep time`)
	s.submit(1, `requirements = Machine == "node2.test"`, "+MaxRuntime = 86400")
	// A stop stores the run times and the record.
	const (
		starts = "condor_q -allusers -af:j JobStatus NumShadowStarts"
		stored = `grep -o '"runs":\[[^]]*' /var/lib/condor-balancer/runtimes.json; ` +
			`grep -o '"actingSince":"[^"]*' /var/lib/condor-balancer/usage.json`
		firstStarts = `condor-balancer report --json | grep -A60 '"measured"' | grep -m1 '"jobs"'`
	)
	s.run("systemctl restart condor-balancer")
	s.run("{ " + starts + "; " + stored + "; " + firstStarts + "; } >before")

	s.run("dpkg -i new/*.deb; condor-balancer config check; condor-balancer setup --apply")
	s.run(onNode2 + "condor-balancer setup --apply")
	s.await("condor-balancer doctor")
	s.expectUpgraded()
	s.expect("condor-balancer drain --list", "node2.test")
	s.await(`condor-balancer report --json | grep '"cause": "running"'`)
	s.run("systemctl restart condor-balancer")
	s.run("{ " + starts + "; " + stored + "; " + firstStarts + "; } | diff before -")
}
