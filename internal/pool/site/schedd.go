package site

import (
	"errors"
	"math"
	"slices"

	"condor-balancer/internal/classad"
)

// Rule is an expression over a job, with the knob or the submit command that sets it.
type Rule struct {
	Name string
	Expr *classad.Expr
}

// Schedd is what a schedd does with its jobs.
type Schedd struct {
	Remove, Hold, Release []Rule
	// CoolDown gives the seconds for which an evicted job is not matched. It may be nil.
	CoolDown *classad.Expr
	// Flocks is true if it offers its idle jobs to other pools.
	Flocks bool
	// FillsLeftovers is true if it goes on filling a node that it was matched to, without asking the negotiator.
	FillsLeftovers bool
	// MaxRunning bounds its jobs on slots. The default depends on its host, so this is infinite unless it was recorded.
	MaxRunning float64
	// MaxOffered is how many of a submitter's jobs, the first in their order, it offers the negotiator in one turn.
	// MaxMatched is the most that can be matched then. Either may be math.MaxInt.
	MaxOffered, MaxMatched int
	// StartScheduler and StartLocal say whether it starts one more job of that universe itself. Either may be nil.
	StartScheduler, StartLocal *classad.Expr
	Knobs                      *Knobs
}

// NewSchedd reads a schedd's knobs. After an error, the result has those that could be read.
func NewSchedd(k *Knobs) (*Schedd, error) {
	var problems []error
	rules := func(knob string) (rules []Rule) {
		names := []string{knob}
		for _, tag := range k.List(knob + "_NAMES") {
			names = append(names, knob+"_"+tag)
		}
		for _, name := range names {
			e, err := k.Expr(name)
			problems = append(problems, err)
			if e != nil {
				rules = append(rules, Rule{name, e})
			}
		}
		return rules
	}
	s := &Schedd{
		Remove:         rules("SYSTEM_PERIODIC_REMOVE"),
		Hold:           rules("SYSTEM_PERIODIC_HOLD"),
		Release:        rules("SYSTEM_PERIODIC_RELEASE"),
		Flocks:         len(k.List("FLOCK_TO"))+len(k.List("FLOCK_NEGOTIATOR_HOSTS")) > 0,
		FillsLeftovers: k.Bool("CLAIM_PARTITIONABLE_LEFTOVERS", true),
		MaxRunning:     k.NumberOr("MAX_JOBS_RUNNING", math.Inf(1)),
		Knobs:          k,
	}
	s.MaxOffered, s.MaxMatched = offerLimits(k)
	// One that does not parse is left at its default, since no move depends on it.
	s.StartScheduler, _ = k.Expr("START_SCHEDULER_UNIVERSE")
	s.StartLocal, _ = k.Expr("START_LOCAL_UNIVERSE")
	var err error
	s.CoolDown, err = k.Expr("SYSTEM_ON_VACATE_COOL_DOWN")
	return s, errors.Join(append(problems, err)...)
}

// OfferKnob bounds a schedd's offers from 25.11 on, whether or not the jobs have anything to upload.
const OfferKnob = "MAX_CONCURRENT_UPLOADS_PER_USER"

const stockOffers = 20

// offerLimits takes a schedd whose limits were not recorded to be recent, but blames no job's wait on that.
func offerLimits(k *Knobs) (offered, matched int) {
	most, isSet := k.Number(OfferKnob)
	switch {
	case !k.Bool("SCHEDD_ENABLE_PER_USER_MATCH_LIMITS", true):
	case most >= 1:
		offered = int(min(most, math.MaxInt32))
		return offered, offered
	case !isSet && k.Get("MAX_JOBS_RUNNING").Value == "":
		return math.MaxInt, stockOffers
	}
	return math.MaxInt, math.MaxInt
}

func (s *Schedd) expressions() []*classad.Expr {
	all := []*classad.Expr{s.CoolDown, s.StartScheduler, s.StartLocal}
	for _, rule := range slices.Concat(s.Remove, s.Hold, s.Release) {
		all = append(all, rule.Expr)
	}
	return all
}

var memoryUse = []classad.Name{
	classad.NameOf("MemoryUsage"),
	classad.NameOf("ResidentSetSize"),
	classad.NameOf("ResidentSetSize_RAW"),
	classad.NameOf("ProportionalSetSizeKb"),
	classad.NameOf("ImageSize"),
	classad.NameOf("ImageSize_RAW"),
}

// MemoryRules names the knobs that remove or hold a job for the memory that it uses.
func (s *Schedd) MemoryRules() (knobs []string) {
	isMemoryUse := func(r classad.Reference) bool { return slices.Contains(memoryUse, r.Name) }
	for _, rule := range slices.Concat(s.Remove, s.Hold) {
		if slices.ContainsFunc(rule.Expr.References(), isMemoryUse) {
			knobs = append(knobs, rule.Name)
		}
	}
	return knobs
}
