package doctor

import (
	"fmt"
	"slices"
	"testing"

	"condor-balancer/internal/htcondor/generate"
	"condor-balancer/internal/pool/pooltest"
)

func TestOnlyATrueRepeatIsLeftUnsaid(t *testing.T) {
	t.Parallel()
	const rule = `
BALANCER_RULE_%[1]s_SCOPE = Rack
BALANCER_RULE_%[1]s_PARTITION = Owner
BALANCER_RULE_%[1]s_LIMIT = 2
`
	config := "BALANCER_MODE = act\nBALANCER_RULES = jobs, cores" + fmt.Sprintf(rule, "jobs") + fmt.Sprintf(rule, "cores")
	e := &examination{settings: pooltest.Settings(t, config), state: new(pooltest.Pool).Node("rackless", 8).State(t)}
	e.current(generate.Manager, []string{"rackless"})
	e.current(generate.Execute, []string{"rackless"})
	e.rules()

	var checks []string
	for _, finding := range once(e.Findings) {
		checks = append(checks, finding.Check)
	}
	if want := []string{"manager config", "rule jobs", "rule cores"}; !slices.Equal(checks, want) {
		t.Errorf("doctor speaks of %q, not %q", checks, want)
	}
}
