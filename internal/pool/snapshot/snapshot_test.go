package snapshot_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/plan"
	"condor-balancer/internal/plan/plantest"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/census"
	"condor-balancer/internal/pool/pooltest"
	"condor-balancer/internal/pool/snapshot"
)

func sample() *pooltest.Pool {
	return new(pooltest.Pool).Node("a", 8, `ClaimId = "hunter2"`, `GPUs_1 = [ Capability = 8.0 ]`).Node("b", 8).
		Run(
			4,
			"alice",
			"a",
			`Environment = "KEY=hunter2"`,
			`Arguments = "hunter2"`,
			`MyPassword = "hunter2"`,
			`_condor_privX = "hunter2"`,
		)
}

func dump(ads *pool.Ads) string {
	var text bytes.Buffer
	_ = classad.WriteJSON(&text, append(append(ads.Slots, ads.Jobs...), ads.History...), nil)
	return text.String()
}

func TestEveryFormHoldsThePoolAndNoSecret(t *testing.T) {
	t.Parallel()
	ads := sample().Ads(t)
	for _, name := range []string{"folder", "a.tar", "a.tgz", "a.tar.zst"} {
		path := filepath.Join(t.TempDir(), name)
		if err := snapshot.Write(path, ads, ""); err != nil {
			t.Fatal(err)
		}
		back, err := snapshot.Read(path)
		if err != nil {
			t.Fatal(err)
		}
		text := dump(back)
		if strings.Contains(text, "hunter2") || !strings.Contains(text, "Capability") ||
			!reflect.DeepEqual(census.Of(pool.NewState(back)), census.Of(pool.NewState(ads))) {
			t.Errorf("%s holds\n%s", name, text)
		}
		if snapshot.Write(path, ads, "") == nil {
			t.Errorf("%s was overwritten", name)
		}
		if data, err := os.ReadFile(path); err == nil {
			_ = os.WriteFile(path, data[:len(data)/2], 0o600)
			if _, err := snapshot.Read(path); err == nil || !strings.Contains(err.Error(), name) {
				t.Errorf("half of %s gave %v", name, err)
			}
		}
	}
}

// testdata/format-1.tar.zst is frozen.
func TestFormat1StillOpensWhole(t *testing.T) {
	t.Parallel()
	ads, err := snapshot.Read("testdata/format-1.tar.zst")
	if err != nil {
		t.Fatal(err)
	}
	made, _ := plan.Make(t.Context(), plantest.Scenario{Ads: ads, Config: pooltest.Spread}.Input(t))
	if len(ads.Slots) != 6 || len(ads.Jobs) != 4 || len(ads.History) != 1 || len(made.Moves) != 1 {
		t.Errorf("%+v", made)
	}
	ads.Slots = nil
	ads.Jobs = nil
	ads.History = nil
	want := &pool.Ads{
		Time: pooltest.Now.UTC(), HasJobs: true, CollectorVersion: "25.14.1", Schedds: []string{"schedd"},
		Silent: []pool.Silence{{Schedd: "other", Cause: "timeout"}}, SetAside: []string{"too deep"},
	}
	if !reflect.DeepEqual(ads, want) {
		t.Errorf("%+v", ads)
	}
}

func TestCountingSlotsAgreesWithReadingThem(t *testing.T) {
	t.Parallel()
	slots, jobs := sample().Node("c", 2, "Draining = true").Node("d", 4, "Offline = true").Node("e", 1, "GPUs = 2").
		Run(1, "bob", "e").Text()
	path := filepath.Join(t.TempDir(), "slots.ads")
	later := "Name = \"SLOT1@b\"\nMachine = \"b\"\nCpus = 3\nLastHeardFrom = 1900000000\n\nMyType = \"Collector\"\n\n"
	_ = os.WriteFile(path, []byte(slots+later+slots), 0o600)
	ads, err := snapshot.Read(path)
	if err != nil {
		t.Fatal(err)
	}
	want := pool.NewState(ads)
	for _, name := range []string{path, filepath.Dir(path)} {
		usage, now, err := snapshot.Count(name)
		if err != nil || !reflect.DeepEqual(usage, census.Of(want)) || !now.Equal(want.Now) || usage.FreeCpus != 7 {
			t.Errorf("counting gives %+v at %v (%v), and reading %+v at %v", usage, now, err, census.Of(want), want.Now)
		}
	}
	_ = os.WriteFile(path, []byte(slots+jobs), 0o600)
	if _, _, err := snapshot.Count(path); !errors.Is(err, snapshot.ErrNeedsRead) {
		t.Errorf("with job ads, counting gives %v", err)
	}
}

