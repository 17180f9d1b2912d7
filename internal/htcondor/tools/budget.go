package tools

import (
	"sync"
	"time"
)

// budgetWindow is for how long an unused share is saved up, so that a first reading or a burst can be paid for.
const budgetWindow = 10 * time.Minute

// budget keeps the time that our calls to one schedd take to a share of all time. With no share it allows anything.
type budget struct {
	mutex  sync.Mutex
	share  float64
	spent  time.Duration // and not yet made up for
	asOf   time.Time
	isBusy bool // by the schedd's own account
}

// settle makes up for what was spent, as time passes.
func (b *budget) settle() {
	now := time.Now()
	b.spent = max(b.spent-time.Duration(b.share*float64(now.Sub(b.asOf))), 0)
	b.asOf = now
}

func (b *budget) set(share float64, isBusy bool) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.share = share
	b.isBusy = isBusy
}

// spend charges the time until its result is called. A busy schedd's time counts twice.
func (b *budget) spend() (done func()) {
	began := time.Now()
	return func() {
		b.mutex.Lock()
		defer b.mutex.Unlock()
		b.settle()
		b.spent += time.Since(began)
		if b.isBusy {
			b.spent += time.Since(began)
		}
	}
}

// used returns the part of the budget that is spent, which passes 1 when a call overdraws it.
func (b *budget) used() (part float64, isBusy bool) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.share == 0 || b.share >= 1 {
		return 0, false
	}
	b.settle()
	return float64(b.spent) / (b.share * float64(budgetWindow)), b.isBusy
}

func (b *budget) isOverdrawn() bool {
	used, _ := b.used()
	return used > 1
}

// hasTimeToSpare says whether to make calls that could wait.
func (b *budget) hasTimeToSpare() bool {
	used, isBusy := b.used()
	return used < 0.5 && !isBusy
}
