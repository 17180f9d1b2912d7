package usage

import (
	"cmp"
	"errors"
	"iter"
	"maps"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"condor-balancer/internal/statefile"
)

// The record's file in the state folder, and the folder beside it that has a file of accounts for each day.
const (
	FileName       = "usage.json"
	accountsFolder = "accounts"
)

const day = 24 * time.Hour

// ByTheHour is for how long accounts are kept so. Those of an earlier day are all in its last hour.
const ByTheHour = 15 * day

// Versions is for package statefile.
func (r *Record) Versions() (stored, newest int) { return r.Version, Version }

// storedDay is one day's accounts.
type storedDay struct {
	Version int          `json:"version"`
	Hours   []storedHour `json:"hours"`
}

const dayVersion = 1

func (d *storedDay) Versions() (stored, newest int) { return d.Version, dayVersion }

type storedHour struct {
	Start    time.Time       `json:"start"`
	Acting   bool            `json:"acting,omitempty"`
	Accounts []storedAccount `json:"accounts"`
}

type storedAccount struct {
	Group   string      `json:"group"`
	User    string      `json:"user"`
	Sums    []int64     `json:"sums"` // without the zeros at the end
	Waits   storedWaits `json:"waits,omitempty"`
	Waiting storedWaits `json:"waiting,omitempty"`
}

// storedWaits has their seconds, and then each step with its count. That is quicker to read than an object.
type storedWaits []int

func newStoredWaits(w Waits) (stored storedWaits) {
	if len(w.Counts) > 0 {
		stored = storedWaits{int(w.Seconds)}
	}
	for _, step := range slices.Sorted(maps.Keys(w.Counts)) {
		stored = append(stored, step, w.Counts[step])
	}
	return stored
}

func (s storedWaits) waits() Waits {
	if len(s) == 0 {
		return Waits{}
	}
	w := Waits{Seconds: float64(s[0]), Counts: make(map[int]int, len(s)/2)}
	for i := 1; i+1 < len(s); i += 2 {
		w.Counts[s[i]] = s[i+1]
	}
	return w
}

func (r *Record) touch(hour time.Time) {
	if r.unsaved == nil {
		r.unsaved = map[time.Time]bool{}
	}
	r.unsaved[hour.Truncate(day)] = true
}

func dayFile(folder string, start time.Time) string {
	return filepath.Join(folder, accountsFolder, start.Format(time.DateOnly)+".json")
}

// days yields the hours of each.
func (r *Record) days() iter.Seq2[time.Time, []Hour] {
	return func(yield func(time.Time, []Hour) bool) {
		for first, end := 0, 0; first < len(r.Hours); first = end {
			start := r.Hours[first].Start.Truncate(day)
			for end < len(r.Hours) && r.Hours[end].Start.Truncate(day).Equal(start) {
				end++
			}
			if !yield(start, r.Hours[first:end]) {
				return
			}
		}
	}
}

// Load reads the record in a state folder, with the accounts since some time. It is empty if no daemon has stored one.
func Load(folder string, since time.Time) (*Record, error) {
	r := &Record{}
	if _, err := statefile.Load(filepath.Join(folder, FileName), r); err != nil {
		return nil, err
	}
	var loading errgroup.Group
	loading.SetLimit(runtime.GOMAXPROCS(0))
	for start, hours := range r.days() {
		if start.Add(day).After(since) {
			loading.Go(func() error { return loadDay(dayFile(folder, start), hours) })
		}
	}
	return r, loading.Wait()
}

// loadDay puts in the last hour what is stored for one that the record lacks, as after a crash between the two files.
func loadDay(path string, hours []Hour) error {
	var stored storedDay
	_, err := statefile.Load(path, &stored)
	for _, s := range stored.Hours {
		h := &hours[len(hours)-1]
		if i := slices.IndexFunc(hours, func(h Hour) bool { return h.Start.Equal(s.Start) && h.Acting == s.Acting }); i >= 0 {
			h = &hours[i]
		}
		if h.Accounts == nil {
			h.Accounts = make(map[Who]Account, len(s.Accounts))
		}
		for _, a := range s.Accounts {
			account := Account{Waits: a.Waits.waits(), Waiting: a.Waiting.waits()}
			fields := account.fields()
			for i := range min(len(a.Sums), len(fields)) {
				*fields[i] = float64(a.Sums[i])
			}
			if earlier, has := h.Accounts[Who{a.Group, a.User}]; has {
				account.add(&earlier)
			}
			h.Accounts[Who{a.Group, a.User}] = account
		}
	}
	return err
}

// Save stores the record in a state folder. It must have been loaded with all its accounts.
func (r *Record) Save(folder string) error {
	//nolint:gosec // as public as condor_history
	if err := os.MkdirAll(filepath.Join(folder, accountsFolder), 0o755); err != nil {
		return err
	}
	for start, hours := range r.days() {
		if r.Seen.Sub(start) > ByTheHour+day && fold(hours) {
			r.touch(start)
		}
		if r.unsaved[start] {
			if err := statefile.Save(dayFile(folder, start), newStoredDay(hours)); err != nil {
				return err
			}
			delete(r.unsaved, start)
		}
	}
	return errors.Join(statefile.Save(filepath.Join(folder, FileName), r), r.removeOldDays(folder))
}

// fold moves a day's accounts to its last hour, and reports whether that changed anything.
func fold(hours []Hour) (changed bool) {
	last := &hours[len(hours)-1]
	for i := range hours[:len(hours)-1] {
		if last.Accounts == nil && hours[i].Accounts != nil {
			last.Accounts = map[Who]Account{}
		}
		for who, account := range hours[i].Accounts {
			sum := last.Accounts[who]
			account.Waiting = Waits{}
			sum.add(&account)
			last.Accounts[who] = sum
			changed = true
		}
		hours[i].Accounts = nil
	}
	return changed
}

func newStoredDay(hours []Hour) *storedDay {
	stored := &storedDay{Version: dayVersion}
	byName := func(a, b Who) int { return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.User, b.User)) }
	for i := range hours {
		h := storedHour{Start: hours[i].Start, Acting: hours[i].Acting}
		for _, who := range slices.SortedFunc(maps.Keys(hours[i].Accounts), byName) {
			account := hours[i].Accounts[who]
			sums := make([]int64, 0, sumsStored)
			for _, sum := range account.fields() {
				sums = append(sums, int64(math.Round(min(*sum, 1e18))))
			}
			for len(sums) > 0 && sums[len(sums)-1] == 0 {
				sums = sums[:len(sums)-1]
			}
			waits, waiting := newStoredWaits(account.Waits), newStoredWaits(account.Waiting)
			h.Accounts = append(h.Accounts, storedAccount{who.Group, who.User, sums, waits, waiting})
		}
		if len(h.Accounts) > 0 {
			stored.Hours = append(stored.Hours, h)
		}
	}
	return stored
}

// removeOldDays waits until the record is full, so that a record that was begun anew erases nothing.
func (r *Record) removeOldDays(folder string) error {
	if len(r.Hours) <= int(Kept/time.Hour) {
		return nil
	}
	files, err := filepath.Glob(filepath.Join(folder, accountsFolder, "????-??-??.json"))
	for _, file := range files {
		if file < dayFile(folder, r.Hours[0].Start) {
			err = errors.Join(err, os.Remove(file))
		}
	}
	return err
}
