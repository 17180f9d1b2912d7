package journal

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"go.etcd.io/bbolt"

	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/reason"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// The contents of testdata/format-1.db.gz, which is frozen: every field of format 1 is set in it.
var (
	when  = time.Date(2026, 12, 25, 12, 0, 0, 0, time.UTC)
	site  = action.SlotRef{Machine: "a", Name: "slot1@a", SlotID: 1, Startd: pool.Startd{Name: "a", Address: "<a>"}}
	pair  = action.Pair{Rule: "spread", Item: "a", Group: "alice"}
	size  = pool.Resources{Cpus: 1, Memory: 2, Disk: 3, GPUs: 4}
	fence = action.Fence{
		Pair:    pair,
		Member:  `TARGET.Owner =?= "alice"`,
		Startds: []pool.Startd{site.Startd},
		Lasting: true,
		Until:   when,
	}
	event  = action.Event{Time: when, Kind: "reserved", Subject: "a", Detail: "large"}
	record = action.Record{
		Move: action.Move{
			Job: pool.Run{ID: "s#1.2#3", Schedd: "s", Cluster: 1, Proc: 2, Starts: 3}, Owner: "alice", From: site, To: site,
			Purpose: action.ForRule, For: pair,
			Motive:          action.Motive{Code: reason.EndsViolation, Sentence: "too many"},
			LostCoreSeconds: 60, Fences: []action.Fence{fence},
		},
		Stage:   action.Clearing,
		Outcome: action.Landed,
		Detail:  "fine",
		Tool:    "condor_vacate",
		Began:   when,
		Until:   when,
		Vacated: when,
		Ended:   when,
	}
	controls = action.Controls{
		Paused:      true,
		PauseReason: "why",
		Resumed:     when,
		Spent:       when,
		SpentReason: "takeover",
		Rival:       when,
		Fences:      []action.Fence{fence},
		Reserved: action.Reserved{
			Reservations: []action.Reservation{
				{
					Purpose: action.ForWide,
					Slot:    site,
					For:     "bob",
					Job:     "s#2.0#3",
					Profile: "large",
					Motive:  action.Motive{Code: reason.WideJob, Sentence: "wide"},
					Member:  "true",
					Size:    size,
					Unused:  size,
					Idle:    size,
					Since:   when,
					Until:   when,
					Surplus: when,
					Ready:   when,
				},
			},
			Charges: []action.Charge{
				{Owner: "bob", Hour: when, CoreSeconds: 5},
			},
			Charged:  when,
			Declined: map[string]time.Time{"s#3.0#3": when},
		},
	}
)

func fill(t *testing.T) (folder string) {
	t.Helper()
	folder = t.TempDir()
	j, err := Open(folder)
	check(t, err)
	check(
		t,
		errors.Join(
			j.Append([]action.Record{record}),
			j.SetControls(func(s *action.Controls) { *s = controls }),
			j.Note([]action.Event{event}, nil),
			j.Close(),
		),
	)
	return folder
}

func isWhole(j *Journal) bool {
	want := record
	h := j.History()
	want.Number = 1
	want.Token = j.ID() + "-1"
	return reflect.DeepEqual(h.Records, []action.Record{want}) && reflect.DeepEqual(h.Events, []action.Event{event}) &&
		reflect.DeepEqual(j.Controls(), controls)
}

func frozenFormat1(t *testing.T) (folder string) {
	t.Helper()
	packed, err := os.ReadFile("testdata/format-1.db.gz")
	check(t, err)
	unpacked, err := gzip.NewReader(bytes.NewReader(packed))
	check(t, err)
	data, err := io.ReadAll(unpacked)
	frozen := t.TempDir()
	check(t, errors.Join(err, os.WriteFile(filepath.Join(frozen, FileName), data, 0o600)))
	return frozen
}

func TestSentencesAreMigratedOnceAndOnlyByAWriter(t *testing.T) {
	t.Parallel()
	folder := frozenFormat1(t)
	for _, step := range []struct {
		open    func(string) (*Journal, error)
		changes bool
	}{{Inspect, false}, {Open, true}, {Open, false}} {
		before, err := os.ReadFile(filepath.Join(folder, FileName))
		check(t, err)
		j, err := step.open(folder)
		check(t, err)
		whole := isWhole(j)
		check(t, j.Close())
		after, err := os.ReadFile(filepath.Join(folder, FileName))
		check(t, err)
		if changed := !bytes.Equal(before, after); !whole || changed != step.changes {
			t.Errorf("whole: %v; changed: %v", whole, changed)
		}
	}
}

func TestFormat1StillOpensWhole(t *testing.T) {
	t.Parallel()
	for _, folder := range []string{frozenFormat1(t), fill(t)} {
		j, err := Open(folder)
		check(t, err)
		if !isWhole(j) {
			t.Errorf("%+v\n%+v", j.History(), j.Controls())
		}
		if _, err := Open(folder); !errors.Is(err, ErrBusy) {
			t.Errorf("a second opening gave %v", err)
		}
		check(t, j.Close())
	}
}

