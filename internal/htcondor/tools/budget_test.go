package tools

import (
	"testing"
	"time"
)

// A tenth of the window is a minute.
func TestTheBudgetOfASchedd(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		share             float64
		isBusy            bool
		took              time.Duration
		spares, overdrawn bool
	}{
		"a short call":           {share: 0.1, took: 20 * time.Second, spares: true},
		"over half of it":        {share: 0.1, took: 45 * time.Second},
		"several times all":      {share: 0.1, took: 5 * time.Minute, overdrawn: true},
		"a busy schedd":          {share: 0.1, isBusy: true},
		"whose time counts more": {share: 0.1, isBusy: true, took: 45 * time.Second, overdrawn: true},
		"no share":               {isBusy: true, took: time.Hour, spares: true},
	} {
		var b budget
		b.set(c.share, c.isBusy)
		b.charge(c.took)
		// Each cycle sets it again, which must not fill it.
		b.set(c.share, c.isBusy)
		if b.hasTimeToSpare() != c.spares || b.isOverdrawn() != c.overdrawn {
			t.Errorf("%s: %.2f of it is left", name, b.left())
		}
	}
}
