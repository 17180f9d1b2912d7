package advise

import (
	"cmp"
	"regexp"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/plan/explain"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/steer"
)

// StuckNode is a node with cores that no job can have until somebody looks at it.
type StuckNode struct {
	Name  string
	Cores pool.Cores
	// For is how long it has been so, if that is known.
	For time.Duration
	// Why is the clause of START that is false, the reason given for a drain, or who holds a claim and from which Schedd.
	Why, Schedd string
}

// How long each may last before it is a finding.
const (
	longestIdleClaim = 30 * time.Minute
	longestDrained   = 12 * time.Hour
)

var (
	enteredActivity = classad.NameOf("EnteredCurrentActivity")
	claimedFrom     = classad.NameOf("ClientMachine")
	// A desktop or a busy node that refuses jobs for now is doing as it was told.
	ownersReadings = regexp.MustCompile(`(?i)LoadAvg$|^(Keyboard|Console)Idle$|^Clock(Min|Day)$|^Cpu(Is)?Busy|^GLIDEIN_`)
)

// addStuck sums up the slots of one host that are stuck alike.
func (f *Finding) addStuck(code Code, n StuckNode) {
	f.Code = code
	f.CoreHours += inADay(n.Cores)
	if last := len(f.Stuck) - 1; last >= 0 && f.Stuck[last].Name == n.Name && f.Stuck[last].Why == n.Why {
		f.Stuck[last].Cores += n.Cores
		return
	}
	f.Stuck = append(f.Stuck, n)
}

func (e *examination) unhealthyNodes() (f Finding) {
	for _, root := range e.Roots {
		isIdle := !root.Claimed() && root.Size.Cpus > 0 && !root.Offline && !root.Backfill
		if !isIdle || explain.StateOf(e.Index, root) != explain.CauseNodeRefuses {
			continue
		}
		if clause := lastingRefusal(steer.Unguarded.Over(root.Ad), e.Now); clause != "" {
			f.addStuck(UnhealthyNodes, StuckNode{Name: root.Machine, Cores: root.Size.Cpus, Why: clause})
		}
	}
	return f
}

// lastingRefusal returns a clause of a slot's START that refuses all jobs, and will not pass by itself, or "".
func lastingRefusal(slot *classad.Ad, now time.Time) string {
	for _, clause := range pool.RefusingClauses(slot, now) {
		passes := false
		slot.Follow(
			clause,
			func(r classad.Reference, _ *classad.Expr) { passes = passes || ownersReadings.MatchString(r.Spelling) },
		)
		if !passes {
			text, _ := clause.OldSyntax()
			return text
		}
	}
	return ""
}

// idleFor is 0 for a slot that is not idle, or does not say since when.
func (e *examination) idleFor(slot *pool.Slot) time.Duration {
	if since := pool.ViewOf(slot.Ad, e.Now).Moment(enteredActivity); slot.In("Idle") && !since.IsZero() {
		return cmp.Or(slot.Heard, e.Now).Sub(since)
	}
	return 0
}

func (e *examination) forgottenDrains() (f Finding) {
	for _, root := range e.Roots {
		if idle := e.idleFor(root); root.In("Drained") && !root.Offline && idle >= longestDrained {
			why := pool.ViewOf(root.Ad, e.Now).Text(pool.AttrDrainReason)
			f.addStuck(ForgottenDrains, StuckNode{Name: root.Machine, Cores: root.Size.Cpus, For: idle, Why: why})
		}
	}
	return f
}

func (e *examination) idleClaims() (f Finding) {
	for _, node := range e.State.Nodes {
		for _, slot := range node.Slots {
			if idle := e.idleFor(slot); slot.Claimed() && idle >= longestIdleClaim {
				v := pool.ViewOf(slot.Ad, e.Now)
				holder := cmp.Or(v.Text(pool.AttrRemoteOwner), v.Text(pool.AttrRemoteUser))
				f.addStuck(ClaimedIdle, StuckNode{node.Name, slot.Size.Cpus, idle, holder, v.Text(claimedFrom)})
			}
		}
	}
	return f
}
