package history_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "condor-balancer/internal/plan/plantest"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/history"
)

type file struct{ name, text string }

// read spells each job's owner, memory and minutes, or returns the error.
func read(t *testing.T, path string, files ...file) string {
	t.Helper()
	folder := t.TempDir()
	for _, f := range files {
		Expect(t, "writing", os.WriteFile(filepath.Join(folder, f.name), []byte(f.text), 0o600), nil)
	}
	jobs, err := history.Read(filepath.Join(folder, path))
	if err != nil {
		return strings.TrimPrefix(err.Error(), folder)
	}
	state := pool.NewState(history.Ads(jobs))
	return Spell(state.Finished(), func(j *pool.Job) string {
		return fmt.Sprintf("%s:%g:%g", j.Owner, j.Request(state.Now).Memory, j.LastRun(state.Now).Length().Minutes())
	})
}

const (
	adas = "Owner = \"ada\"\nClusterId = 1\nProcId = 0\nRequestMemory = 2048\n" +
		"CompletionDate = 1800000000\nRemoteWallClockTime = 60\n*** ProcId = 0\n"
	bos = "Owner = \"bo b\"\nClusterId = 2\nProcId = 0\n" +
		"RequestMemory = ifThenElse(MemoryUsage =!= undefined, MemoryUsage, 512)\n" +
		"MemoryUsage = 77\nJobCurrentStartDate = 1799990000\nRemoteWallClockTime = 120\n*** ProcId = 0\n"
	both = "ada:2048:1 bo b:512:2"
)

func TestEachFormOfAHistoryGivesTheSameJobs(t *testing.T) {
	t.Parallel()
	rotated := []file{{"history", adas + bos}, {"history.20270101T000000", bos}, {"job_queue.log", "103 1.0 x"}}
	Expect(t, "a folder", read(t, "", rotated...), both)
	Expect(t, "a pattern", read(t, "history*", rotated...), both)
	Expect(t, "a file for each job", read(t, "", file{"history.1.0", adas}, file{"history.2.0", bos}), both)

	const rows = "Owner,RequestMemory,QDate,RemoteWallClockTime\nada,2048,1800000000,60.0\nbo b,512,1799990000,120\n"
	for form, text := range map[string]string{
		"CSV":              rows,
		"as Excel saves":   "\ufeff" + strings.NewReplacer(",", ";", "\n", "\r\n").Replace(rows) + ";;;\r\n",
		"quoted":           strings.NewReplacer("Owner", `"Owner"`, "bo b", `"bo b"`).Replace(rows),
		"with an index":    "," + strings.NewReplacer("\nada", "\n0,ada", "\nbo", "\n1,bo").Replace(rows),
		"in lower case":    strings.ToLower(rows),
		"-af:ht":           strings.ReplaceAll(rows, ",", "\t"),
		"two that are one": strings.Replace(rows, "\nbo", "\n\nOwner,RequestMemory,QDate,RemoteWallClockTime\nbo", 1),
		"-af:h": "Owner RequestMemory QDate      RemoteWallClockTime ExitCode\n" +
			"ada   2048          1800000000 60.0                0\n" +
			"bo b  512           1799990000 120.0               undefined\n",
	} {
		Expect(t, form, read(t, "jobs", file{"jobs", text}), both)
	}
}

func TestABadHistoryIsNamedWithItsLine(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"Owner,QDate\nada,1700000000000\n":    `/jobs:2: QDate is "1700000000000"`,
		"QDate,Request Cpus\n1,2\n":           "/jobs:1: a column is named",
		"Owner,QDate\rada,1\r":                "/jobs:1: the lines end in carriage returns",
		"":                                    "/jobs:1: there is no job in it",
		"Owner,QDate\nada,1\nbo\n":            "/jobs:3: this line has 1 values, and the header 2",
		"Owner,QDate\nada,2027-01-01\n":       `/jobs:2: QDate is "2027-01-01"`,
		"Owner,QDate\nada,1\n\"bo,2\n":        "/jobs:3: extraneous or missing",
		adas + "Name = \"slot1\"\nCpus = 1\n": "/jobs:8: this is not the ad of a job",
	} {
		if got := read(t, "jobs", file{"jobs", text}); !strings.HasPrefix(got, want) {
			t.Errorf("%q gives %q", text, got)
		}
	}
	Expect(t, "another folder", read(t, "", file{"notes", ""}), ": no file there has a name that begins with history")
}

func TestOnlyAFewOldJobsAreStragglers(t *testing.T) {
	t.Parallel()
	day := func(n int) time.Time { return time.Unix(0, 0).AddDate(0, 0, n) }
	for old, want := range map[int]int{0: 300, 1: 300, 30: 0} {
		var runs []pool.RunSpan
		for i := range 100 {
			from := day(300 + i%7)
			if i < old {
				from = day(0)
			}
			runs = append(runs, pool.RunSpan{From: from, To: from.Add(time.Hour)})
		}
		Expect(t, fmt.Sprint("with ", old), history.Beginning(runs), day(want))
	}
}
