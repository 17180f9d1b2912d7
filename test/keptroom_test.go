package test

import (
	"testing"

	"condor-balancer/internal/view/report"
)

// Group bio has less than its share and is served first, so under stock it would get the room of ada's job.
func TestAWideJobsRoomGoesToTheNextUntilNoneWaits(t *testing.T) {
	onBothSeries(t, func(t *testing.T, series string) {
		p := startGridSite(t, poolSpec{
			series: series,
			policy: "BALANCER_MODE = act\nBALANCER_CLEAR_FOR_WIDE_JOBS = true\nBALANCER_WIDE_MAX_NODES = 0\n" +
				"BALANCER_WIDE_WAIT = 1h",
			layout: []string{"--nodes", "3"},
			site: map[string]string{
				"manager": `GROUP_SORT_EXPR = AccountingGroup == "bio" ? 0 : 1` + "\n",
				"execute": "CLAIM_WORKLIFE = 0\n",
			},
		})
		const wide = "request_cpus = 8"
		first := p.submit("ada", 1, wide, onHost(1), p.until("first"))
		eventually(t, "the wide job runs", func() bool { return total(p.running("ada")) == 1 })
		p.submit("cy", 16)
		eventually(t, "the pool is full", func() bool { return total(p.running("cy")) == 16 })
		p.submit("bo", 8)
		second := p.submit("ada", 1, wide, p.until("second"))

		p.daemon()
		eventually(t, "the room is kept", func() bool { return p.guards() != "" })
		if kept := ask[report.History](p, "history").KeptRoom; len(kept) != 1 || kept[0].Machine != "node1.test" {
			t.Fatalf("room is kept on %+v", kept)
		}
		p.touch("first")
		eventually(t, "another job has the node", func() bool {
			return p.count("JobStatus == 4 && ClusterId == "+first) == 1 && p.running("")["node1.test"] > 0
		})
		if p.count("JobStatus == 2 && ClusterId == "+second) != 1 {
			t.Fatalf("narrow jobs took the room: %v", p.running("bo"))
		}

		eventually(t, "the room is given back", func() bool { return p.guards() == "" })
		p.touch("second")
		eventually(t, "narrow jobs have it", func() bool { return total(p.running("bo")) == 8 })
		p.checkNoFalseStart()
	})
}
