package daemon

import (
	"time"

	"condor-balancer/internal/act"
	"condor-balancer/internal/forecast"
	"condor-balancer/internal/pool"
)

// saveEvery spares the disk. What a crash loses is mostly still in the schedds' histories.
const saveEvery = 10 * time.Minute

// learner keeps the model of run times.
type learner struct {
	*act.Balancer
	model   *forecast.Model
	folder  string // empty if nothing is stored
	unsaved bool
	saved   time.Time
}

// newLearner leaves a file that it cannot read as it is, since a later release may have written it.
func newLearner(b *act.Balancer) learner {
	l := learner{Balancer: b, model: forecast.NewModel(nil)}
	folder := b.Journal.Folder()
	if folder == "" {
		return l
	}
	stored, err := forecast.Load(folder)
	if err != nil {
		b.Log.Warn("forecasts start afresh, and are not stored until this file is moved away", "error", err)
		return l
	}
	l.model = forecast.NewModel(stored)
	l.folder = folder
	return l
}

func (l *learner) learn(state *pool.State) {
	if l.model.Learn(state, l.Policy().SubmittedRunTime) > 0 {
		l.unsaved = true
	}
	if l.Now().Sub(l.saved).Abs() >= saveEvery {
		l.save()
	}
}

func (l *learner) save() {
	if !l.unsaved || l.folder == "" {
		return
	}
	l.saved = l.Now()
	if err := l.model.Save(l.folder); err != nil {
		l.Log.Warn("cannot store the run times", "error", err)
		return
	}
	l.unsaved = false
}
