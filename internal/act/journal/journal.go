// Package journal is the durable record of what the balancer has done and is doing.
// docs/operations.md defines the format.
package journal

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"condor-balancer/internal/plan/action"
)

// FileName is the journal's name in the state folder.
const FileName = "journal.db"

// ErrBusy means that another process has the journal open.
var ErrBusy = errors.New("another condor-balancer has the journal open")

// Journal keeps a copy of everything in memory, which changes only after the disk has.
type Journal struct {
	db   *bbolt.DB
	path string
	id   string

	mutex    sync.Mutex
	records  []action.Record // their numbers have no gaps
	events   []action.Event
	settled  int // this many at the start are done
	next     uint64
	controls action.Controls
	totals   action.Totals
	left     lastWrite
	lost     error
}

// Open opens the journal in a folder, and creates both if need be.
func Open(folder string) (*Journal, error) {
	path := filepath.Join(folder, FileName)
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		if err := create(path); err != nil {
			return nil, fmt.Errorf("cannot create the journal (see BALANCER_STATE_DIR): %w", err)
		}
	}
	return open(path, false)
}

// InMemory returns a journal that is never stored, for a simulation.
func InMemory() *Journal { return &Journal{id: "simulated", next: 1} }

// Inspect opens a journal that exists, to read it.
func Inspect(folder string) (*Journal, error) { return open(filepath.Join(folder, FileName), true) }

