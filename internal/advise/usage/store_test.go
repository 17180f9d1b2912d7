package usage_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"condor-balancer/internal/advise/usage"
	. "condor-balancer/internal/plan/plantest"
	. "condor-balancer/internal/pool/pooltest"
)

func TestFormat1OpensWholeAndIsCarriedOn(t *testing.T) {
	t.Parallel()
	r, err := usage.Load("testdata", time.Time{})
	Expect(t, "loading", err, nil)
	folder := t.TempDir()
	Expect(t, "saving", r.Save(folder), nil)
	frozen, _ := os.ReadFile(filepath.Join("testdata", usage.FileName))
	again, _ := os.ReadFile(filepath.Join(folder, usage.FileName))
	Expect(t, "the contents", string(again), string(frozen))

	r.Observe(look(t, starved(), time.Minute, true))
	Expect(t, "saving again", r.Save(folder), nil)
	later, _ := os.ReadFile(filepath.Join(folder, usage.FileName))
	_, hours, _ := strings.Cut(string(frozen), `"hours":`)
	Expect(t, "its hours are kept", strings.Contains(string(later), strings.TrimSuffix(hours, "]}\n")), true)
	Expect(t, "the version", r.Version, 2)
}

func TestFormat2OpensWhole(t *testing.T) {
	t.Parallel()
	r, err := usage.Load("testdata/2", time.Time{})
	Expect(t, "loading", err, nil)
	c := r.Compare(nil, Now, Now.Add(time.Hour))
	Expect(
		t,
		"causes",
		fmt.Sprint(c.Period.CoreUse, c.Period.GPUUse),
		"[{stranded 1 0.25} {running 3 0.75}] [{no-demand 0.5 1}]",
	)
	lab := c.Period.Groups[0]
	Expect(
		t,
		"lab",
		fmt.Sprint(lab.Name, " ", lab.CoreHours, lab.GPUHours, lab.LostCoreHours, *lab.DueHours, *lab.OfDue),
		"lab 3 1 0.25 4 0.5",
	)
	Expect(t, "its efficiency", fmt.Sprint(*lab.CoreEfficiency, *lab.MemoryEfficiency, *lab.GPUEfficiency), "0.9 0.25 0.1")
	Expect(t, "its jobs", fmt.Sprint(lab.Waits.Jobs, lab.Waits.Waiting, lab.Waits.Mean), "2 1 60")
	folder := t.TempDir()
	Expect(t, "saving", r.Save(folder), nil)
	frozen, _ := os.ReadFile(filepath.Join("testdata/2", usage.FileName))
	again, _ := os.ReadFile(filepath.Join(folder, usage.FileName))
	Expect(t, "the contents", string(again), string(frozen))
}

func TestAnotherFormatIsRefused(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{`{"version": 3}`: "upgrade", `{}`: "no version"} {
		folder := t.TempDir()
		Expect(t, "writing", os.WriteFile(filepath.Join(folder, usage.FileName), []byte(text), 0o600), nil)
		if _, err := usage.Load(folder, time.Time{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v", text, err)
		}
	}
}
