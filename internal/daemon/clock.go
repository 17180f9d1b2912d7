package daemon

import (
	"context"
	"time"

	"condor-balancer/internal/act"
	"condor-balancer/internal/plan/action"
)

// SystemClock is the machine's clock.
type SystemClock struct{}

var started = time.Now()

// Now leaves out the monotonic reading, since times are compared with the journal's and the pool's.
func (SystemClock) Now() time.Time { return time.Now().Round(0) }

// Uptime is the time since the program started.
func (SystemClock) Uptime() time.Duration { return time.Since(started) }

// Sleep waits, unless ctx ends first.
func (SystemClock) Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

// clockWatch notices that the time was set.
type clockWatch struct {
	*act.Balancer
	booted time.Time // now less uptime, which otherwise stays put
}

func newClockWatch(b *act.Balancer) clockWatch { return clockWatch{b, b.Now().Add(-b.Uptime())} }

// jumped spends the budgets after a jump ahead, which would otherwise refill them and end every cool-down.
func (w *clockWatch) jumped() (bool, error) {
	now := w.Now()
	booted := now.Add(-w.Uptime())
	jump := booted.Sub(w.booted)
	if jump > act.MaxSkew {
		err := w.Journal.SetControls(func(c *action.Controls) {
			c.Spent = now
			c.SpentReason = "the clock jumped ahead"
		})
		if err != nil {
			return true, err
		}
	}
	w.booted = booted
	if jump.Abs() <= act.MaxSkew {
		return false, nil
	}
	w.Log.Warn("the clock jumped; moves that are not yet vacated are withdrawn", "by", jump.Round(time.Second))
	return true, nil
}
