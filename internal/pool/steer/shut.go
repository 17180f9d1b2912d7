package steer

import (
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool"
)

// A startd forgets its guard when it restarts. So it asks the collector whether a drain has it closed, and takes no job
// until it has the answer.
const (
	// ShutAttr is until when a slot's guard lets no job at all start, or 0.
	ShutAttr = "BalancerShutUntil"
	// ShutAtStartAttr is what the collector said. It holds until a balancer sets ShutAttr.
	ShutAtStartAttr = "BalancerShutAtStart"
	// AskedAttr is true once the collector has answered.
	AskedAttr = "BalancerAsked"
	// LoadedAtAttr is when the startd last read its config.
	LoadedAtAttr = "BalancerLoadedAt"
)

// The collector's ad of a drain, and the two of its attributes that a startd reads.
const (
	DrainType       = "CondorBalancerDrain"
	ClosedNodesAttr = "ClosedNodes"
	ClosedUntilAttr = "ClosedUntil"
)

// AskSeconds is how long a startd goes on asking a collector that does not answer. A balancer's guard comes sooner.
const AskSeconds = "300"

// ShutClause is what a startd adds to START. One that has claims, or has run a job, has only been reconfigured.
const ShutClause = `TARGET.Owner =?= undefined || MY.BalancerShutUntil =!= undefined || ` +
	`MY.State =?= "Claimed" || MY.State =?= "Preempting" || time() >= (MY.BalancerShutAtStart ?: 0) && ` +
	`(MY.BalancerAsked =?= true || MY.JobStarts =!= 0 || time() >= MY.BalancerLoadedAt + ` + AskSeconds + `)`

var (
	shutClause                           = classad.MustParse(ShutClause)
	shutAttr, shutAtStartAttr, askedAttr = classad.NameOf(
		ShutAttr,
	), classad.NameOf(
		ShutAtStartAttr,
	), classad.NameOf(
		AskedAttr,
	)
)

// IsShut reports whether a slot has a guard that lets no job start.
func IsShut(slot *classad.Ad, now time.Time) bool { return Moment(slot, shutAttr).After(now) }

// DrainedAttr is until when a drain has a slot closed, with or without backfill, or 0.
const DrainedAttr = "BalancerDrainedUntil"

var drainedAttr = classad.NameOf(DrainedAttr)

// IsDrained reports whether a drain of ours has a slot closed.
func IsDrained(slot *classad.Ad, now time.Time) bool {
	return Moment(slot, drainedAttr).After(now) || IsShutSinceStart(slot, now)
}

// IsShutSinceStart reports whether a slot has been closed since its startd started, and has had no guard yet.
func IsShutSinceStart(slot *classad.Ad, now time.Time) bool {
	return !IsSet(slot.Lookup(shutAttr)) && WasShutAtStart(slot, now)
}

// WasShutAtStart reports whether a slot would be closed without a balancer's orders.
func WasShutAtStart(slot *classad.Ad, now time.Time) bool {
	return Moment(slot, shutAtStartAttr).After(now)
}

// StaysClosed reports whether a slot's closure would outlast a restart of its startd.
func StaysClosed(slot *classad.Ad) bool {
	return requires(slot, start, shutClause) && pool.LiteralIn(slot, askedAttr).IsTrue()
}

// LeavesAttr is true on a slot whose job is to go back to the queue at its next checkpoint.
const LeavesAttr = "BalancerLeavesAtCheckpoint"

// CanLeaveAtCheckpoint reports whether a slot's HTCondor and its config would obey LeavesAttr.
func CanLeaveAtCheckpoint(slot *classad.Ad) bool {
	return classad.CompareVersions(pool.Version(slot), "25.10") >= 0 && requires(slot, start, shutClause)
}
