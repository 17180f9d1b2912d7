package demo_test

import (
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"condor-balancer/internal/pool/pooltest"
	"condor-balancer/internal/sim"
	"condor-balancer/internal/sim/demo"
)

// A second of the demo is a minute of its pool.
func TestTheRepairFitsInAMinuteOfTheDemo(t *testing.T) {
	t.Parallel()
	d := sim.NewDriver(
		demo.Scenario(),
		sim.Balanced("demo", pooltest.Settings(t, demo.Config+"BALANCER_MODE = act")),
		hclog.NewNullLogger(),
	)
	if err := d.RunUntil(t.Context(), 50*time.Minute); err != nil {
		t.Fatal(err)
	}
	timeline := d.Daemon.Status().Timeline
	first := timeline[0]
	last := timeline[len(timeline)-1]
	if first.Violations < 20 || first.WideIdle < 10 || last.Violations+last.WideIdle > 0 {
		t.Errorf("%+v", timeline)
	}
	for _, r := range d.Journal.History().Records {
		if r.Outcome.Failed() {
			t.Fatalf("%+v", r)
		}
	}
}
