package forecast_test

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/forecast"
	"condor-balancer/internal/plan/index"
	. "condor-balancer/internal/plan/plantest"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool"
	. "condor-balancer/internal/pool/pooltest"
	"condor-balancer/internal/statefile"
)

func kind(declared time.Duration) pool.JobKind {
	return pool.JobKind{Owner: "alice", Cores: 1, DeclaredSeconds: int64(declared.Seconds())}
}

func ran(k pool.JobKind, took ...time.Duration) (runs []pool.FinishedRun) {
	for _, d := range took {
		runs = append(runs, pool.FinishedRun{JobKind: k, Seconds: int64(d.Seconds())})
	}
	return runs
}

func modelOf(runs ...[]pool.FinishedRun) *forecast.Model {
	return forecast.NewModel(&pool.RunTimes{Runs: slices.Concat(runs...)})
}

const minute, hour = time.Minute, time.Hour

func TestWhatAForecastGoesBy(t *testing.T) {
	t.Parallel()
	bobs := kind(hour)
	bobs.Owner = "bob"
	batched := kind(0)
	batched.Batch.Name = "scan"
	for name, c := range map[string]struct {
		model       *forecast.Model
		job         pool.JobKind
		age, median time.Duration
	}{
		"nothing: as long again": {modelOf(), kind(0), hour, 80 * minute},
		"its declared time":      {modelOf(), kind(hour), 10 * minute, 50 * minute},
		"which it has outlived":  {modelOf(), kind(hour), 2 * hour, 140 * minute},
		"similar jobs":           {modelOf(ran(kind(hour), 5*minute, 6*minute, 7*minute)), kind(hour), 0, 6 * minute},
		"only those that took longer": {
			modelOf(ran(kind(hour), minute, minute, 30*minute)),
			kind(hour),
			2 * minute,
			28 * minute,
		},
		"never another owner's":         {modelOf(ran(bobs, minute, minute, minute)), kind(hour), 0, hour},
		"the share of a declared time":  {modelOf(slices.Repeat(ran(kind(hour), 6*minute), 20)), kind(10 * hour), 0, hour},
		"its batch before other jobs":   {modelOf(ran(batched, hour), ran(kind(0), minute, minute)), batched, 0, hour},
		"later jobs before earlier":     {modelOf(ran(kind(0), hour, hour, minute, minute)), kind(0), 0, minute},
		"one overrun before a new word": {modelOf(ran(kind(minute), 5*hour)), kind(minute), 0, 5 * hour},
	} {
		Expect(t, name, c.model.Remaining(c.job, c.age).Median().Round(time.Second), c.median)
	}
}

var declared = policy.Default().Declarations()

// Only the quick failures of a batch have finished. The rest are an hour past the ten minutes that they declared.
func TestRunningJobsCountForOneThatHasYetToStart(t *testing.T) {
	t.Parallel()
	m := modelOf(ran(kind(10*minute), minute, minute))
	takes := func(running int) time.Duration {
		state := new(Pool).Node("a", 8).Run(running, "alice", "a", "MaxRuntime = 600").Wait(1, "alice", 1).State(t)
		return forecast.NewOutlook(m, state, nil, declared).Whole(kind(10 * minute)).Quantile(0.8)
	}
	Expect(t, "with none", takes(0), minute)
	Expect(t, "with four", takes(4), 140*minute)
}

func TestOnlyTheTimeDeclaredAtSubmissionCounts(t *testing.T) {
	t.Parallel()
	state := new(Pool).Node("a", 1).Run(1, "alice", "a", "BalancerRunTime = 60", "MaxRuntime = 86400").State(t)
	outlook := forecast.NewOutlook(nil, state, nil, declared)
	Expect(t, "for forecasts", outlook.Kind(state.Jobs[0]).DeclaredSeconds, 60)
	Expect(t, "but not for its expected end", outlook.ExpectedEnd(state.Jobs[0]).Sub(Now), 23*hour)
}

