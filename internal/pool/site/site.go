package site

import (
	"errors"
	"maps"
	"slices"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/htcondor/config"
)

// NegotiatorName stands for the negotiator in a list of daemons, beside the names of schedds.
const NegotiatorName = "the negotiator"

// Recording is what the running daemons said of their config. What was not recorded is nil.
type Recording struct {
	Negotiator *Knobs
	Schedds    map[string]*Knobs // by name
	Startd     *Knobs            // of one startd, which stands for all
	// Unread are the daemons that were asked in vain.
	Unread []Unread

	NegotiatorStarted time.Time // zero in a snapshot
}

// Unread is a daemon whose policy is unknown.
type Unread struct {
	Daemon string `json:"daemon"` // NegotiatorName, or the name of a schedd
	Cause  string `json:"cause"`
}

// SetSchedd records a schedd's knobs.
func (r *Recording) SetSchedd(name string, knobs *Knobs) {
	if r.Schedds == nil {
		r.Schedds = map[string]*Knobs{}
	}
	r.Schedds[name] = knobs
}

// Equal reports whether two recordings lead to the same policy.
func (r *Recording) Equal(other *Recording) bool {
	return r.Negotiator.equal(other.Negotiator) && r.Startd.equal(other.Startd) &&
		maps.EqualFunc(r.Schedds, other.Schedds, (*Knobs).equal) && slices.Equal(r.Unread, other.Unread)
}

// StandIn is the knobs that are assumed for daemons of which nothing was recorded.
type StandIn struct{ Negotiator, Schedd, Startd *Knobs }

// ReadStandIn takes HTCondor's knobs from some configs. The first that sets a knob wins.
func ReadStandIn(configs ...*config.Config) (s StandIn, err error) {
	var problems [3]error
	s.Negotiator, problems[0] = Pick(OfNegotiator, configs...)
	s.Schedd, problems[1] = Pick(OfSchedd, configs...)
	s.Startd, problems[2] = Pick(OfStartd, configs...)
	return s, errors.Join(problems[:]...)
}

// Policy is a site's policy, ready to be asked. It is never changed.
type Policy struct {
	Negotiator *Negotiator
	Startd     *Startd
	// Unread also has the daemons whose policy we cannot parse.
	Unread []Unread

	recording *Recording
	schedds   map[string]*Schedd
	anySchedd *Schedd
	// anyUnread is true if the knobs that stand in for a schedd do not parse.
	anyUnread bool
}

// Policy gives the recorded knobs their meaning.
func (r *Recording) Policy(standIn StandIn) *Policy {
	p := &Policy{recording: r, Unread: slices.Clone(r.Unread), schedds: map[string]*Schedd{}}
	var err error
	p.Negotiator, err = newNegotiator(recordedOr(r.Negotiator, standIn.Negotiator))
	p.noteUnread(NegotiatorName, err)
	p.Startd = newStartd(recordedOr(r.Startd, standIn.Startd))
	p.anySchedd, err = NewSchedd(standIn.Schedd)
	p.anyUnread = err != nil
	if len(r.Schedds) == 0 {
		p.noteUnread(anyScheddName, err)
	}
	for _, name := range slices.Sorted(maps.Keys(r.Schedds)) {
		p.schedds[name], err = NewSchedd(r.Schedds[name])
		p.noteUnread(name, err)
	}
	return p
}

const anyScheddName = "the schedds"

func recordedOr(recorded, standIn *Knobs) *Knobs {
	if recorded != nil {
		return recorded
	}
	return standIn
}

func (p *Policy) noteUnread(daemon string, err error) {
	if err != nil {
		p.Unread = append(p.Unread, Unread{daemon, err.Error()})
	}
}

// WithNegotiator returns the policy under a negotiator with other knobs. One that does not parse is left unset.
func (p *Policy) WithNegotiator(k *Knobs) *Policy {
	other := *p
	other.Negotiator, _ = newNegotiator(k)
	return &other
}

// Schedd returns a schedd's policy, which may be assumed.
func (p *Policy) Schedd(name string) *Schedd {
	if recorded := p.schedds[name]; recorded != nil {
		return recorded
	}
	return p.anySchedd
}

// UnreadFor names a daemon whose unknown policy bears on a schedd's jobs, or returns "".
func (p *Policy) UnreadFor(schedd string) string {
	for _, u := range p.Unread {
		if u.Daemon == NegotiatorName || u.Daemon == schedd {
			return u.Daemon
		}
	}
	if p.anyUnread && p.schedds[schedd] == nil {
		return anyScheddName
	}
	return ""
}

// KnowsNegotiator is false if the negotiator's policy could not be read.
func (p *Policy) KnowsNegotiator() bool {
	return !slices.ContainsFunc(p.Unread, func(u Unread) bool { return u.Daemon == NegotiatorName })
}

// Assumed lists which of the negotiator and some schedds were never asked, so that other knobs stand in.
func (p *Policy) Assumed(schedds []string) (daemons []string) {
	if p.recording.Negotiator == nil {
		daemons = append(daemons, NegotiatorName)
	}
	for _, name := range schedds {
		if p.schedds[name] == nil {
			daemons = append(daemons, name)
		}
	}
	return slices.DeleteFunc(daemons, func(name string) bool {
		return slices.ContainsFunc(p.recording.Unread, func(u Unread) bool { return u.Daemon == name })
	})
}

// Expressions returns all that the policy evaluates in an ad.
func (p *Policy) Expressions() []*classad.Expr {
	all := []*classad.Expr{p.Negotiator.SlotConstraint, p.Negotiator.JobConstraint, p.Negotiator.PoolSizeConstraint}
	all = append(all, p.Negotiator.ranks...)
	all = append(all, p.Startd.Rounding[:]...)
	all = append(all, p.anySchedd.expressions()...)
	for _, name := range slices.Sorted(maps.Keys(p.schedds)) {
		all = append(all, p.schedds[name].expressions()...)
	}
	return slices.DeleteFunc(all, func(e *classad.Expr) bool { return e == nil })
}
