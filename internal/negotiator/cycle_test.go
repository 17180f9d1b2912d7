package negotiator_test

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/negotiator"
	"condor-balancer/internal/plan/explain"
	"condor-balancer/internal/plan/index"
	. "condor-balancer/internal/plan/plantest"
	. "condor-balancer/internal/pool/pooltest"
)

func record(user string, lines ...string) string {
	return fmt.Sprintf("Name = \"%s@site\"\nPriority = 500\n%s\n\n", user, strings.Join(lines, "\n"))
}

func TestWhoGetsTheFreeCores(t *testing.T) {
	t.Parallel()
	const (
		licence   = `ConcurrencyLimits = "lic:2"`
		twoGroups = "GROUP_NAMES = a b\nGROUP_QUOTA_a = 8\nGROUP_QUOTA_b = 8\n" +
			"NEGOTIATOR_ALLOW_QUOTA_OVERSUBSCRIPTION = true\n"
	)
	both := func(p *Pool, alices ...string) *Pool { return p.Wait(30, "alice", 1, alices...).Wait(30, "bob", 1) }
	grouped := func() *Pool {
		return staticPool(12).Wait(30, "alice", 1, inGroup("a", "alice")).Wait(30, "bob", 1, inGroup("b", "bob"))
	}
	sortedLast := func(group string) string {
		return fmt.Sprintf("GROUP_SORT_EXPR = AccountingGroup == %q ? 2 : 1", group)
	}
	oneNode := func() *Pool { return new(Pool).Node("n", 12) }
	for name, c := range map[string]struct {
		pool            *Pool
		config, records string
		// Each is alice's, and then bob's.
		expected, due [2]float64
	}{
		"equals": {pool: both(staticPool(12)), expected: [2]float64{6, 6}, due: [2]float64{6, 6}},
		"a worse priority": {
			pool: both(staticPool(12)), records: record("alice", "Priority = 1500") + record("bob"),
			expected: [2]float64{3, 9}, due: [2]float64{3, 9},
		},
		"what they have counts": {
			pool:    both(staticPool(6).Node("n", 6).Run(6, "alice", "n")),
			records: record("alice") + record("bob"), expected: [2]float64{6, 6}, due: [2]float64{6, 6},
		},
		"a ceiling": {
			pool: both(staticPool(12)), records: record("alice", "Ceiling = 2") + record("bob"),
			expected: [2]float64{2, 10}, due: [2]float64{2, 10},
		},
		"a floor": {
			pool: both(staticPool(12)), records: record("alice", "Priority = 50000", "Floor = 5") + record("bob"),
			expected: [2]float64{5, 7}, due: [2]float64{5, 7},
		},
		"a concurrency limit": {
			pool: both(staticPool(12), licence), config: "lic_LIMIT = 7", expected: [2]float64{3, 9}, due: [2]float64{3, 9},
		},
		"leftovers go to the first, past their share": {
			pool: both(oneNode()), records: record("alice") + record("bob", "Priority = 501"),
			expected: [2]float64{12, 0}, due: [2]float64{6, 6},
		},
		"as they do under a consumption policy": {
			pool:   new(Pool).Node("n", 12, "ConsumptionCpus = TARGET.RequestCpus").Wait(30, "alice", 1, inGroup("a", "alice")),
			config: "GROUP_NAMES = a\nGROUP_QUOTA_a = 2", expected: [2]float64{12, 0}, due: [2]float64{2, 0},
		},
		"unless the schedd leaves them": {
			pool: both(oneNode()), records: record("alice") + record("bob", "Priority = 501"),
			config: "CLAIM_PARTITIONABLE_LEFTOVERS = false", expected: [2]float64{7, 5}, due: [2]float64{6, 6},
		},
		"oversubscribed quotas, with a last": {
			pool: grouped(), config: twoGroups + sortedLast("a"), expected: [2]float64{4, 8}, due: [2]float64{6, 6},
		},
		"and with b last": {
			pool: grouped(), config: twoGroups + sortedLast("b"), expected: [2]float64{8, 4}, due: [2]float64{6, 6},
		},
		"a node that drains is in the negotiator's shares, but in nobody's due": {
			pool: both(staticPool(4).Node("n", 8, "Draining = true")), expected: [2]float64{4, 0}, due: [2]float64{2, 2},
		},
		"nor are jobs that match nothing due any": {
			pool:     staticPool(12).Wait(30, "alice", 1, Requires("HasMatlab")).Wait(30, "bob", 1),
			expected: [2]float64{0, 12}, due: [2]float64{0, 12},
		},
	} {
		ads := c.pool.Ads(t)
		ads.Accounting, _ = classad.ReadAll(strings.NewReader(c.records), name)
		var expected, due [2]float64
		for _, g := range sharesOf(t, Scenario{Ads: ads, Config: c.config}) {
			for _, s := range g.Submitters {
				user := strings.Count(s.Name, "bob")
				expected[user], due[user] = s.Expected, math.Round(s.Due)
			}
		}
		Expect(t, name+": expected", expected, c.expected)
		Expect(t, name+": due", due, c.due)
	}
}

