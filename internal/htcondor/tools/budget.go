package tools

import (
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

// budgetWindow is for how long an unused share is saved up, so that a first reading or a burst can be paid for.
const budgetWindow = 10 * time.Minute

// budget keeps the time that our calls to one schedd take to a share of all time. With no share it allows anything.
type budget struct {
	// milliseconds is nil without a share.
	milliseconds atomic.Pointer[rate.Limiter]
	isBusy       atomic.Bool // by the schedd's own account
}

func (b *budget) set(share float64, isBusy bool) {
	b.isBusy.Store(isBusy)
	perSecond := rate.Limit(share * float64(time.Second.Milliseconds()))
	switch now := b.milliseconds.Load(); {
	case share <= 0 || share >= 1:
		b.milliseconds.Store(nil)
	case now == nil || now.Limit() != perSecond:
		b.milliseconds.Store(rate.NewLimiter(perSecond, max(int(share*float64(budgetWindow.Milliseconds())), 1)))
	}
}

// spend charges the time until its result is called.
func (b *budget) spend() (done func()) {
	began := time.Now()
	return func() { b.charge(time.Since(began)) }
}

// charge counts a busy schedd's time twice.
func (b *budget) charge(took time.Duration) {
	if b.isBusy.Load() {
		took *= 2
	}
	bucket := b.milliseconds.Load()
	// A bucket goes into debt, but by no more than it holds at a time.
	for owed := int(took.Milliseconds()); bucket != nil && owed > 0; owed -= bucket.Burst() {
		bucket.ReserveN(time.Now(), min(owed, bucket.Burst()))
	}
}

// left returns the part of the budget that is not spent, which is below 0 when a call has overdrawn it.
func (b *budget) left() float64 {
	if bucket := b.milliseconds.Load(); bucket != nil {
		return bucket.Tokens() / float64(bucket.Burst())
	}
	return 1
}

func (b *budget) isOverdrawn() bool { return b.left() < 0 }

// hasTimeToSpare says whether to make calls that could wait.
func (b *budget) hasTimeToSpare() bool {
	return b.milliseconds.Load() == nil || b.left() > 0.5 && !b.isBusy.Load()
}
