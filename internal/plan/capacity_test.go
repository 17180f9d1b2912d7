package plan_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"condor-balancer/internal/plan"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/pool"
	. "condor-balancer/internal/pool/pooltest"
	"condor-balancer/internal/pool/steer"
)

var (
	gated    = fmt.Sprint("BalancerWaitUntil = ", Now.Unix()+600)
	admitted = fmt.Sprint("BalancerWaitUntil = 0\nBalancerAdmittedAt = ", Now.Unix()-60)
)

func fresh(j *Job) { j.Age = time.Minute }

func admittedByOwner(made *plan.Plan) string {
	counts := map[string]int{}
	for _, j := range made.Admission.Admitted[made.Admission.Already:] {
		counts[j.Owner]++
	}
	return strings.TrimPrefix(fmt.Sprint(counts), "map")
}

func TestAdmission(t *testing.T) {
	t.Parallel()
	ten := func() *Pool { return new(Pool).Node("a", 10) }
	for name, c := range map[string]struct {
		pool                     *Pool
		config, admitted, reason string
	}{
		"the default factor":                {pool: ten().Run(20, "alice", "", gated), admitted: "[alice:12]", reason: "no room for more cores"},
		"used and admitted count":           {pool: ten().Run(5, "bob", "a").Run(3, "bob", "", admitted).Run(9, "alice", "", gated), admitted: "[alice:4]"},
		"so do jobs that are just starting": {pool: ten().Run(5, "bob", "", "JobStatus = 2").Run(9, "alice", "", gated), admitted: "[alice:7]"},
		"a factor of 1.1":                   {pool: ten().Run(20, "alice", "", gated), config: "BALANCER_OVERCOMMIT_FACTOR = 1.1", admitted: "[alice:11]"},
		"a factor below 1":                  {pool: ten().Run(20, "alice", "", gated), config: "BALANCER_OVERCOMMIT_FACTOR = 0.5", admitted: "[alice:12]"},
		"a factor of NaN":                   {pool: ten().Run(20, "alice", "", gated), config: "BALANCER_OVERCOMMIT_FACTOR = NaN", admitted: "[alice:12]"},
		"a factor for memory": {
			pool: ten().Run(20, "alice", "", gated), config: "BALANCER_OVERCOMMIT_FACTOR_MEMORY = 1", admitted: "[alice:10]", reason: "memory",
		},
		"only what it asks for": {
			pool: ten().Run(4, "bob", "", admitted, "RequestMemory = 4096").Run(1, "alice", "", gated, "RequestMemory = 0"), admitted: "[alice:1]",
		},
		"owners take turns": {pool: ten().Run(4, "alice", "a").Run(20, "alice", "", gated).Run(20, "bob", "", gated).Last(40, fresh), admitted: "[alice:2 bob:6]"},
		"a parallel job goes whole": {
			pool: ten().Run(8, "bob", "a").Run(1, "alice", "", gated, "JobUniverse = 11", "MinHosts = 5").Last(1, fresh), admitted: "[]",
		},
		"a unit goes whole": {
			pool:   ten().Run(8, "bob", "a").Run(5, "alice", "", gated, `Step = "x"`).Run(3, "alice", "", gated, `Step = "y"`).Last(8, fresh),
			config: "BALANCER_ADMISSION_UNIT = Step", admitted: "[alice:3]",
		},
		"a wide job is overtaken at first": {
			pool: ten().Run(8, "bob", "a").Run(1, "alice", "", gated).Last(1, cores(8)).Run(9, "bob", "", gated).Last(10, fresh), admitted: "[bob:4]",
		},
		"but not for ever": {
			pool: ten().Run(8, "bob", "a").Run(1, "alice", "", gated).Last(1, cores(8)).Run(9, "bob", "", gated), admitted: "[]", reason: "kept for larger work",
		},
		"no place for the impossible": {
			pool:     ten().Run(9, "bob", "", admitted, "Requirements = false").Run(1, "bob", "", gated).Last(1, cores(11)).Run(12, "alice", "", gated),
			admitted: "[alice:12]", reason: "no node of this pool",
		},
		"nor for what a rule keeps out": {
			pool: ten().Run(20, "alice", "", gated).Run(2, "bob", "", gated), config: Spread + "BALANCER_RULE_spread_PREVENT = auto", admitted: "[alice:3 bob:2]", reason: "rule spread",
		},
		"work that does not start blocks nobody": {
			pool: ten().Run(12, "bob", "", "BalancerWaitUntil = 0", "BalancerAdmittedAt = 1").Run(20, "alice", "", gated), admitted: "[alice:10]",
		},
		"a minimum has room of its own": {
			pool:   ten().Run(10, "bob", "a").Run(2, "bob", "", admitted).Run(9, "alice", "", gated, `AccountingGroup = "lab.alice"`),
			config: "BALANCER_QUOTAS = lab\nBALANCER_QUOTA_lab_MIN_CPUS = 4\nBALANCER_QUOTA_lab_USERS = *", admitted: "[alice:4]",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			made := planAds(t, c.pool.Ads(t), "BALANCER_ADMISSION = true\n"+c.config)
			said := ""
			for _, w := range made.Admission.Waiting {
				said += w.Reason
			}
			if admittedByOwner(made) != c.admitted || !strings.Contains(said, c.reason) {
				t.Errorf("admitted %s, and said %s", admittedByOwner(made), said)
			}
		})
	}
}

