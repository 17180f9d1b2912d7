package plan_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"

	"condor-balancer/internal/plan"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/pool"
	. "condor-balancer/internal/pool/pooltest"
)

func planAds(t *testing.T, ads *pool.Ads, config string) *plan.Plan {
	t.Helper()
	made, err := Settings(t, config).Plan(t.Context(), pool.NewState(ads), nil, action.Controls{})
	if err != nil {
		t.Fatal(err)
	}
	return made
}

// moves spells a plan as "3>b 4>b": job numbers and destinations.
func moves(made *plan.Plan) string {
	var all []string
	for _, m := range made.Moves {
		all = append(all, fmt.Sprintf("%d>%s", m.Job.Cluster, m.To.Machine))
	}
	return strings.Join(all, " ")
}

func reasons(made *plan.Plan) (all string) {
	for _, u := range made.Unfixed {
		all += u.Reason + "\n"
	}
	return all
}

func age(d time.Duration) func(*Job) { return func(j *Job) { j.Age = d } }

func cores(n int) func(*Job) { return func(j *Job) { j.Cores = n } }

func hide(j *Job) { j.Hidden = true }

const optOut = "AllowPreemption = false"

// oneTooMany has alice's job 4 as the only one that could move, and b as the only other node.
func oneTooMany(nodeB []string, job ...string) *Pool {
	return new(Pool).Node("a", 8).Node("b", 8, nodeB...).Run(3, "alice", "a", optOut).Run(1, "alice", "a", job...)
}