func TestJobsBehindThoseThatARecentScheddOffersAreNeverMatched(t *testing.T) {
	t.Parallel()
	for ahead, want := range map[int]float64{19: 1, 20: 0} {
		p := staticPool(4).Wait(ahead, "alice", 1, Requires("HasMatlab")).Wait(1, "alice", 1)
		shares := sharesOf(t, Scenario{Pool: p, Config: "MAX_CONCURRENT_UPLOADS_PER_USER = 20"})
		Expect(t, fmt.Sprint("behind ", ahead), shares[negotiator.NoGroup].Expected, want)
	}
}

func TestWhatIsLeftOutIsNamedOnlyToASiteThatUsesIt(t *testing.T) {
	t.Parallel()
	for config, want := range map[string]string{
		"":                                    "",
		"NEGOTIATOR_USE_SLOT_WEIGHTS = false": "",
		"USE_GLOBAL_JOB_PRIOS = true":         "not-modelled(USE_GLOBAL_JOB_PRIOS)",
		"PREEMPTION_REQUIREMENTS = true":      "not-modelled(PREEMPTION_REQUIREMENTS)",
		"FLOCK_TO = other":                    "not-modelled(flocking)",
	} {
		p := staticPool(1).Wait(1, "alice", 1)
		p.Whole = true
		Expect(t, config, Spell(explain.AccountOf(index.New(Scenario{Pool: p, Config: config}.Input(t))).Caveats, Code), want)
	}
}

func TestHugeNumbersInTheConfigStillGiveShares(t *testing.T) {
	t.Parallel()
	const groups = "GROUP_NAMES = a b\nGROUP_ACCEPT_SURPLUS = true\nGROUP_QUOTA_DYNAMIC_b = 0.5\n"
	for _, config := range []string{
		"GROUP_QUOTA_a = 1e308\nGROUP_PRIO_FACTOR_a = 1e308",
		"GROUP_QUOTA_DYNAMIC_a = 0.5\nGROUP_QUOTA_ROUND_ROBIN_RATE = 1\nSLOT_WEIGHT = Cpus * 1e9",
	} {
		p := staticPool(4).Wait(9, "alice", 1, inGroup("a", "alice")).Wait(9, "bob", 1, inGroup("b", "bob"))
		shares := explain.AccountOf(index.New(Scenario{Pool: p, Config: groups + config}.Input(t)))
		_, err := json.Marshal([]float64{1000 * shares.Groups[1].Quota, shares.Groups[1].Submitters[0].Submitter.Priority()})
		Expect(t, config, err, nil)
		Expect(t, config, Spell(shares.Caveats, Code), "")
	}
}

// Of 16 cores, lab has 6 on a quota of 2. Beside a job of art's that cannot start, its part of the first round is 3.6
// or 8. A group that is below such a part and cannot use the fraction gets nothing in the later rounds.
func TestAJobStaysIfItsGroupWouldNotGetTheCoreBack(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		artsQuota, together int
		want                string
	}{{7, 3, "over-quota(lab)"}, {7, 2, ""}, {2, 20, ""}} {
		p := new(Pool).Node("a", 8).Node("b", 8).Run(6, "alice", "a", inGroup("lab", "alice"))
		p.Wait(1, "bob", 16, inGroup("art", "bob"))
		const groups = "GROUP_NAMES = lab art\nGROUP_ACCEPT_SURPLUS = true\nGROUP_QUOTA_lab = 2\n"
		in := Scenario{Pool: p, Config: fmt.Sprint(groups, "GROUP_QUOTA_art = ", c.artsQuota)}.Input(t)
		why := index.New(in).Accounts().WhyNotRematched(in.State.Jobs[0], c.together)
		Expect(t, fmt.Sprintf("%+v", c), Code(why), c.want)
	}
}

// Lab may have 8 cores, and has 6.
func TestAJobStaysWhileItsGroupsNewJobsCouldTakeItsShare(t *testing.T) {
	t.Parallel()
	const config = "GROUP_NAMES = lab art\nGROUP_ACCEPT_SURPLUS = true\nGROUP_QUOTA_lab = 8.5\nGROUP_QUOTA_art = 7.5"
	for waited, want := range map[time.Duration]string{time.Minute: "over-quota(lab)", time.Hour: ""} {
		p := new(Pool).Node("a", 8).Node("b", 8).Run(6, "alice", "a", inGroup("lab", "alice"))
		p.Wait(1, "bob", 16, inGroup("art", "bob")).Wait(3, "eve", 1, inGroup("lab", "eve")).Last(3, Age(waited))
		in := Scenario{Pool: p, Config: config}.Input(t)
		Expect(t, waited.String(), Code(index.New(in).Accounts().WhyNotRematched(in.State.Jobs[0], 1)), want)
	}
}
