package journal

import (
	"errors"
	"fmt"
	"os"

	"go.etcd.io/bbolt"
)

// ErrLost means that the file was moved, replaced or damaged while it was open. Nothing is written after that.
var ErrLost = errors.New("the journal is lost")

// lastWrite is how the journal left its file.
type lastWrite struct {
	file        os.FileInfo
	size        int64
	transaction int
}

// Check fails, from then on, once the file is no longer as the journal left it.
func (j *Journal) Check() error {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	return j.check()
}

func (j *Journal) check() error {
	if j.db != nil && j.lost == nil {
		j.lose(guarded(j.compareFile))
	}
	return j.lost
}

func (j *Journal) lose(cause error) {
	if cause != nil {
		j.lost = fmt.Errorf("%s: %w: %w", j.path, ErrLost, cause)
	}
}

func (j *Journal) compareFile() error {
	info, err := os.Stat(j.path)
	switch {
	case err != nil:
		return errors.New("it was moved or removed")
	case !os.SameFile(info, j.left.file):
		return errors.New("it was replaced")
	case info.Size() < j.left.size:
		return errors.New("it was cut off")
	}
	return j.db.View(func(tx *bbolt.Tx) error {
		if tx.ID() != j.left.transaction {
			return errors.New("it was overwritten")
		}
		return nil
	})
}

// noteWrite asks the database, since a write that has failed may or may not have counted.
func (j *Journal) noteWrite() error {
	return j.db.View(func(tx *bbolt.Tx) error {
		j.left.size = tx.Size()
		j.left.transaction = tx.ID()
		return nil
	})
}

func (j *Journal) write(change func(*bbolt.Tx) error) error {
	if err := j.check(); err != nil || j.db == nil {
		return err
	}
	var err error
	// After a panic the database's locks are still held, so it must never be called again.
	j.lose(guarded(func() error {
		err = j.db.Update(change)
		return j.noteWrite()
	}))
	if err != nil {
		return fmt.Errorf("cannot write the journal %s: %w", j.path, err)
	}
	return j.lost
}
