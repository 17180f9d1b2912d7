package snapshot_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/plan"
	"condor-balancer/internal/plan/explain"
	"condor-balancer/internal/plan/index"
	"condor-balancer/internal/plan/plantest"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/anonymize"
	"condor-balancer/internal/pool/pooltest"
	"condor-balancer/internal/pool/site"
	"condor-balancer/internal/pool/snapshot"
)

func poolWithPolicy(t *testing.T) *pool.Ads {
	t.Helper()
	ads := plantest.OneTooMany(nil, `Project = "dragons"`, `ConcurrencyLimits = "matlab"`).Ads(t)
	schedd, err := site.ParseDump(site.OfSchedd, "dump", `SEC_PASSWORD_FILE = /etc/hush
FLOCK_TO = partner.example
SYSTEM_PERIODIC_HOLD_NAMES = wyverns
SYSTEM_PERIODIC_HOLD_wyverns = Project == "dragons" && NumShadowStarts > 1
`)
	if err != nil {
		t.Fatal(err)
	}
	ads.Site.SetSchedd("schedd", schedd)
	ads.Site.Negotiator, err = site.ParseDump(
		site.OfNegotiator,
		"dump",
		"MATLAB_LIMIT = 0\nGROUP_NAMES = griffins\nGROUP_QUOTA_griffins = 2\n",
	)
	if err != nil {
		t.Fatal(err)
	}
	return ads
}

func TestASnapshotKeepsTheSitesPolicy(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"folder", "archive.tar.gz"} {
		path := filepath.Join(t.TempDir(), name)
		if err := snapshot.Write(path, poolWithPolicy(t), ""); err != nil {
			t.Fatal(err)
		}
		ads, err := snapshot.Read(path)
		if err != nil {
			t.Fatal(err)
		}
		made := plantest.Scenario{Ads: ads, Config: pooltest.Spread}.Plan(t)
		if !strings.Contains(plantest.Unfixed(made), "held-on-restart") || len(made.Assumptions) > 0 {
			t.Errorf("from %s: %s; %v", name, plantest.Unfixed(made), made.Assumptions)
		}
	}
}

func TestAnonymizingCoversTheSitesPolicy(t *testing.T) {
	t.Parallel()
	settings := pooltest.Settings(t, pooltest.Spread+`SYSTEM_PERIODIC_REMOVE = Owner == "krakens"`)
	needs := plan.Needs(settings.Policy, settings.Ranks)
	result := anonymize.Pool(poolWithPolicy(t), needs, settings.Expanded(), settings.Policy.StandIn)
	recorded := &result.Ads.Site
	text := strings.ToLower(result.Config + recorded.Negotiator.Dump() + recorded.Schedds[result.Rename("schedd")].Dump())
	for _, word := range []string{"hush", "partner", "wyverns", "dragons", "matlab", "griffins", "krakens"} {
		if strings.Contains(text, word) {
			t.Errorf("%s is still in:\n%s", word, text)
		}
	}
	s := plantest.Scenario{Ads: result.Ads, Config: result.Config}
	if why := plantest.Unfixed(s.Plan(t)); !strings.Contains(why, "held-on-restart") {
		t.Errorf("the schedd's rule is lost: %s", why)
	}
	recorded.Schedds = nil
	if why := plantest.Unfixed(s.Plan(t)); !strings.Contains(why, "over-limit") {
		t.Errorf("the negotiator's limit is lost: %s", why)
	}
}

func TestASnapshotKeepsWhatDividesThePool(t *testing.T) {
	t.Parallel()
	p := new(pooltest.Pool)
	for i := range 12 {
		p.Static(fmt.Sprint("n", i), 1)
	}
	for _, who := range []string{"griffins.alice", "krakens.bob", "krakens.carol"} {
		p.Wait(12, "alice", 1, fmt.Sprintf("AccountingGroup = %q", who))
	}
	ads := p.Ads(t)
	bobs := []classad.Attribute{pool.SetText("Name", "krakens.bob@site"), pool.SetInt("Priority", 500)}
	ads.Accounting = []*classad.Ad{classad.NewAd(append(bobs, pool.SetInt("Ceiling", 1))...)}
	ads.Site.Negotiator, _ = site.ParseDump(site.OfNegotiator, "dump", `GROUP_NAMES = griffins krakens
GROUP_QUOTA_griffins = 8
GROUP_QUOTA_krakens = 9
NEGOTIATOR_ALLOW_QUOTA_OVERSUBSCRIPTION = true
GROUP_SORT_EXPR = ifThenElse(AccountingGroup == "krakens", 1, 2)
`)
	settings := pooltest.Settings(t, "")
	needs := plan.Needs(settings.Policy, settings.Ranks)
	anonymous := anonymize.Pool(ads, needs, settings.Expanded(), settings.Policy.StandIn).Ads
	for name, recorded := range map[string]*pool.Ads{"plain": ads, "anonymous": anonymous} {
		path := filepath.Join(t.TempDir(), name)
		plantest.Expect(t, "writing", snapshot.Write(path, recorded, ""), nil)
		read, err := snapshot.Read(path)
		if err != nil {
			t.Fatal(err)
		}
		var expected []float64
		for _, g := range explain.AccountOf(index.New(plantest.Scenario{Ads: read}.Input(t))).Groups {
			for _, s := range g.Submitters {
				expected = append(expected, s.Expected)
			}
		}
		slices.Sort(expected)
		plantest.Expect(t, name+": bob's, alice's and carol's", fmt.Sprint(expected), "[1 3 8]")
	}
}

func TestOwnersLimitsAreKeptWithoutAnyPriorities(t *testing.T) {
	t.Parallel()
	ads := poolWithPolicy(t)
	ads.Accounting = []*classad.Ad{classad.NewAd(pool.SetText("Owner", "alice"), pool.SetInt("MaxJobsRunning", 1))}
	path := filepath.Join(t.TempDir(), "snapshot")
	plantest.Expect(t, "writing", snapshot.Write(path, ads, ""), nil)
	if read, err := snapshot.Read(path); err != nil || len(read.Accounting) != 1 {
		t.Errorf("reading gives %v", err)
	}
}
