package journal

import (
	"go.etcd.io/bbolt"

	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/pool/reason"
)

// worded is what a move or a reservation had in place of a motive, in the first journals.
type worded struct {
	Reason string `json:"reason"`
}

// wordedControls has those of the reservations, in their order.
type wordedControls struct {
	Reservations []worded `json:"reservations"`
}

func (w worded) motive(purpose action.Purpose) action.Motive {
	switch purpose {
	case action.ForQuota:
		return action.Motive{Code: reason.GroupMinimum, Sentence: w.Reason}
	case action.ForWide:
		return action.Motive{Code: reason.WideJob, Sentence: w.Reason}
	default:
		return action.Motive{Code: reason.EndsViolation, Sentence: w.Reason}
	}
}

// migrate gives a motive to each loaded entry that has only a sentence. It reports whether there were any.
func (j *Journal) migrate(tx *bbolt.Tx) (migrated bool, err error) {
	for i := range j.records {
		r := &j.records[i]
		if r.Motive.Code != "" {
			continue
		}
		var old worded
		if err := decode(tx.Bucket(movesBucket).Get(key(r.Number)), &old); err != nil {
			return false, err
		}
		if old.Reason != "" {
			r.Motive = old.motive(r.Purpose)
			migrated = true
		}
	}
	var old wordedControls
	err = decode(tx.Bucket(metaBucket).Get(controlsKey), &old)
	for i := 0; err == nil && i < len(old.Reservations); i++ {
		if r := &j.controls.Reservations[i]; r.Motive.Code == "" && old.Reservations[i].Reason != "" {
			r.Motive = old.Reservations[i].motive(r.Purpose)
			migrated = true
		}
	}
	return migrated, err
}

// storeAll writes the moves and the controls again, in one transaction.
func (j *Journal) storeAll(tx *bbolt.Tx) error {
	for i := range j.records {
		if err := putRecord(tx, &j.records[i]); err != nil {
			return err
		}
	}
	return put(tx.Bucket(metaBucket), controlsKey, &j.controls)
}
