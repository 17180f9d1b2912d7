package test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"condor-balancer/internal/view/admin"
)

// HTCondor's tools cannot delete an attribute, but only make it undefined. A schedd also keeps lists of names.
var (
	mentionsUs = regexp.MustCompile(`(?im)^.*\b(condor)?balancer[a-z]+.*$`)
	isDeleted  = regexp.MustCompile(`^(Balancer\w+ = undefined|(AutoClusterAttrs|EditedClusterAttrs) = .*)$`)
)

// traces does not rely on the balancer's own check.
func (p *livePool) traces() (lines []string) {
	// A schedd stops updating the ad of a user who has no jobs, and leaves it to expire.
	const kept = `MyType != "Submitter" || RunningJobs + IdleJobs > 0`
	everything := p.admin("condor_status", "-any", "-long", "-constraint", kept)
	everything += p.admin("condor_q", "-allusers", "-long")
	everything += p.admin("condor_q", "-allusers", "-factory", "-long")
	for _, line := range mentionsUs.FindAllString(everything, -1) {
		if !isDeleted.MatchString(line) {
			lines = append(lines, line)
		}
	}
	return lines
}

func TestNothingIsLeftAfterRemoval(t *testing.T) {
	onBothSeries(t, func(t *testing.T, series string) {
		policy := spread + "BALANCER_RULE_spread_SCOPE = Rack\nBALANCER_ADMISSION = true\n" + clearsAtOnce
		p := startPool(t, poolSpec{series: series, layout: []string{"--nodes", "2"}, policy: policy, unaided: true})
		p.install()
		d := p.daemon()
		plain := p.submit("alice", 4, "concurrency_limits = license", `requirements = Name != "$$(Nothing:none)"`)
		p.submit("bob", 6, p.until("bob"), "max_materialize = 2")
		eventually(t, "five jobs run", func() bool { return total(p.running("")) == 5 })
		p.succeed(p.balancer("drain", "--nodes", "node1", "--by", "+1h", "--apply"))
		eventually(t, "node1 has a guard", func() bool { return p.guards() != "" })

		steerable := func() bool {
			return strings.Contains(p.admin("condor_q", plain+".0", "-af:r", "Requirements"), "Balancer")
		}
		if undone := ask[admin.Undo](p, "undo"); len(undone.Failures) > 0 || len(undone.Remaining) != 2 {
			t.Errorf("only the config and the collector's ads should remain: %+v", undone)
		}
		if steerable() {
			t.Fatal("undo has left our clause in a job")
		}
		p.succeed(p.balancer("resume"))
		eventually(t, "the job can be steered again", steerable)

		// From here on it follows the manual.
		_ = d.end(syscall.SIGTERM)
		if p.balancer("undo", "--check").Run() == nil {
			t.Error("the check passes while our config is loaded")
		}
		for _, file := range must(filepath.Glob(p.path("*", "config.d", "99-balancer-*"))) {
			_ = os.Remove(file)
		}
		p.reconfigure()
		p.succeed(p.balancer("undo"))
		var left []string
		defer func() { t.Logf("last found: %q", left) }()
		eventually(t, "nothing is left", func() bool {
			left = p.traces()
			return len(left) == 0
		})
		p.succeed(p.balancer("undo", "--check"))
		if limits := p.admin("condor_q", plain+".0", "-af:r", "ConcurrencyLimits"); limits != "\"license\"\n" {
			t.Errorf("alice's limits are %s", limits)
		}
		p.touch("bob")
		eventually(t, "the factory's jobs have run, and all of alice's do", func() bool {
			return len(p.jobs()) == 4 && total(p.running("alice")) == 4
		})
	})
}