func finished(cluster int, status pool.Status, took, ago time.Duration, more ...classad.Attribute) *classad.Ad {
	ended := Now.Add(-ago)
	return classad.NewAd(append([]classad.Attribute{
		pool.SetText("GlobalJobId", fmt.Sprintf("schedd#%d.0#1", cluster)),
		pool.SetText("Owner", "alice"),
		pool.SetInt("JobStatus", status),
		pool.SetInt("MaxRuntime", 3600),
		pool.SetInt("JobCurrentStartDate", ended.Add(-took).Unix()),
		pool.SetInt("EnteredCurrentStatus", ended.Unix()),
	}, more...)...)
}

func learn(m *forecast.Model, history ...*classad.Ad) int {
	return m.Learn(pool.NewState(&pool.Ads{Time: Now, History: history}), declared.Submitted)
}

func TestEachFinishedJobIsLearnedOnce(t *testing.T) {
	t.Parallel()
	older, newer := finished(1, pool.Completed, minute, hour), finished(2, pool.Completed, minute, minute)
	m := forecast.NewModel(nil)
	Expect(t, "at first", learn(m, newer, older), 2)
	Expect(t, "again", learn(m, newer, older), 0)
	Expect(t, "one more of the same second", learn(m, finished(3, pool.Completed, minute, minute), newer), 1)

	folder := t.TempDir()
	Expect(t, "saving", m.Save(folder), nil)
	stored, err := forecast.Load(folder)
	Expect(t, "loading", err, nil)
	Expect(t, "runs", len(stored.Runs), 3)
	Expect(t, "after a restart", learn(forecast.NewModel(stored), newer, older), 0)
}

func TestWhichFinishedJobsTell(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		ad    *classad.Ad
		tells int
	}{
		"removed at its limit":        {finished(1, pool.Removed, 61*minute, minute), 1},
		"not one removed early":       {finished(1, pool.Removed, 59*minute, minute), 0},
		"nor one removed while idle":  {finished(1, pool.Removed, 2*hour, minute, pool.SetInt("RemoteWallClockTime", 60)), 0},
		"nor one that ends in future": {finished(1, pool.Completed, minute, -hour), 0},
	} {
		Expect(t, name, learn(forecast.NewModel(nil), c.ad), c.tells)
	}
}

func TestWhatIsStoredIsBounded(t *testing.T) {
	t.Parallel()
	runs := slices.Repeat(ran(kind(0), minute), 1000)
	Expect(t, "runs of one owner", len(modelOf(runs).Stored().Runs), 64)
	runs = slices.Repeat(runs, 6)[:5010]
	for i := range runs {
		runs[i].Owner = fmt.Sprint("user", i)
		runs[i].Ended = int64(i)
	}
	kept := modelOf(runs).Stored().Runs
	Expect(t, "owners", len(kept), 5000)
	Expect(t, "the oldest is kept", slices.Contains(kept, runs[0]), false)
}

func TestFormat1OpensWhole(t *testing.T) {
	t.Parallel()
	frozen, err := os.ReadFile(filepath.Join("testdata", pool.RunTimesFile))
	Expect(t, "reading", err, nil)
	stored, err := forecast.Load("testdata")
	Expect(t, "loading", err, nil)
	var again strings.Builder
	Expect(t, "writing", statefile.Write(&again, forecast.NewModel(stored).Stored()), nil)
	Expect(t, "the contents", again.String(), string(frozen))
}

func TestAFileThatCannotBeRead(t *testing.T) {
	t.Parallel()
	for text, cause := range map[string]string{
		`{"version": 2, "runs": 7}`: "upgrade condor-balancer",
		`{"version": 1, "runs": [`:  "damaged",
		`{}`:                        "no version",
	} {
		err := statefile.Read(strings.NewReader(text), "file", &pool.RunTimes{})
		if err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s gives %v", text, err)
		}
	}
}

