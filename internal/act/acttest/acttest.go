// Package acttest gives tests a balancer whose clock they set.
package acttest

import (
	"context"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"condor-balancer/internal/act"
	"condor-balancer/internal/act/journal"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool/pooltest"
)

// Clock stands still at Passed after pooltest.Now.
type Clock struct{ Passed time.Duration }

// Now returns the time.
func (c *Clock) Now() time.Time { return pooltest.Now.Add(c.Passed) }

// Uptime returns Passed.
func (c *Clock) Uptime() time.Duration { return c.Passed }

// Sleep lets time pass.
func (c *Clock) Sleep(_ context.Context, d time.Duration) error {
	c.Passed += d
	return nil
}

// Balancer has an empty journal.
func Balancer(t testing.TB, name string, clock *Clock, config string) *act.Balancer {
	t.Helper()
	p := pooltest.Settings(t, config).Policy
	return &act.Balancer{
		Clock:   clock,
		Name:    name,
		Journal: journal.InMemory(),
		Log:     hclog.NewNullLogger(),
		Policy:  func() *policy.Policy { return p },
	}
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
