// Package policy turns the BALANCER_* knobs of a config into checked, typed values.
package policy

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/forecast"
	"condor-balancer/internal/htcondor/config"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/site"
	"condor-balancer/internal/pool/steer"
)

// Mode says whether the pool may be changed.
type Mode string

// The modes.
const (
	Observe Mode = "observe"
	Act     Mode = "act"
)

// Vacate chooses the tool that evicts a job.
type Vacate string

// The choices.
const (
	VacateAuto Vacate = "auto"
	VacateSlot Vacate = "slot"
	VacateJob  Vacate = "job"
)

// Policy is all that the administrator has decided.
type Policy struct {
	Mode  Mode
	Rank  Rank
	Rules []Rule
	// Schedds are those whose jobs are governed. It is nil for all.
	Schedds []string
	// AcceptedChanges are the site's knobs that may change along with those that we set.
	AcceptedChanges []string
	// StandIn is the site's policy as the config has it, for daemons that were not asked.
	StandIn site.StandIn

	Movable         *classad.Expr
	WaiveRetirement bool
	RunTime         *classad.Expr
	// SubmittedRunTime is RunTime as it was at submission, where the schedd has noted that.
	SubmittedRunTime *classad.Expr
	// RunTimeFromSlot is that, as a slot would write it.
	RunTimeFromSlot *classad.Expr
	WaitTime        time.Duration
	StaleAfter      time.Duration

	Rollout    Rollout
	BlackHoles BlackHoles
	Admission  Admission
	Quotas     Quotas
	Node       Node
	Wide       Wide

	Solver  Solver
	Budget  Budget
	Service Service

	Vacate      Vacate
	MoveTimeout time.Duration
	FenceTime   time.Duration
	WatchTime   time.Duration

	Warnings []*config.Problem
}

// Rank is the order in which slots are filled.
type Rank struct {
	Name        string        // one of the built-in ranks, or empty for an expression
	Expr        *classad.Expr // if Name is empty
	ReplaceSite bool
	// ByEnd has a packing rank also spare large nodes, and put together jobs that should end together.
	ByEnd bool
	// PerGPU is the cores and the memory that RankGPU keeps beside each free GPU. What is 0 comes from the pool's jobs.
	PerGPU pool.Resources
}

// Packs reports whether the rank is one of ours that fill busy nodes first.
func (r *Rank) Packs() bool { return r.Name == RankPack || r.Name == RankGPU }

// The built-in ranks.
const (
	RankPack  = "pack"
	RankGPU   = "gpu"
	RankAtlas = "atlas"
	RankNone  = "none"
)

// Solver tunes the search for moves.
type Solver struct {
	GoalPrice    float64 // in core-hours
	Effort       float64
	MIP          string
	MIPTimeLimit time.Duration
}

// Budget bounds what the gate lets through.
type Budget struct {
	PerCycle, PerHour, PerHost, PerGroup, InFlight, PerJob int

	LostCoreHours       float64
	MinJobAge, CoolDown time.Duration
	Windows             Windows
	BreakerFailures     int
	BreakerTime         time.Duration
}

// Service is how the daemon runs.
type Service struct {
	Interval, ToolTimeout, LeaseTime time.Duration

	ScheddLoad       float64
	StateDir         string
	JournalMoves     int
	NegotiatorConfig string
	Listen           string
	LogFormat        string
	LogLevel         string
}

// Default returns the policy of an empty config.
func Default() *Policy {
	p := &Policy{}
	for _, section := range p.sections() {
		setDefaults(section.Knobs)
	}
	p.SetRunTime(p.RunTime)
	return p
}

var notedOrElse = classad.MustParse(steer.RunTimeAttr + " ?: Declared")

// SetRunTime sets RunTime, and what follows from it.
func (p *Policy) SetRunTime(e *classad.Expr) {
	p.RunTime = e
	declared := classad.Attribute{Name: "Declared", Expr: cmp.Or(p.RunTime, classad.Literal(classad.Value{}))}
	p.SubmittedRunTime = notedOrElse.Fill(declared)
	p.RunTimeFromSlot = p.SubmittedRunTime.FromOtherSide()
}

// Declarations says where forecasts find a job's declared run time.
func (p *Policy) Declarations() forecast.Declarations {
	return forecast.Declarations{Current: p.RunTime, Submitted: p.SubmittedRunTime}
}

// Read checks every BALANCER_* knob of c, and reports all that are wrong.
func Read(c *config.Config) (*Policy, error) {
	p := Default()
	r := &reader{config: c, known: map[string]bool{}}
	for _, section := range p.sections() {
		r.read(prefix, section.Knobs)
	}
	r.known[rulesKnob] = true
	for i := range p.Rules {
		r.readRule(&p.Rules[i], p.Mode)
	}
	r.readQuotas(&p.Quotas)
	p.SetRunTime(p.RunTime)
	_, namesWideJobs := c.Definition(prefix + "WIDE")
	p.Wide.BySize = !namesWideJobs
	p.Rank.ByEnd = p.Wide.On
	var err error
	p.StandIn, err = site.ReadStandIn(c)
	if err != nil {
		return p, err
	}
	p.Warnings = append(r.checkNames(p.Rules), p.Admission.settle(c)...)
	if p.Service.LeaseTime < 2*p.Service.Interval {
		r.fail(
			r.firstDefined(prefix+"LEASE_TIME", prefix+"INTERVAL"),
			"BALANCER_LEASE_TIME must be at least twice BALANCER_INTERVAL",
		)
	}
	return p, errors.Join(r.problems...)
}

// Rule returns the rule of that name, or nil.
func (p *Policy) Rule(name string) *Rule {
	for i := range p.Rules {
		if strings.EqualFold(p.Rules[i].Name, name) {
			return &p.Rules[i]
		}
	}
	return nil
}

// Expressions returns every expression that the policy evaluates in an ad.
func (p *Policy) Expressions() []*classad.Expr {
	all := []*classad.Expr{p.Movable, p.SubmittedRunTime, p.Rank.Expr, p.Admission.Unit, p.Quotas.Coordinator, p.Wide.Jobs}
	all = append(all, p.Rollout.Nodes, p.Rollout.Jobs)
	for _, rule := range p.Rules {
		all = append(all, rule.Scope, rule.Partition, rule.Dimension)
	}
	return slices.DeleteFunc(all, func(e *classad.Expr) bool { return e == nil })
}

func setDefaults(knobs []Knob) {
	for _, k := range knobs {
		if k.Default == "" {
			continue
		}
		if err := k.set(k.Default); err != nil {
			panic(fmt.Sprintf("the default of %s: %v", k.Name, err))
		}
	}
}