func reserved(made *plan.Plan) string {
	var all []string
	for _, r := range made.Reserved.Reservations {
		all = append(all, fmt.Sprintf("%s:%g", r.Slot.Machine, r.Size.Cpus))
	}
	return strings.Join(all, " ")
}

func TestClearingANode(t *testing.T) {
	t.Parallel()
	const (
		wide  = "BALANCER_CLEAR_FOR_WIDE_JOBS = true\n"
		lab   = "BALANCER_QUOTAS = lab\nBALANCER_QUOTA_lab_USERS = *\nBALANCER_QUOTA_lab_MIN_CPUS = 4\n"
		inLab = `AccountingGroup = "lab.bob"`
	)
	// Node b has the younger jobs.
	full := func(lines ...string) *Pool {
		return new(Pool).Node("a", 4).Node("b", 4).Run(4, "alice", "a").Run(4, "alice", "b", lines...).Last(4, fresh)
	}
	scattered := func(lines ...string) *Pool {
		return new(Pool).Node("a", 4).Node("b", 4).Run(3, "alice", "a", lines...).Run(1, "alice", "b", lines...).Last(1, fresh)
	}
	for name, c := range map[string]struct {
		pool                    *Pool
		config, reserved, moves string
	}{
		"by waiting":             {pool: scattered(optOut).Run(1, "bob", "").Last(1, cores(4)), config: wide, reserved: "b:4"},
		"by a move":              {pool: scattered().Run(1, "bob", "").Last(1, cores(4)), config: wide, reserved: "b:4", moves: "4>a"},
		"never against a rule":   {pool: scattered().Run(1, "bob", "").Last(1, cores(4)), config: wide + Spread, reserved: "b:4"},
		"never by eviction":      {pool: full().Run(1, "bob", "").Last(1, cores(4)), config: wide + "BALANCER_QUOTA_EVICTION = true", reserved: "b:4"},
		"not if it fits":         {pool: scattered().Node("c", 4).Run(1, "bob", "").Last(1, cores(4)), config: wide},
		"not beyond the budget":  {pool: scattered(optOut).Run(1, "bob", "").Last(1, cores(4)), config: wide + "BALANCER_WIDE_CORE_HOURS_PER_DAY = 0.1"},
		"not in another's drain": {pool: new(Pool).Node("a", 4, "Draining = true").Run(1, "alice", "a").Run(1, "bob", "").Last(1, cores(4)), config: wide},
		"no demand, no minimum":  {pool: full(), config: lab},
		"only what is asked for": {pool: full().Run(2, "bob", "", inLab), config: lab, reserved: "b:2"},
		"eviction where allowed": {pool: full().Run(2, "bob", "", inLab), config: lab + "BALANCER_QUOTA_EVICTION = true", reserved: "b:2", moves: "5> 6>"},
		"not for a minimum that starting jobs meet": {
			pool: full().Run(4, "bob", "", inLab, "JobStatus = 2").Run(2, "bob", "", inLab), config: lab + "BALANCER_QUOTA_EVICTION = true",
		},
		"a coordinator is spared": {
			pool: full("IsCoordinator = true").Run(9, "bob", "", inLab), config: lab + "BALANCER_COORDINATOR_USERS = alice", reserved: "a:4",
		},
		"a mark needs permission": {pool: full("IsCoordinator = true").Run(9, "bob", "", inLab), config: lab, reserved: "b:4"},
		"never below another's minimum": {
			pool:   new(Pool).Node("a", 8).Run(4, "alice", "a", optOut).Run(4, "carol", "a", `AccountingGroup = "ops.carol"`).Run(4, "bob", "", inLab),
			config: lab + "BALANCER_QUOTA_EVICTION = true\nBALANCER_QUOTAS = lab ops\nBALANCER_QUOTA_ops_USERS = *\nBALANCER_QUOTA_ops_MIN_CPUS = 4", reserved: "a:4",
		},
		"minimums are scaled to the pool": {
			pool:   full().Run(20, "bob", "", inLab),
			config: lab + "BALANCER_QUOTAS = lab ops\nBALANCER_QUOTA_ops_USERS = *\nBALANCER_QUOTA_ops_MIN_CPUS = 12", reserved: "b:2",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if made := planAds(t, c.pool.Ads(t), c.config); reserved(made) != c.reserved || moves(made) != c.moves {
				t.Errorf("reserved %q, and moves %q", reserved(made), moves(made))
			}
		})
	}
}

