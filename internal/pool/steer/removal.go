package steer

import (
	"slices"
	"strings"

	"condor-balancer/internal/classad"
)

// Where the schedd's transform keeps what a job was submitted with, and the concurrency limits with ours added.
const (
	OwnRequirementsAttr = "BalancerOwnRequirements"
	OwnLimitsAttr       = "BalancerOwnLimits"
	AllLimitsAttr       = "BalancerAllLimits"
)

// expanded starts the name of the copy that a schedd makes at a match, of an attribute with $$() in it.
const expanded = "MATCH_EXP_"

// RestoredAttributes lists what Restoring reads.
var RestoredAttributes = append(
	[]string{"Requirements", "ConcurrencyLimits", expanded + "Requirements"},
	jobAttributes...)

// jobAttributes lists all that we ever add to a job.
var jobAttributes = []string{
	MoveAttr, TargetAttr, UntilAttr, WaitAttr, ReasonAttr, AdmittedAttr, RunTimeAttr,
	OwnRequirementsAttr, OwnLimitsAttr, AllLimitsAttr, expanded + OwnRequirementsAttr, expanded + OwnLimitsAttr,
}

func namesOurs(e *classad.Expr) bool {
	return slices.ContainsFunc(e.References(), func(r classad.Reference) bool {
		return slices.ContainsFunc(jobAttributes, func(ours string) bool { return strings.EqualFold(ours, r.Spelling) })
	})
}

// Restoring returns the edits that leave nothing of ours in the ad of a job, or of a job factory's cluster.
func Restoring(job *classad.Ad) (edits []classad.Attribute) {
	lookup := func(name string) *classad.Expr { return job.Lookup(classad.NameOf(name)) }
	for _, prefix := range []string{"", expanded} {
		var terms []*classad.Expr
		for _, name := range []string{OwnRequirementsAttr, "Requirements"} {
			if e := lookup(prefix + name); IsSet(e) {
				terms = append(terms, e.Conjuncts()...)
			}
		}
		if IsSet(lookup(prefix+OwnRequirementsAttr)) || slices.ContainsFunc(terms, namesOurs) {
			own := classad.All(slices.DeleteFunc(terms, namesOurs)...)
			edits = append(edits, classad.Attribute{Name: prefix + "Requirements", Expr: own})
		}
	}
	if e := lookup("ConcurrencyLimits"); e != nil && namesOurs(e) {
		own := lookup(OwnLimitsAttr)
		if own == nil {
			own = nothing
		}
		edits = append(edits, classad.Attribute{Name: "ConcurrencyLimits", Expr: own})
	}
	for _, name := range jobAttributes {
		if IsSet(lookup(name)) {
			edits = append(edits, classad.Attribute{Name: name, Expr: nothing})
		}
	}
	return edits
}

// MakingSteerable returns the edits that let a restored job be moved again. There are none if it can be.
func MakingSteerable(job *classad.Ad) []classad.Attribute {
	own := job.Lookup(requirements)
	if own == nil || Steerable(job) {
		return nil
	}
	return append(Steering{}.Attributes(), classad.Attribute{Name: "Requirements", Expr: classad.All(own, jobClause)})
}
