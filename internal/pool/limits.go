package pool

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/htcondor/config"
)

// Draw is how much of a concurrency limit a job takes.
type Draw struct {
	Limit  string // in lower case
	Amount float64
}

var anySlot = classad.NewAd(SetText("Machine", ""))

// ConcurrencyLimits returns what the job draws on wherever it runs.
func (j *Job) ConcurrencyLimits(now time.Time) (draws []Draw) {
	if j.Ad.Lookup(attrLimits) == nil {
		return nil
	}
	v := view{classad.Context{My: j.Ad, Target: cmp.Or(j.host(), anySlot), Now: now}}
	for _, item := range config.List(classad.Fold(v.text(attrLimits))) {
		name, number, _ := strings.Cut(item, ":")
		amount, err := strconv.ParseFloat(number, 64)
		if err != nil || !(amount > 0) { // as the negotiator does
			amount = 1
		}
		draws = append(draws, Draw{name, amount})
	}
	return draws
}
