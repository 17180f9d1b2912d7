// Package act holds what the parts that act on a pool share. The parts are the packages inside it.
package act

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/hashicorp/go-hclog"

	"condor-balancer/internal/act/gate"
	"condor-balancer/internal/act/journal"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool/reason"
	"condor-balancer/internal/view/words"
)

// PollEvery is how often moves in flight are looked at.
const PollEvery = 2 * time.Second

// MaxSkew is how far two clocks may differ before a deadline means different things to them.
const MaxSkew = 2 * time.Minute

// Clock tells the time.
type Clock interface {
	Now() time.Time
	// Uptime runs evenly, even when someone sets the time.
	Uptime() time.Duration
	Sleep(ctx context.Context, d time.Duration) error
}

// Balancer is one balancer's identity, policy and journal. It may be used from any goroutine.
type Balancer struct {
	Clock
	// Name tells it from other balancers, in the pool's ads.
	Name    string
	Journal *journal.Journal
	Log     hclog.Logger
	// Policy returns the newest policy.
	Policy func() *policy.Policy
}

// Gate returns the gate as it stands.
func (b *Balancer) Gate() *gate.Gate {
	return &gate.Gate{Policy: b.Policy(), History: b.Journal.History(), Controls: b.Journal.Controls(), Now: b.Now()}
}

// Shut is Gate().Shut() without a copy of the history.
func (b *Balancer) Shut() reason.Reason {
	return (&gate.Gate{Policy: b.Policy(), Controls: b.Journal.Controls()}).Shut()
}

// Alarm opens the breaker until an administrator resumes.
func (b *Balancer) Alarm(alarm reason.Reason) error {
	sentence := words.Reason(alarm)
	b.Log.Error("alarm: no job is moved until `condor-balancer resume`", "kind", alarm.Code, "what", sentence)
	err := b.Journal.SetControls(func(c *action.Controls) {
		if !slices.ContainsFunc(c.Alarms, func(old reason.Reason) bool { return old.Code == alarm.Code }) {
			c.Alarms = append(slices.Clip(c.Alarms), alarm)
		}
	})
	event := action.Event{Time: b.Now(), Kind: "alarm", Subject: string(alarm.Code), Detail: sentence}
	return errors.Join(err, b.Journal.Note([]action.Event{event}, nil))
}

// Alarmed reports whether an alarm stands.
func (b *Balancer) Alarmed() bool { return len(b.Journal.Controls().Alarms) > 0 }

// Note records and logs events, and stores reserved with them if that is not nil.
func (b *Balancer) Note(events []action.Event, reserved *action.Reserved) error {
	if err := b.Journal.Note(events, reserved); err != nil {
		return err
	}
	for _, e := range events {
		b.Log.Info(e.Kind, "subject", e.Subject, "detail", e.Detail)
	}
	return nil
}
