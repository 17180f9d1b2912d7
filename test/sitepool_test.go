package test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// startSite starts a pool under the config in testdata/site, and installs ours as its administrator would.
// In that config, node1 prefers the physics group, node2 has a resource of its own, and node5 has static slots.
func startSite(t *testing.T, spec poolSpec) *livePool {
	t.Helper()
	p := startUnder(t, "testdata/site", spec)
	p.install()
	return p
}

// startUnder starts a pool under the config in a folder, and without ours.
func startUnder(t *testing.T, folder string, spec poolSpec) *livePool {
	t.Helper()
	files := map[string]string{}
	for _, file := range must(os.ReadDir(folder)) {
		files[strings.TrimSuffix(file.Name(), ".conf")] = string(must(os.ReadFile(filepath.Join(folder, file.Name()))))
	}
	for file, text := range spec.site {
		files[file] += text
	}
	spec.site = files
	spec.unaided = true
	return startPool(t, spec)
}

// startsOn keeps a job to one node until it is moved.
func startsOn(node int) string { return onHost(node) + " || NumShadowStarts > 0" }

// install generates each role's config from the running pool, and waits until every daemon has it.
func (p *livePool) install() {
	p.t.Helper()
	for role, hosts := range map[string][]string{
		"manager": {"manager"},
		"schedd":  {"manager", "submit*"},
		"execute": {"node*"},
	} {
		text := p.succeed(p.balancer("config", "condor", "--role", role))
		for _, pattern := range hosts {
			for _, folder := range must(filepath.Glob(p.path(pattern, "config.d"))) {
				write(p.t, filepath.Join(folder, "99-balancer-"+role+".conf"), text)
			}
		}
	}
	p.reconfigure()
	eventually(p.t, "every daemon has our config", func() bool {
		const isBehind = `member(MyType, {"Machine", "Scheduler", "Negotiator"}) && BalancerConfig =?= undefined`
		return p.admin("condor_status", "-any", "-constraint", isBehind, "-af", "Name") == ""
	})
	p.awaitOpenSlots()
}

// awaitOpenSlots waits for the ads that follow each startd's question to the collector. Those before refuse all jobs.
func (p *livePool) awaitOpenSlots() {
	p.t.Helper()
	eventually(p.t, "every startd knows that it is not drained", func() bool {
		return p.countSlots("BalancerLoadedAt =!= undefined && BalancerAsked =!= true && JobStarts =?= 0") == 0
	})
}

func (p *livePool) reconfigure() {
	p.t.Helper()
	for _, root := range must(filepath.Glob(p.path("*", "condor_config"))) {
		p.admin("CONDOR_CONFIG="+root, "condor_reconfig")
	}
}

// log returns a daemon's log, with the part that was rotated away.
func (p *livePool) log(host, name string) string {
	old, _ := os.ReadFile(p.path(host, "log", name+".old")) // there may be none
	return string(old) + string(must(os.ReadFile(p.path(host, "log", name))))
}

// checkNoDaemonRestarted goes by each master's log.
func (p *livePool) checkNoDaemonRestarted() {
	p.t.Helper()
	for _, root := range must(filepath.Glob(p.path("*", "condor_config"))) {
		host := filepath.Base(filepath.Dir(root))
		for line := range strings.Lines(p.log(host, "MasterLog")) {
			if strings.Contains(line, "restarting ") || strings.Contains(line, " died ") {
				p.t.Errorf("on %s: %s", host, line)
			}
		}
	}
}
