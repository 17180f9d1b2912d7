package report

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"condor-balancer/internal/act/gate"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/plan/maintain"
	"condor-balancer/internal/pool/reason"
	"condor-balancer/internal/view/words"
)

// Drain is the output of drain.
type Drain struct {
	ID         string    `json:"id"`
	Applied    bool      `json:"applied"`
	Nodes      []string  `json:"nodes"`
	By         time.Time `json:"by,omitzero"`
	Until      time.Time `json:"until"`
	MaxDown    int       `json:"maxDown,omitempty"`
	ReopenWhen string    `json:"reopenWhen,omitempty"`
	Evict      bool      `json:"evict"`
	// Behind says how it has fallen behind what was ordered.
	Behind []string `json:"behind"`

	Schedule []DrainedNode `json:"schedule"`
	// ExpectedEnd is when the last node should be empty, and IdleCoreHours what a roll leaves idle without backfill.
	ExpectedEnd   time.Time `json:"expectedEnd,omitzero"`
	EndIsGuess    bool      `json:"endIsGuess"`
	IdleCoreHours float64   `json:"idleCoreHours,omitempty"`

	Finishing []DrainedJob `json:"finishing"`
	Moves     []DrainedJob `json:"moves"`
	AtRisk    []DrainedJob `json:"atRisk"`
	// Evictions are those of AtRisk that a hard deadline would vacate.
	Evictions []Eviction   `json:"evictions"`
	Needs     []BudgetNeed `json:"needs"`
	Warnings  []string     `json:"warnings"`

	All      bool `json:"-"`
	downtime time.Duration
}

// DrainedNode is one node's turn.
type DrainedNode struct {
	Node   string           `json:"node"`
	State  action.NodeState `json:"state"`
	Closes time.Time        `json:"closes,omitzero"`
	Empty  time.Time        `json:"empty,omitzero"`
	// Reason says why an empty node stays closed.
	Reason string      `json:"reason,omitempty"`
	Code   reason.Code `json:"code,omitempty"`
}

// DrainedJob is a job on a node that is being drained.
type DrainedJob struct {
	Job   string `json:"job"`
	Owner string `json:"owner"`
	Node  string `json:"node"`
	// ExpectedEnd is left out if nothing tells.
	ExpectedEnd time.Time `json:"expectedEnd,omitzero"`
	// LostCoreSeconds is what a restart would lose now.
	LostCoreSeconds float64 `json:"lostCoreSeconds"`
	// MoveBy is the latest that it is moved, and To is set if that is now.
	MoveBy       time.Time   `json:"moveBy,omitzero"`
	To           string      `json:"to,omitempty"`
	AtCheckpoint bool        `json:"atCheckpoint,omitempty"`
	Reason       string      `json:"reason,omitempty"`
	Code         reason.Code `json:"code,omitempty"`
}

// Eviction is a job that a hard deadline would vacate.
type Eviction struct {
	Job   string `json:"job"`
	Owner string `json:"owner"`
	Node  string `json:"node"`
	// LostCoreSeconds is what it would lose then, and Harm what its own rules or the site's would do to it.
	LostCoreSeconds float64     `json:"lostCoreSeconds"`
	Harm            string      `json:"harm,omitempty"`
	Code            reason.Code `json:"code,omitempty"`
}

// BudgetNeed is a budget that is in the way, and a value that would do.
type BudgetNeed struct {
	Knob   string `json:"knob"`
	Value  int    `json:"value"`
	Needed int    `json:"needed"`
}