func TestAJobAdOverALimitIsSetAside(t *testing.T) {
	t.Parallel()
	slots, jobs := sample().Text()
	ads, _ := classad.ReadAll(strings.NewReader(jobs), "jobs")
	asJSON := dump(&pool.Ads{Jobs: ads})
	deep := strings.Repeat("(", 1000) + "1" + strings.Repeat(")", 1000)
	long := `"` + strings.Repeat("x", 20<<20) + `"`
	for name, c := range map[string]struct{ jobs, want string }{
		"deep":         {"X = " + deep + "\nGlobalJobId = \"bad\"\n\n" + jobs, "bad: "},
		"long":         {"X = " + long + "\nGlobalJobId = \"bad\"\n\n" + jobs, "larger than 16 MiB"},
		"deep in JSON": {`[{"X": "\/Expr(` + deep + `)\/"}]` + "\n" + asJSON, "jobs.ads:1: the value of \"X\" is refused"},
		"long in JSON": {`[{"X": ` + long + `, "GlobalJobId": "bad"}]` + "\n" + asJSON, "bad: "},
	} {
		folder := t.TempDir()
		_ = os.WriteFile(filepath.Join(folder, "slots.ads"), []byte(slots), 0o600)
		_ = os.WriteFile(filepath.Join(folder, "jobs.ads"), []byte(c.jobs), 0o600)
		got, err := snapshot.Read(folder)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		} else if len(got.Jobs) != 4 || len(got.SetAside) != 1 || !strings.Contains(got.SetAside[0], c.want) {
			t.Errorf("%s: read %d jobs, and set aside %q", name, len(got.Jobs), got.SetAside)
		}
	}
}

func FuzzSnapshot(f *testing.F) {
	slots, jobs := sample().Text()
	frozen, _ := os.ReadFile("testdata/format-1.tar.zst")
	for _, seed := range []string{slots, slots + jobs, string(frozen), "PK\x03\x04", "\x1f\x8b"} {
		f.Add([]byte(seed))
	}
	settings := pooltest.Settings(
		f,
		pooltest.Spread+"BALANCER_ADMISSION = true\nBALANCER_CLEAR_FOR_WIDE_JOBS = true\nBALANCER_SOLVER_EFFORT = 0.001\n"+
			"BALANCER_QUOTAS = g\nBALANCER_QUOTA_g_MIN_CPUS = 2\nBALANCER_QUOTA_g_USERS = *",
	)
	path := filepath.Join(f.TempDir(), "snapshot")
	f.Fuzz(func(t *testing.T, data []byte) {
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		ads, err := snapshot.Read(path)
		if err != nil {
			if !strings.Contains(err.Error(), path) {
				t.Fatalf("the error does not name the file: %v", err)
			}
			return
		}
		state := pool.NewState(ads)
		_, err = plan.Make(t.Context(), plan.Input{Policy: settings.Policy, Ranks: settings.Ranks, State: state})
		if err != nil || census.Of(state).FreeCpus > census.Of(state).TotalCpus {
			t.Fatal(err, census.Of(state))
		}
		usage, now, err := snapshot.Count(path)
		if !errors.Is(err, snapshot.ErrNeedsRead) && (usage.SlotAds != len(ads.Slots) || !now.Equal(state.Now)) {
			t.Fatalf("counting gives %+v at %v (%v), and reading %+v at %v", usage, now, err, census.Of(state), state.Now)
		}
	})
}

func TestALargeDumpCountsAsItReads(t *testing.T) {
	t.Parallel()
	odd := []string{
		"Memory = Spare * 2", "Offline = true", "Absent = true", "Draining = true", "BackfillSlot = true", "Disk = 0",
		"TotalSlotGPUs = 1\nStart = TARGET.RequestGPUs > Spare - 8", "cpus = 1", "# a comment", "Cpus=2", "IsDataSlot = true",
		`State = "Claimed"`, `SlotType = "Dynamic"`, "MyType = \"Scheduler\"", "Memory = 1", "\n",
	}
	var dump strings.Builder
	for i := range 20_000 {
		fmt.Fprintf(&dump, "Name = \"slot1@n%d\"\nCpus = 4\nMemory = 999\nDisk = 9\nSpare = 8\nPartitionableSlot = true\n"+
			"TotalSlotCpus = 8\nTotalSlotDisk = 9\nLastHeardFrom = %[1]d\nLoad = 0.%[1]d\nList = {%[1]d}\n%s\n\n",
			i, odd[i%len(odd)])
	}
	path := filepath.Join(t.TempDir(), "slots.ads")
	_ = os.WriteFile(path, []byte(dump.String()), 0o600)
	ads, err := snapshot.Read(path)
	if err != nil {
		t.Fatal(err)
	}
	want := pool.NewState(ads)
	if usage, now, err := snapshot.Count(path); !reflect.DeepEqual(usage, census.Of(want)) || !now.Equal(want.Now) {
		t.Errorf("counting gives %+v at %v (%v), and reading %+v at %v", usage, now, err, census.Of(want), want.Now)
	}
	for _, wrong := range []string{"0.", "1 2", `"a`, "{", ""} {
		_ = os.WriteFile(path, []byte(strings.Replace(dump.String(), "0.9000\n", wrong+"+\n", 1)), 0o600)
		_, readErr := snapshot.Read(path)
		if _, _, err := snapshot.Count(path); err == nil || fmt.Sprint(readErr) != err.Error() {
			t.Errorf("with %s, counting gives %v, and reading %v", wrong, err, readErr)
		}
	}
}
