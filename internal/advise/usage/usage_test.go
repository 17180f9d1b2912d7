package usage_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"condor-balancer/internal/advise/usage"
	"condor-balancer/internal/plan/action"
	. "condor-balancer/internal/plan/plantest"
	"condor-balancer/internal/pool"
	. "condor-balancer/internal/pool/pooltest"
	"condor-balancer/internal/view/advice"
)

func look(t *testing.T, p *Pool, later time.Duration, acting bool) usage.Look {
	t.Helper()
	ads := p.Ads(t)
	ads.Time = Now.Add(later)
	return usage.Look{State: pool.NewState(ads), Acting: acting, Interval: time.Minute}
}

func TestBeforeAndAfterAreKeptApart(t *testing.T) {
	t.Parallel()
	p := new(Pool).Node("a", 8).Run(2, "alice", "a", Ago("QDate", 2*time.Hour))
	var r usage.Record
	r.Observe(look(t, p, 0, false))
	broken := look(t, p, time.Minute, true)
	broken.Violations = 3
	r.Observe(broken)
	p.Run(1, "bob", "a", Ago("QDate", 0)).Last(1, Cores(4)).Last(1, Age(-90*time.Second))
	p.Run(1, "moved", "a", "NumShadowStarts = 2").Last(1, Age(-90*time.Second))
	for _, later := range []time.Duration{2 * time.Minute, 3 * time.Minute, 5 * time.Hour} {
		reserved := look(t, p, later, true)
		reserved.IdleCores = 1
		r.Observe(reserved)
	}
	moves := []action.Record{Past(1, "a", "b", action.Landed, -time.Hour), Past(2, "a", "b", action.Landed, 48*time.Hour)}
	gains := advice.NewGains(r.Compare(moves, Now.Add(-24*time.Hour), Now.Add(5*time.Hour)))
	spell := func(p usage.Period) string {
		return fmt.Sprint(
			p.HoursSeen*60,
			*p.Use,
			*p.Violations,
			p.Waits[0].Jobs,
			p.Waits[1].Jobs,
			p.Waits[0].Mean+p.Waits[1].Mean,
			p.Moves,
			p.LostCoreHours,
			p.IdleCoreHours*60,
		)
	}
	Expect(t, "before", spell(gains.Measured.Before), "1 0.25 3 2 0 3600 0 0 0")
	Expect(t, "after, less the gap", spell(gains.Measured.After), "2 0.875 0 0 1 90 1 1 2")
	median := gains.Measured.Before.Waits[0].Median
	Expect(t, "the median is within a tenth", median > 3240 && median < 3960, true)
	Expect(t, "estimates from so few jobs", len(gains.Estimated.WaitSaved), 0)
}

func TestTheRecordIsBounded(t *testing.T) {
	t.Parallel()
	var r usage.Record
	p := new(Pool).Node("a", 8).Run(2, "alice", "a")
	for hour := range time.Duration(4400) {
		r.Observe(look(t, p, hour*time.Hour, false))
		r.Observe(look(t, p, hour*time.Hour+time.Minute, false))
	}
	Expect(t, "hours", len(r.Hours), 180*24+1)
	Expect(t, "jobs", len(r.Counted), 0)
}

func TestAWrongClockErasesNothing(t *testing.T) {
	t.Parallel()
	const year = 365 * 24 * time.Hour
	p := new(Pool).Node("a", 8).Run(2, "alice", "a")
	record := func(times ...time.Duration) *usage.Record {
		var r usage.Record
		for _, later := range times {
			r.Observe(look(t, p, later, false))
		}
		return &r
	}
	want := fmt.Sprint(record(0, time.Minute, 2*time.Minute).Hours)
	for _, off := range []time.Duration{year, -year} {
		Expect(t, "after one look", fmt.Sprint(record(0, time.Minute, off, 2*time.Minute).Hours), want)
		lasting := record(0, time.Minute, 2*time.Minute, off, off+time.Minute, off+2*time.Minute)
		Expect(t, "after several", strings.Contains(fmt.Sprint(lasting.Hours), strings.Trim(want, "[]")), true)
		Expect(t, "the clock that has lasted", lasting.Seen, Now.Add(off+2*time.Minute))
	}
}

func TestFormat1OpensWhole(t *testing.T) {
	t.Parallel()
	r, err := usage.Load("testdata")
	Expect(t, "loading", err, nil)
	folder := t.TempDir()
	Expect(t, "saving", r.Save(folder), nil)
	frozen, _ := os.ReadFile(filepath.Join("testdata", usage.FileName))
	again, _ := os.ReadFile(filepath.Join(folder, usage.FileName))
	Expect(t, "the contents", string(again), string(frozen))

	Expect(t, "writing", os.WriteFile(filepath.Join(folder, usage.FileName), []byte(`{"version": 2}`), 0o600), nil)
	if _, err := usage.Load(folder); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("a later format gives %v", err)
	}
	Expect(t, "writing", os.WriteFile(filepath.Join(folder, usage.FileName), []byte(`{}`), 0o600), nil)
	if _, err := usage.Load(folder); err == nil || !strings.Contains(err.Error(), "no version") {
		t.Errorf("another file gives %v", err)
	}
}
