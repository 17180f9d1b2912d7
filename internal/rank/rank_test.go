package rank_test

import (
	"cmp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool"
	. "condor-balancer/internal/pool/pooltest"
	"condor-balancer/internal/rank"
)

type node struct{ claimed, gpus, cores, memory, speed int64 }

func (n node) ad() *classad.Ad {
	ad := classad.NewAd(
		pool.SetInt("TotalGPUs", n.gpus),
		pool.SetInt("Cpus", n.cores),
		pool.SetInt("Memory", n.memory),
		pool.SetInt("cpuinfo_bogomips", n.speed),
	)
	if n.claimed == 1 {
		return ad.With(pool.SetText("RemoteOwner", "alice"))
	}
	return ad
}

func TestPackKeepsItsOrderIn32Bits(t *testing.T) {
	t.Parallel()
	ranks := rank.For(policy.Rank{Name: policy.RankPack}, rank.Site{})
	most := node{1, 1, 1024, 8 << 20, 16383}
	rapid.Check(t, func(t *rapid.T) {
		// Near neighbours are where rounding would show.
		draw := func(most int64) (int64, int64) {
			a := rapid.Int64Range(0, most).Draw(t, "value")
			return a, min(max(a+rapid.SampledFrom([]int64{0, 0, 0, 1, -1, most, -most}).Draw(t, "step"), 0), most)
		}
		var a, b node
		a.claimed, b.claimed = draw(most.claimed)
		a.gpus, b.gpus = draw(most.gpus)
		a.cores, b.cores = draw(most.cores)
		a.memory, b.memory = draw(most.memory)
		a.speed, b.speed = draw(most.speed)
		want := cmp.Compare(
			cmp.Or(a.claimed-b.claimed, a.gpus-b.gpus, a.cores-b.cores, a.memory-b.memory, b.speed-a.speed),
			0,
		)
		if got := ranks.Score(a.ad(), nil, Now).Compare(ranks.Score(b.ad(), nil, Now)); got != want {
			t.Fatalf("%+v and %+v compare as %d", a, b, got)
		}
	})
}

func TestAtlasValueForValue(t *testing.T) {
	t.Parallel()
	ranks := rank.For(policy.Rank{Name: policy.RankAtlas}, rank.Site{})
	for ad, want := range map[*classad.Ad]float64{
		node{cores: 4, memory: 7900, speed: 6385}.ad():                          1e10 - 4e9 - 7900 + 6385e5,
		node{claimed: 1, cores: 1, memory: 250, speed: 5000}.ad():               -1e9 - 250 + 5e8,
		node{cores: 2}.ad().With(pool.Set("cpuinfo_bogomips", classad.Value{})): 1e10 - 2e9 + 1e5,
	} {
		if got := ranks.Score(ad, nil, Now)[0]; got != want {
			t.Errorf("got %f, not %f", got, want)
		}
	}
	order := ranks.Order(
		pool.NewState(new(Pool).Node("a", 1, "Memory = 1001").Node("b", 1, "Memory = 1000").Node("c", 2).Ads(t)),
		nil,
	)
	if !order[0].RoundingTie || !order[1].RoundingTie || order[2].RoundingTie {
		t.Errorf("%+v", order)
	}
}

func TestASitesOwnRanks(t *testing.T) {
	t.Parallel()
	for config, want := range map[string][3]string{
		"NEGOTIATOR_PRE_JOB_RANK = Mips":  {"Mips", "8398850", "is kept"},
		"NEGOTIATOR_POST_JOB_RANK = Mips": {"8398850", "Mips", "is kept"},
		"NEGOTIATOR_PRE_JOB_RANK = Mips\nBALANCER_RANK = atlas": {"1.0e10", "KFlops", "Replaces the " +
			"site's NEGOTIATOR_PRE_JOB_RANK: Mips"},
		"NEGOTIATOR_PRE_JOB_RANK = Mips\nBALANCER_RANK_REPLACES_SITE = true": {"8398850", "16384", "Replaces the site's"},
	} {
		r := Settings(t, config).Ranks
		for i, got := range []string{r.Pre.String(), r.Post.String(), strings.Join(r.Notes, " ")} {
			if !strings.Contains(got, want[i]) {
				t.Errorf("%q gives %s", config, got)
			}
		}
	}
}