// create never leaves half a journal, so that an empty file can be taken for damage.
func create(path string) error {
	// Other users must be able to reach the control socket beside it.
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil { //nolint:gosec // the journal itself is private
		return err
	}
	id := strings.ToLower(rand.Text()[:12])
	draft := path + "." + id
	defer os.Remove(draft)
	db, err := bbolt.Open(draft, 0o600, nil)
	if err != nil {
		return err
	}
	err = db.Update(func(tx *bbolt.Tx) error { return initialize(tx, id) })
	if err := errors.Join(err, db.Close(), inheritOwner(draft)); err != nil {
		return err
	}
	// Unlike a rename, a link cannot replace the journal of a process that was quicker.
	if err := os.Link(draft, path); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	// The name must reach the disk too.
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

func open(path string, readOnly bool) (*Journal, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	j := &Journal{path: path, left: lastWrite{file: info}}
	err = guarded(func() (err error) {
		if info.Size() == 0 {
			return errors.New("it is empty")
		}
		j.db, err = bbolt.Open(path, 0o600, &bbolt.Options{Timeout: 2 * time.Second, ReadOnly: readOnly})
		if err != nil {
			return err
		}
		if err := checkMetaPages(path, j.db.Info().PageSize); err != nil {
			return err
		}
		if err := j.read(info.Size()); err != nil {
			return err
		}
		return j.noteWrite()
	})
	if err != nil && j.db != nil {
		j.db.Close()
	}
	switch {
	case err == nil:
		return j, nil
	case errors.Is(err, bolterrors.ErrTimeout):
		return nil, fmt.Errorf("%s: %w", path, ErrBusy)
	case errors.Is(err, fs.ErrPermission), errors.Is(err, errNewer):
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return nil, fmt.Errorf(
		"%s: the journal is damaged (%w). Nothing was changed. Restore it, or move it aside to start afresh",
		path,
		err,
	)
}

// read loads the journal. What it has to migrate it also stores, unless it may only read.
func (j *Journal) read(fileSize int64) error {
	migrated := false
	err := j.db.View(func(tx *bbolt.Tx) (err error) {
		if err := j.load(tx, fileSize); err != nil {
			return err
		}
		migrated, err = j.migrate(tx)
		return err
	})
	if err != nil || !migrated || j.db.IsReadOnly() {
		return err
	}
	return j.db.Update(j.storeAll)
}

// Close releases the file. One that is lost stays open until the process ends.
func (j *Journal) Close() error {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	if j.lost != nil {
		return j.lost
	}
	return j.db.Close()
}

// Folder returns where the journal is stored, or "" if it is not.
func (j *Journal) Folder() string {
	if j.db == nil {
		return ""
	}
	return filepath.Dir(j.path)
}

// ID is random, and tells this journal's balancer from others.
func (j *Journal) ID() string { return j.id }

// History returns a copy of every record.
func (j *Journal) History() *action.History {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	h := action.NewHistory(slices.Clone(j.records))
	h.Events = slices.Clip(j.events)
	return h
}

// Unfinished returns the records that are not done.
func (j *Journal) Unfinished() (open []action.Record) {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	for j.settled < len(j.records) && j.records[j.settled].Stage == action.Done {
		j.settled++
	}
	for i := j.settled; i < len(j.records); i++ {
		if j.records[i].Stage != action.Done {
			open = append(open, j.records[i])
		}
	}
	return open
}

// Record returns the record of that number, or an empty one.
func (j *Journal) Record(number uint64) action.Record {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	if i := j.position(number); i >= 0 {
		return j.records[i]
	}
	return action.Record{}
}

func (j *Journal) position(number uint64) int {
	if len(j.records) == 0 || number < j.records[0].Number || number >= j.next {
		return -1
	}
	return int(number - j.records[0].Number)
}

// Totals returns what the moves have come to since the journal was opened.
func (j *Journal) Totals() action.Totals {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	return j.totals.Clone()
}

// Append numbers records, in place, and stores them all or none.
func (j *Journal) Append(records []action.Record) error {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	next := j.next
	for i := range records {
		records[i].Number = next
		records[i].Token = fmt.Sprintf("%s-%d", j.id, next)
		next++
	}
	err := j.write(func(tx *bbolt.Tx) error {
		for i := range records {
			if err := putRecord(tx, &records[i]); err != nil {
				return err
			}
		}
		return tx.Bucket(movesBucket).SetSequence(next - 1)
	})
	if err == nil {
		j.records = append(j.records, records...)
		j.next = next
	}
	return err
}

// Update replaces a record.
func (j *Journal) Update(r action.Record) error {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	i := j.position(r.Number)
	if i < 0 {
		return fmt.Errorf("the journal has no move %d", r.Number)
	}
	if r.Stage == action.Done {
		r.Fences = nil
		r.Preparation = action.Preparation{}
	}
	err := j.write(func(tx *bbolt.Tx) error { return putRecord(tx, &r) })
	if err == nil {
		j.totals.Note(&j.records[i], &r)
		j.records[i] = r
	}
	return err
}

// Controls returns a copy of the controls. A lost journal reads as paused, which stops every kind of action.
func (j *Journal) Controls() action.Controls {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	s := j.controls
	s.Fences = slices.Clone(s.Fences)
	if j.lost != nil {
		s.Paused = true
		s.PauseReason = j.lost.Error()
	}
	return s
}

// SetControls changes the controls.
func (j *Journal) SetControls(change func(*action.Controls)) error {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	s := j.controls
	s.Fences = slices.Clone(s.Fences)
	change(&s)
	err := j.write(func(tx *bbolt.Tx) error { return put(tx.Bucket(metaBucket), controlsKey, &s) })
	if err == nil {
		j.controls = s
	}
	return err
}

// Prune drops the oldest records beyond a number, but none that is open or that ended after a time.
func (j *Journal) Prune(keep int, before time.Time) error {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	count := 0
	for count < len(j.records)-keep && j.records[count].Stage == action.Done && j.records[count].Ended.Before(before) {
		count++
	}
	if count == 0 {
		return nil
	}
	err := j.write(func(tx *bbolt.Tx) error {
		for i := range count {
			if err := tx.Bucket(movesBucket).Delete(key(j.records[i].Number)); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil {
		j.records = slices.Delete(j.records, 0, count)
		j.settled = 0
	}
	return err
}