func TestDamageIsRefusedAndLeftAsItIs(t *testing.T) {
	t.Parallel()
	good, err := os.ReadFile(filepath.Join(fill(t), FileName))
	check(t, err)
	damaged := [][]byte{
		{},
		good[:100],
		good[:3*4096],
		bytes.Repeat([]byte("text\n"), 9000),
		bytes.ReplaceAll(good, []byte("alice"), []byte("alicf")),
	}
	// In either meta page, the number of its commit.
	for _, offset := range []int{64, 4096 + 64} {
		damaged = append(damaged, bytes.Clone(good))
		damaged[len(damaged)-1][offset] ^= 0xff
	}
	certain := len(damaged)
	for offset := 2 * 4096; offset < len(good); offset += 4096 {
		for _, junk := range []byte{0, 0xff} {
			damaged = append(damaged, bytes.Clone(good))
			copy(damaged[len(damaged)-1][offset:], bytes.Repeat([]byte{junk}, 64))
		}
	}
	for i, data := range damaged {
		path := filepath.Join(t.TempDir(), FileName)
		check(t, os.WriteFile(path, data, 0o600))
		j, err := Open(filepath.Dir(path))
		if err == nil {
			// A page that is not in use may be anything.
			if i < certain || !isWhole(j) {
				t.Errorf("damage %d went unnoticed", i)
			}
			check(t, j.Close())
		} else if after, _ := os.ReadFile(path); !strings.Contains(err.Error(), path+": the journal is damaged") ||
			!bytes.Equal(after, data) {
			t.Errorf("damage %d: %v", i, err)
		}
	}
}

func TestALaterFormatIsRefused(t *testing.T) {
	t.Parallel()
	folder := fill(t)
	j, err := Open(folder)
	check(t, err)
	check(
		t,
		errors.Join(
			j.write(func(tx *bbolt.Tx) error { return put(tx.Bucket(metaBucket), headerKey, &header{Version: Version + 1}) }),
			j.Close(),
		),
	)
	if _, err := Open(folder); !errors.Is(err, errNewer) {
		t.Error(err)
	}
}

func TestTheJournalIsBounded(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	j, err := Open(folder)
	check(t, err)
	done := record
	done.Stage = action.Done
	recent := done
	recent.Ended = when.Add(2 * time.Hour)
	check(t, errors.Join(j.Append([]action.Record{done, done, recent, done, done}), j.Prune(1, when.Add(time.Hour))))
	check(t, errors.Join(j.Note(make([]action.Event, maxEvents+5), nil), j.Close()))
	j, err = Open(folder)
	check(t, err)
	defer j.Close()
	if h := j.History(); len(h.Records) != 3 || h.Records[0].Number != 3 || len(h.Events) != maxEvents {
		t.Errorf("%d moves and %d events are left", len(h.Records), len(h.Events))
	}
}

func TestAJournalThatIsLostWhileOpenStopsEverything(t *testing.T) {
	t.Parallel()
	for cause, damage := range map[string]func(path string, older []byte) error{
		"cut off":     func(path string, _ []byte) error { return os.Truncate(path, 0) },
		"moved":       func(path string, _ []byte) error { return os.Rename(path, path+".aside") },
		"overwritten": overwrite,
		"meta":        func(path string, older []byte) error { return overwrite(path, make([]byte, len(older))) },
		"replaced": func(path string, older []byte) error {
			return errors.Join(os.Remove(path), os.WriteFile(path, older, 0o600))
		},
	} {
		folder := t.TempDir()
		path := filepath.Join(folder, FileName)
		j, err := Open(folder)
		check(t, err)
		older, err := os.ReadFile(path)
		check(t, errors.Join(err, j.Append([]action.Record{record}), j.Check()))
		check(t, damage(path, older))
		for _, err := range []error{j.Append([]action.Record{record}), j.Note(nil, nil), j.Check(), j.Close()} {
			if !errors.Is(err, ErrLost) || !strings.Contains(err.Error(), cause) {
				t.Errorf("%s: %v", cause, err)
			}
		}
		if !j.Controls().Paused {
			t.Errorf("%s: the gate is open", cause)
		}
	}
}

func overwrite(path string, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}

func TestPruningLowersNoTotal(t *testing.T) {
	t.Parallel()
	j := InMemory()
	begun := []action.Record{{Stage: action.Preparing}}
	check(t, j.Append(begun))
	done := record
	done.Number = begun[0].Number
	done.Stage = action.Done
	check(t, errors.Join(j.Update(done), j.Update(done), j.Prune(0, when.Add(time.Hour))))
	want := action.Totals{Outcomes: map[action.Outcome]int{action.Landed: 1}, LostCoreSeconds: 60}
	if got := j.Totals(); len(j.History().Records) > 0 || !reflect.DeepEqual(got, want) {
		t.Errorf("with %d records left, the totals are %+v", len(j.History().Records), got)
	}
}
