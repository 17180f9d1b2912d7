package journal

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"runtime/debug"
	"syscall"

	"go.etcd.io/bbolt"

	"condor-balancer/internal/plan/action"
)

// Version is the format that this release writes, and the newest that it reads.
const Version = 1

var (
	metaBucket, movesBucket = []byte("meta"), []byte("moves")
	eventsBucket            = []byte("events")
	headerKey, controlsKey  = []byte("header"), []byte("switches")

	errNewer = errors.New("a later release wrote this journal; upgrade condor-balancer")
)

type header struct {
	Version int    `json:"version"`
	ID      string `json:"id"`
}

type stored interface {
	*header | *action.Controls | *action.Record | *action.Event | *worded | *wordedControls
}

func key(number uint64) []byte { return binary.BigEndian.AppendUint64(nil, number) }

// put stores JSON after a checksum, since bbolt has one only for its meta pages.
func put[T stored](bucket *bbolt.Bucket, key []byte, value T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return bucket.Put(key, append(binary.BigEndian.AppendUint32(nil, crc32.ChecksumIEEE(data)), data...))
}

func decode[T stored](data []byte, value T) error {
	if len(data) < 4 || binary.BigEndian.Uint32(data) != crc32.ChecksumIEEE(data[4:]) {
		return errors.New("an entry fails its checksum")
	}
	return json.Unmarshal(data[4:], value)
}

func putRecord(tx *bbolt.Tx, r *action.Record) error {
	return put(tx.Bucket(movesBucket), key(r.Number), r)
}

func initialize(tx *bbolt.Tx, id string) error {
	meta, err := tx.CreateBucket(metaBucket)
	if err != nil {
		return err
	}
	_, movesErr := tx.CreateBucket(movesBucket)
	_, eventsErr := tx.CreateBucket(eventsBucket)
	return errors.Join(
		movesErr,
		eventsErr,
		put(meta, headerKey, &header{Version, id}),
		put(meta, controlsKey, &action.Controls{}),
	)
}

func (j *Journal) load(tx *bbolt.Tx, fileSize int64) error {
	if tx.Size() > fileSize {
		return errors.New("it is cut off")
	}
	meta := tx.Bucket(metaBucket)
	moves := tx.Bucket(movesBucket)
	events := tx.Bucket(eventsBucket)
	if meta == nil {
		return errors.New("it has no header")
	}
	var h header
	if err := decode(meta.Get(headerKey), &h); err != nil {
		return err
	} else if h.Version > Version {
		return errNewer
	} else if moves == nil || events == nil {
		return errors.New("it has no list of moves or events")
	}
	j.id = h.ID
	j.next = moves.Sequence() + 1
	err := moves.ForEach(func(_, data []byte) error {
		j.records = append(j.records, action.Record{})
		return decode(data, &j.records[len(j.records)-1])
	})
	for i := range j.records {
		if err == nil && j.records[i].Number+uint64(len(j.records[i:])) != j.next {
			err = fmt.Errorf("a move after number %d is missing", j.records[i].Number)
		}
	}
	eventsErr := events.ForEach(func(_, data []byte) error {
		j.events = append(j.events, action.Event{})
		return decode(data, &j.events[len(j.events)-1])
	})
	return errors.Join(err, eventsErr, decode(meta.Get(controlsKey), &j.controls))
}

// guarded turns into an error the panic or memory fault with which bbolt meets a damaged page.
func guarded(work func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	return work()
}

// inheritOwner lets the service open a journal that root made in its folder, with `pause` for example.
func inheritOwner(path string) error {
	info, err := os.Stat(filepath.Dir(path))
	if err != nil {
		return err
	}
	if owner, ok := info.Sys().(*syscall.Stat_t); ok && os.Geteuid() == 0 {
		return os.Lchown(path, int(owner.Uid), int(owner.Gid))
	}
	return nil
}