// NewDrain reports a drain's progress, with its times in a zone.
func NewDrain(p *maintain.Progress, refused []gate.Refusal, zone *time.Location) *Drain {
	r := &Drain{
		ID: p.ID, Nodes: p.Nodes, By: p.By.In(zone), Until: p.Until.In(zone),
		MaxDown: p.MaxDown, ReopenWhen: p.ReopenWhen, Evict: p.Evict, Behind: words.Reasons(p.Behind),
		ExpectedEnd: p.Ends.In(zone), EndIsGuess: p.IsGuess, downtime: p.Downtime,
		Finishing: drainedJobs(p.Finishing, zone), Moves: drainedJobs(p.Moves, zone),
		Schedule: []DrainedNode{}, Evictions: []Eviction{}, Needs: []BudgetNeed{}, Warnings: []string{},
	}
	if p.Rolls() {
		r.IdleCoreHours = p.IdleCoreSeconds / time.Hour.Seconds()
	}
	for _, e := range p.Entries {
		why := e.StaysClosed
		r.Schedule = append(
			r.Schedule,
			DrainedNode{e.Node, e.State, e.Closes.In(zone), e.Empty.In(zone), words.State(why), why.Code},
		)
	}
	byOwner := slices.SortedStableFunc(
		slices.Values(p.AtRisk),
		func(a, b maintain.Job) int { return cmp.Compare(a.Owner, b.Owner) },
	)
	r.AtRisk = drainedJobs(byOwner, zone)
	for _, j := range byOwner {
		if e := j.Eviction; e != nil {
			r.Evictions = append(
				r.Evictions,
				Eviction{j.ID, j.Owner, j.Machine, e.LostCoreSeconds, words.State(e.Harm), e.Harm.Code},
			)
		}
	}
	for _, need := range p.Needs {
		r.Needs = append(r.Needs, BudgetNeed(need))
	}
	r.warnOfNodes(p)
	for _, refusal := range refused {
		if refusal.Move.For.Group == p.ID {
			r.Warn("some moves would have to wait: " + words.Reason(refusal.Reason))
		}
	}
	return r
}

func drainedJobs(jobs []maintain.Job, zone *time.Location) []DrainedJob {
	all := make([]DrainedJob, len(jobs))
	for i, j := range jobs {
		all[i] = DrainedJob{
			Job: j.ID, Owner: j.Owner, Node: j.Machine, ExpectedEnd: j.End.In(zone), LostCoreSeconds: j.LostCoreSeconds,
			MoveBy: j.MoveAt.In(zone), To: j.To, AtCheckpoint: j.AtCheckpoint,
			Reason: words.State(j.Stays), Code: j.Stays.Code,
		}
	}
	return all
}

func (r *Drain) warnOfNodes(p *maintain.Progress) {
	for _, open := range p.Open {
		if p.Rolls() && !p.Turns[open.Machine].IsDown() {
			r.Warn(open.Machine + " gets no turn while it is " + words.State(open.Why) + "; --release leaves it out")
		} else if open.Why.Code != reason.Offline {
			r.Warn(open.Machine + " may go on taking any job, since it is " + words.State(open.Why))
		}
	}
	if len(p.Forgetful) > 0 {
		r.Warn("a restart would open " + words.Some(p.Forgetful) + " until the daemon's next cycle: install the output of " +
			"`config condor --role execute` there, and let the user condor read the collector")
	}
	if p.Rolls() && p.Ends.After(p.Until) {
		r.Warn("the roll expires before its last node should be empty; give a later --until")
	}
}

// Troubles sums up what a person should see to.
func (r *Drain) Troubles() (troubles []string) {
	for _, why := range r.Behind {
		troubles = append(troubles, "Drain "+r.ID+" is behind: "+why)
	}
	var owners []string
	for _, j := range r.AtRisk {
		owners = append(owners, j.Owner)
	}
	if len(owners) > 0 {
		troubles = append(troubles, fmt.Sprintf("%s of %s may still be running at the deadline of drain %s",
			words.Count(len(r.AtRisk), "job"), words.Some(slices.Compact(owners)), r.ID))
	}
	for _, need := range r.Needs {
		troubles = append(troubles, fmt.Sprintf("%s is %d, and drain %s needs %d", need.Knob, need.Value, r.ID, need.Needed))
	}
	return troubles
}

// WarnOfStop says what it means for the drain that no action may be taken, if that applies.
func (r *Drain) WarnOfStop(why reason.Reason) {
	if why.Code == reason.Paused {
		r.Warn(words.Reason(why) + "; closed nodes stay closed, and nothing else happens")
	} else if why.Applies() {
		r.Warn("it has no effect now: " + words.Reason(why))
	}
}

// Warn adds a warning, once.
func (r *Drain) Warn(warning string) {
	if !slices.Contains(r.Warnings, warning) {
		r.Warnings = append(r.Warnings, warning)
	}
}

// Drains is the output of drain --list, --release and --cancel.
type Drains struct {
	Drains    []*Drain `json:"drains"`
	Cancelled []string `json:"cancelled,omitempty"`
	Released  []string `json:"released,omitempty"`
}

// EmptyNode is what drain --wait prints of each node.
type EmptyNode struct {
	Node  string    `json:"node"`
	Empty time.Time `json:"empty"`
}
