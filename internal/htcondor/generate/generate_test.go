package generate_test

import (
	"strings"
	"testing"

	"condor-balancer/internal/htcondor/generate"
	"condor-balancer/internal/pool/pooltest"
)

func generated(t *testing.T, role generate.Role, config string) string {
	t.Helper()
	settings := pooltest.Settings(t, "BALANCER_MODE = act\n"+config)
	return settings.Generated(role).Text
}

func TestEachKnobReachesHTCondorsConfig(t *testing.T) {
	t.Parallel()
	const (
		agent       = "BALANCER_NODE_AGENT = true\n"
		preemptible = "BALANCER_PREEMPTIBLE_NODES = 50%\n"
		lab         = "BALANCER_QUOTAS = lab\nBALANCER_QUOTA_lab_MIN_CPUS = 4\nBALANCER_QUOTA_lab_USERS = bob\n"
	)
	for _, c := range []struct {
		role             generate.Role
		base, knob, adds string
	}{
		{generate.Execute, "", agent, "STARTD_CRON_BALANCER_MODE"},
		{
			generate.Execute,
			agent + "BALANCER_SOFT_MEMORY = false\n",
			"BALANCER_SOFT_MEMORY = true",
			"CGROUP_HARD_MEMORY_LIMIT_EXPR",
		},
		{generate.Execute, agent, "BALANCER_MEMORY_OVERHEAD = 77", "MY.Memory + 77"},
		{generate.Execute, agent, "BALANCER_MEMORY_RESERVE = 999", "999}) + 32 *"},
		{generate.Execute, agent, "BALANCER_NODE_DIR = /run/x", "node publish /run/x"},
		{generate.Execute, agent, "BALANCER_PROGRAM = /opt/b", "EXECUTABLE = /opt/b"},
		{generate.Execute, "", "BALANCER_GPUS = true", "gpus --classad"},
		{generate.Execute, "", preemptible, "% 100 < 50"},
		{generate.Execute, pooltest.Spread, "BALANCER_RULE_spread_PREVENT = start", "ChildRemoteOwner"},
		{
			generate.Manager,
			pooltest.Spread,
			"BALANCER_RULE_spread_PREVENT = limits",
			"CONCURRENCY_LIMIT_DEFAULT_balancer_spread_0 = 3",
		},
		{generate.Manager, preemptible, "BALANCER_PREEMPTION_PROTECTION = 77", "JobStart > 77"},
		{
			generate.Manager,
			"NEGOTIATOR_PRE_JOB_RANK = 1\n",
			"BALANCER_RANK_REPLACES_SITE = true",
			"NEGOTIATOR_PRE_JOB_RANK = (",
		},
		{generate.Manager, "", lab, "GROUP_QUOTA_lab = max({$(GROUP_QUOTA_lab:0), 4})"},
		{generate.Schedd, "", "BALANCER_DEFAULT_REQUESTS = true", "JOB_DEFAULT_REQUESTMEMORY = 250"},
		{generate.Schedd, "BALANCER_ADMISSION = true\n", "BALANCER_ADMISSION_TIMEOUT = 400", "time() + 300, 100"},
		{generate.Schedd, lab, "BALANCER_QUOTA_lab_USERS = carol", `=?= "carol"`},
	} {
		without := generated(t, c.role, c.base)
		with := generated(t, c.role, c.base+c.knob)
		if strings.Contains(without, c.adds) || !strings.Contains(with, c.adds) {
			t.Errorf("%s should be what adds %q to\n%s", c.knob, c.adds, with)
		}
	}
}
