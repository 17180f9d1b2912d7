package policy_test

import (
	"testing"

	. "condor-balancer/internal/plan/plantest"
	"condor-balancer/internal/policy"
	. "condor-balancer/internal/pool/pooltest"
)

func TestALimitIsKeptInAWayThatHoldsOnThePoolsNodes(t *testing.T) {
	t.Parallel()
	const prefers = `Rank = TARGET.Owner == "alice"`
	plain := func() *Pool { return new(Pool).Node("a", 8) }
	split := func() *Pool {
		return plain().Node("b", 1, `Name = "slot1@b"`).Node("b", 1, `Name = "slot2@b"`)
	}
	for name, c := range map[string]struct {
		pool   *Pool
		config string
		want   policy.Prevention
	}{
		"one slot a host":            {plain(), "", policy.PreventByStart},
		"several":                    {split(), "", policy.PreventByLimits},
		"on a host that is left out": {split(), "BALANCER_RULE_spread_EXCEPT = b", policy.PreventByStart},
		"or is not acted on":         {split(), `BALANCER_ACT_ON_NODES = Machine == "a"`, policy.PreventByStart},
		"the site's own choice":      {split(), "BALANCER_RULE_spread_PREVENT = start", policy.PreventByStart},
		"a RANK":                     {plain().Node("b", 8, prefers), "", policy.PreventByLimits},
		"that preempts nothing": {
			plain().Node("b", 8, prefers), "NEGOTIATOR_CONSIDER_PREEMPTION = false", policy.PreventByStart,
		},
		"preemption by priority":    {plain(), "PREEMPTION_REQUIREMENTS = true", policy.PreventByLimits},
		"our own preemptible nodes": {plain(), "BALANCER_PREEMPTIBLE_NODES = true", policy.PreventByLimits},
	} {
		settings, err := Settings(t, "BALANCER_MODE = act\n"+rule+c.config).In(c.pool.State(t))
		Expect(t, name, err, nil)
		way, _ := settings.Policy.Rules[0].Prevention()
		Expect(t, name, way, c.want)
	}
}