func TestScenarios(t *testing.T) {
	t.Parallel()
	long := fmt.Sprint(Now.Unix() - 3600)
	racks := "BALANCER_RULE_spread_SCOPE = Rack\n"
	inRack := func(name string) string { return fmt.Sprintf("Rack = %q", name) }
	for name, c := range map[string]struct {
		pool                  *Pool
		config, moves, reason string
	}{
		"the plain case": {pool: oneTooMany(nil), moves: "4>b"},
		"the youngest moves": {
			pool: new(Pool).Node("a", 8).Node("b", 8).Run(2, "alice", "a").Last(1, age(time.Minute)).Run(2, "alice", "a"), moves: "2>b",
		},
		"lost work counts cores": {
			pool: new(Pool).Node("a", 8).Node("b", 8).Run(3, "alice", "a").Last(3, cores(2)).Run(1, "alice", "a").Last(1, age(90*time.Minute)), moves: "4>b",
		},
		"a checkpoint saves work": {
			pool: new(Pool).Node("a", 8).Node("b", 8).Run(4, "alice", "a").Last(1, func(j *Job) {
				j.Age = 99 * time.Hour
				j.SlotLines = []string{fmt.Sprint("JobLastCheckpointTime = ", Now.Unix()-60)}
			}), moves: "4>b",
		},
		"the rank picks the fuller node": {pool: oneTooMany(nil).Node("c", 8).Run(2, "bob", "c"), moves: "4>c"},
		"a GPU node is kept free":        {pool: oneTooMany([]string{"TotalGPUs = 2"}).Node("c", 64), moves: "4>c"},
		"a third job makes room first": {
			pool:  new(Pool).Node("a", 5).Node("b", 2).Node("c", 1).Run(3, "alice", "a", optOut).Run(1, "alice", "a").Last(1, cores(2)).Run(1, "bob", "b"),
			moves: "5>c 4>b",
		},
		"two full hosts do not swap": {pool: new(Pool).Node("a", 4).Node("b", 4).Run(4, "alice", "a").Run(4, "bob", "b"), reason: "no room elsewhere"},
		"a site's own resource runs out": {
			pool: new(Pool).Node("a", 8).Node("b", 4, `MachineResources = "Cpus Fpga"`, "Fpga = 1", "Requirements = START && TARGET.RequestFpga <= MY.Fpga").
				Node("c", 8).Run(3, "alice", "a", optOut).Run(2, "alice", "a", "RequestFpga = 1").Last(1, age(time.Minute)), moves: "5>b 4>c",
		},
		"an unrounded request fits": {pool: oneTooMany([]string{"Memory = 1000"}, "RequestMemory = 1000"), moves: "4>b"},
		"a request that has grown":  {pool: oneTooMany(nil, "RequestMemory = MemoryUsage", "MemoryUsage = 9000"), reason: "short of memory"},
		"the job's Requirements":    {pool: oneTooMany(nil, `Requirements = NumJobStarts == 0 && (`+clause+`)`), reason: "job's Requirements"},
		"the slot's START":          {pool: oneTooMany([]string{`Requirements = START && TARGET.Owner != "alice"`}), reason: "closed to the job"},
		"offline":                   {pool: oneTooMany([]string{"Offline = true"}), reason: "offline"},
		"draining":                  {pool: oneTooMany([]string{"Draining = true"}), reason: "draining"},
		"backfill":                  {pool: oneTooMany([]string{"BackfillSlot = true"}), reason: "backfill"},
		"stale":                     {pool: oneTooMany([]string{"LastHeardFrom = " + long}), reason: "silent for too long"},
		"in trouble":                {pool: oneTooMany([]string{`BalancerTrouble = "deep in swap"`}), reason: "in trouble (deep in swap)"},
		"unguardable":               {pool: oneTooMany([]string{"Start = true"}), reason: "without the START clause"},
		"unsteerable":               {pool: oneTooMany(nil, "Requirements = true"), reason: "not steerable"},
		"a clause that is optional": {pool: oneTooMany(nil, "Requirements = true || ("+clause+")"), reason: "not steerable"},
		"not opted in":              {pool: oneTooMany(nil, optOut), reason: "4 jobs are not opted in"},
		"parallel":                  {pool: oneTooMany(nil, "JobUniverse = 11"), reason: "parallel"},
		"sending output":            {pool: oneTooMany(nil, "TransferringOutput = true"), reason: "transferring output"},
		"removed on a restart":      {pool: oneTooMany(nil, "PeriodicRemove = NumJobStarts > 1"), reason: "periodic_remove"},
		"a contested licence": {
			pool: oneTooMany(nil, `ConcurrencyLimits = "matlab:2"`).Run(1, "bob", "", `ConcurrencyLimits = "MATLAB"`), reason: "concurrency limit",
		},
		"retirement": {
			pool: oneTooMany(nil).Last(1, func(j *Job) { j.SlotLines = []string{"MaxJobRetirementTime = 7200"} }), reason: "retirement time",
		},
		"waived retirement": {
			pool:   oneTooMany(nil).Last(1, func(j *Job) { j.SlotLines = []string{"MaxJobRetirementTime = 7200"} }),
			config: "BALANCER_WAIVE_RETIREMENT = true", moves: "4>b",
		},
		"a job that is about to end":  {pool: oneTooMany(nil).Run(1, "alice", "a", "MaxRuntime = 3700"), moves: "4>b", reason: "about to end"},
		"no other moves in its place": {pool: new(Pool).Node("a", 8).Node("b", 8).Run(3, "alice", "a").Run(1, "alice", "a", "MaxRuntime = 3700"), reason: "about to end"},
		"an estimate that was wrong":  {pool: oneTooMany(nil, "MaxRuntime = 60"), moves: "4>b"},
		"a job that only a slot shows": {
			pool: oneTooMany(nil).Run(3, "alice", "b").Last(3, func(j *Job) {
				j.Hidden = true
				j.ID = "silent" + j.ID
			}), reason: "ruled out by rule spread",
		},
		"a dump that lacks a job": {pool: new(Pool).Node("a", 8).Node("b", 8).Run(4, "alice", "a").Last(1, hide), reason: "stale or missing"},
		"a dead node in the rack": {
			pool:   new(Pool).Node("a", 8, inRack("r")).Node("dead", 8, inRack("r"), "LastHeardFrom = "+long).Node("b", 8, inRack("s")).Run(3, "alice", "a").Run(1, "alice", "dead"),
			config: racks, reason: "stale or missing",
		},
		"a share of a group that is partly unknown": {
			pool:   new(Pool).Node("a", 8).Node("b", 8).Run(4, "alice", "a").Run(1, "alice", "gone"),
			config: "BALANCER_RULE_spread_LIMIT = 70%", reason: "stale or missing",
		},
		"a group name that no expression can hold": {
			pool: new(Pool).Node("a", 8).Node("b", 8).Run(4, "alice", "a", `Project = substr("a\x", 0, 2)`), config: "BALANCER_RULE_spread_PARTITION = Project", reason: "cannot be written",
		},
		"a goal that is not worth it": {
			pool: oneTooMany(nil), config: "BALANCER_RULE_spread_KIND = goal\nBALANCER_GOAL_PRICE = 0.5", reason: "BALANCER_GOAL_PRICE",
		},
		"a goal that is":      {pool: oneTooMany(nil), config: "BALANCER_RULE_spread_KIND = goal\nBALANCER_GOAL_PRICE = 2", moves: "4>b"},
		"an item that is off": {pool: oneTooMany(nil), config: "BALANCER_RULE_spread_EXCEPT = A"},
		"prevention would keep it from restarting": {
			pool:   new(Pool).Node("a", 8, inRack("r")).Node("b", 8, inRack("r")).Run(4, "alice", "a"),
			config: "BALANCER_RULES = spread rack\nBALANCER_RULE_rack_SCOPE = Rack\nBALANCER_RULE_rack_PARTITION = Owner\nBALANCER_RULE_rack_LIMIT = 2", reason: "no",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			made := planAds(t, c.pool.Ads(t), Spread+c.config)
			if got := reasons(made); moves(made) != c.moves || !strings.Contains(got, c.reason) || c.reason == "" && got != "" {
				t.Errorf("the moves are %q, and the reasons %q", moves(made), got)
			}
		})
	}
}