// The second job starts before the first has ended, and so has only its declaration to go by.
func TestABacktestKnowsOnlyThePast(t *testing.T) {
	t.Parallel()
	runs := ran(kind(40*minute), 10*minute, 10*minute, 10*minute)
	runs[0].Ended = 600
	runs[1].Ended = 900
	runs[2].Ended = 9000
	Expect(t, "accuracy", forecast.Backtest(runs), forecast.Accuracy{
		Jobs:           3,
		Factor:         4,
		DeclaredFactor: 4,
		InRange:        1.0 / 3,
	})
}

// Each of alice's batches starts at once, and takes three times or a third as long as the one before.
func TestTheRangeWidensUntilItHoldsFourRunsInFive(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 1))
	var runs []pool.FinishedRun
	for batch := range int64(400) {
		typical := 3600 * math.Exp(random.NormFloat64())
		for range 30 {
			took := int64(typical * (1 + random.Float64()/10))
			runs = append(runs, pool.FinishedRun{JobKind: kind(0), Seconds: took, Ended: batch*1e6 + took})
		}
	}
	if got := forecast.Backtest(runs).InRange; got < 0.75 || got > 0.85 {
		t.Errorf("the range holds %.2f", got)
	}
}

func TestWideningIsStoredAndStopsAtADeclaredTime(t *testing.T) {
	t.Parallel()
	// A fifth of the runs were late by a factor of e.
	stored := &pool.RunTimes{Runs: ran(kind(2*hour), hour, hour, hour), Late: map[int]int{0: 80, 100: 20}}
	m := forecast.NewModel(forecast.NewModel(stored).Stored())
	Expect(t, "the median", m.Remaining(kind(2*hour), 0).Median(), hour)
	Expect(t, "the end of the range", m.Remaining(kind(2*hour), 0).Quantile(0.9), 126*minute)
	Expect(t, "with nothing declared", m.Remaining(kind(0), 0).Quantile(0.9).Round(minute), 163*minute)
	stored.Late = map[int]int{0: 8, 100: 2, -1: 99, 1 << 40: 99}
	Expect(t, "after too few runs", forecast.NewModel(stored).Remaining(kind(0), 0).Quantile(0.9), hour)
}

// The job has run for an hour, and nothing is known of its like.
func TestWhatBoundsARun(t *testing.T) {
	t.Parallel()
	const after90 = "time() - JobCurrentStartDate > 5400"
	retirement := []string{"MaxJobRetirementTime = 5400", "MachineMaxVacateTime = 0"}
	for name, c := range map[string]struct {
		schedd, job string
		node        []string
		left        time.Duration
	}{
		"nothing":                   {left: 80 * minute},
		"the schedd's removal":      {schedd: "SYSTEM_PERIODIC_REMOVE = " + after90, left: 30 * minute},
		"its hold":                  {schedd: "SYSTEM_PERIODIC_HOLD = " + after90, left: 30 * minute},
		"the job's own rule":        {job: "PeriodicRemove = " + after90, left: 30 * minute},
		"not one it has outlived":   {job: "PeriodicRemove = time() - JobCurrentStartDate > 60", left: 80 * minute},
		"a glidein's end":           {node: []string{Ago("GLIDEIN_ToDie", -20*minute)}, left: 20 * minute},
		"retirement":                {node: append(retirement, `Activity = "Retiring"`), left: 30 * minute},
		"but not as a mere promise": {node: retirement, left: 80 * minute},
	} {
		p := new(Pool).Node("a", 1, c.node...).Run(1, "alice", "a", cmp.Or(c.job, OptOut)).Last(1, OnItsSlot(c.node...))
		ix := index.New(Scenario{Pool: p, Config: c.schedd}.Input(t))
		Expect(t, name, ix.Forecast.Remaining(ix.Jobs[0]).Median().Round(minute), c.left)
	}
}