// Node c has one free core, and gets another from the rule's move. Two nodes are cleared into it.
func TestAClearingMoveWaitsForTheRoomThatItNeeds(t *testing.T) {
	t.Parallel()
	p := new(Pool).Node("a", 6).Node("b", 6).Node("c", 5).Node("d", 1).Run(4, "alice", "c", `Requirements = Machine == "d" && (`+steer.JobClause+")")
	toC := `Requirements = Machine == "c" && (` + steer.JobClause + ")"
	p.Run(1, "carol", "a", toC).Run(1, "carol", "b", toC).Last(2, fresh).Run(2, "bob", "").Last(2, cores(6))
	made := planAds(t, p.Ads(t), Spread+"BALANCER_CLEAR_FOR_WIDE_JOBS = true\nBALANCER_WIDE_MAX_NODES = 2")
	if m := made.Moves; moves(made) != "1>d 5>c 6>c" || m[1].WaitsFor(&m[0]) || !m[2].WaitsFor(&m[0]) {
		t.Errorf("the moves are %s: %+v", moves(made), m)
	}
}

// A schedd knows of a job's end before the collector does, so for a moment its cores are neither free nor any job's.
func TestAReservationOutlastsTheCollectorsLag(t *testing.T) {
	t.Parallel()
	const wide = "BALANCER_CLEAR_FOR_WIDE_JOBS = true"
	p := new(Pool).Node("a", 4).Node("b", 4).Run(1, "bob", "").Last(1, cores(4)).Run(4, "alice", "a", optOut).Run(4, "alice", "b", optOut).Last(4, fresh)
	first := planAds(t, p.Ads(t), wide)
	ads := p.Last(1, hide).Ads(t)
	ads.Schedds = []string{"schedd"}
	second, err := Settings(t, wide).Plan(t.Context(), pool.NewState(ads), nil, action.Controls{Reserved: first.Reserved})
	if err != nil || reserved(first) != "b:4" || reserved(second) != "b:4" {
		t.Errorf("reserved %q, and then %q: %v", reserved(first), reserved(second), err)
	}
}

func TestNoJobIsEvictedForRoomThatIsOnItsWayBack(t *testing.T) {
	t.Parallel()
	p := new(Pool).Node("a", 8).Run(8, "alice", "a").Last(3, hide).Run(4, "bob", "", `AccountingGroup = "lab.bob"`)
	ads := p.Ads(t)
	ads.Schedds = []string{"schedd"}
	made := planAds(t, ads, "BALANCER_QUOTAS = lab\nBALANCER_QUOTA_lab_USERS = *\nBALANCER_QUOTA_lab_MIN_CPUS = 4\nBALANCER_QUOTA_EVICTION = true")
	if moves(made) != "1>" {
		t.Errorf("with three of four cores coming free, the moves are %q", moves(made))
	}
}