const clause = `time() >= MY.BalancerUntil || MY.BalancerMove == "" || TARGET.Machine == MY.BalancerTarget`

func TestATypicalRunTimeIsWorthWaitingFor(t *testing.T) {
	t.Parallel()
	ads := oneTooMany(nil, `JobBatchName = "sweep"`).Ads(t)
	ads.History = new(Pool).Run(3, "alice", "", `JobBatchName = "sweep"`, "JobStatus = 4", "JobCurrentStartDate = 1000", "CompletionDate = 4700").Ads(t).Jobs
	if made := planAds(t, ads, Spread); moves(made) != "" || !strings.Contains(reasons(made), "about to end") {
		t.Errorf("%s %s", moves(made), reasons(made))
	}
}

func TestAPoolWithoutOurConfigStillGetsAPlan(t *testing.T) {
	t.Parallel()
	p := new(Pool).Node("a", 8, "Start = true").Node("b", 8, "Start = true").Run(4, "alice", "a", "Requirements = true")
	if made := planAds(t, p.Ads(t), Spread); len(made.Moves) != 1 || len(made.Prerequisites) != 2 {
		t.Errorf("%+v", made)
	}
	slotsOnly := p.Ads(t)
	slotsOnly.Jobs = nil
	slotsOnly.HasJobs = false
	if made := planAds(t, slotsOnly, Spread); len(made.Violations) != 1 || len(made.Moves) != 0 || len(made.Gaps) != 1 {
		t.Errorf("%+v", made)
	}
}

func TestTheOrderOfAdsDoesNotMatter(t *testing.T) {
	t.Parallel()
	p := new(Pool).Node("a", 8).Node("b", 8).Node("c", 8).Node("d", 8).Run(7, "alice", "a").Run(6, "bob", "b")
	want := planAds(t, p.Ads(t), Spread).Moves
	for seed := range uint64(10) {
		ads := p.Ads(t)
		random := rand.New(rand.NewPCG(seed, 0))
		random.Shuffle(len(ads.Slots), reflect.Swapper(ads.Slots))
		random.Shuffle(len(ads.Jobs), reflect.Swapper(ads.Jobs))
		if got := planAds(t, ads, Spread).Moves; len(got) != 7 || !reflect.DeepEqual(got, want) {
			t.Fatalf("seed %d: %v", seed, got)
		}
	}
}
