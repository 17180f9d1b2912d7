package test

import (
	"encoding/json"
	"fmt"
	"testing"
)

// firstBlocker is what `why` says first of a job on the live pool.
func (p *livePool) firstBlocker(job string) string {
	var why struct{ Blockers []struct{ Code string } }
	if err := json.Unmarshal([]byte(p.succeed(p.balancer("why", job, "--json"))), &why); err != nil {
		p.t.Fatal(err)
	}
	return why.Blockers[0].Code
}

// Both limits are new in the 25 series.
func TestWhyKnowsWhatAScheddKeepsFromTheNegotiator(t *testing.T) {
	t.Parallel()
	p := startPool(t, poolSpec{series: "25", unaided: true, layout: []string{"--node", "8:8192"}})
	p.submit("alice", 20, "requirements = HasMatlab")
	behind := p.submit("alice", 1) + ".0"
	p.submit("bob", 1)
	p.settle(1)
	p.admin("condor_qusers", "-edit", "bob@test", "MaxJobsRunning=1")
	limited := p.submit("bob", 1) + ".0"
	p.cycles(3)
	got := fmt.Sprint(p.countSlots("DynamicSlot"), " ", p.firstBlocker(behind), " ", p.firstBlocker(limited))
	if got != "1 schedd-limit schedd-limit" {
		t.Errorf("the running jobs and the blockers are %s", got)
	}

	// Nothing else kept them idle.
	p.admin("condor_prio", "-p", "1", behind)
	p.admin("condor_qusers", "-edit", "bob@test", "MaxJobsRunning=2")
	p.settle(3)
}
