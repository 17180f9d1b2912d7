package journal

import (
	"go.etcd.io/bbolt"

	"condor-balancer/internal/plan/action"
)

// maxEvents bounds the journal. No budget is worked out from events, so the oldest can always go.
const maxEvents = 20_000

// Note records events, and stores holdings with them if they are not nil.
func (j *Journal) Note(events []action.Event, holdings *action.Reserved) error {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	s := j.controls
	if holdings != nil {
		s.Reserved = *holdings
	}
	err := j.write(func(tx *bbolt.Tx) error {
		bucket := tx.Bucket(eventsBucket)
		for i := range events {
			number, err := bucket.NextSequence()
			if err == nil && number > maxEvents {
				err = bucket.Delete(key(number - maxEvents))
			}
			if err != nil {
				return err
			}
			if err := put(bucket, key(number), &events[i]); err != nil {
				return err
			}
		}
		return put(tx.Bucket(metaBucket), controlsKey, &s)
	})
	if err == nil {
		j.controls = s
		j.events = append(j.events, events...)
		j.events = j.events[max(len(j.events)-maxEvents, 0):]
	}
	return err
}
