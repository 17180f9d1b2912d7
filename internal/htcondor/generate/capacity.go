package generate

import (
	"fmt"
	"slices"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/steer"
)

func admits(p *policy.Policy) bool { return p.Admission.On && p.Mode == policy.Act }

func hasQuotas(p *policy.Policy) bool { return len(p.Quotas.Groups) > 0 && p.Mode == policy.Act }

// transformForCapacity adds to the transform, and returns the attributes that must be protected.
func (w *writer) transformForCapacity(p *policy.Policy) (protected []string) {
	if admits(p) {
		// A deadline on a coarse grid keeps jobs that are alike in one autocluster.
		timeout := int64(p.Admission.Timeout.Seconds())
		grid := max(timeout/4, 1)
		exempt := "member(JobUniverse, {7, 9, 12})"
		if jobs := p.Rollout.Jobs; jobs != nil {
			exempt = "(" + exempt + " || " + text(isNot(jobs)) + ")"
		}
		w.line(fmt.Sprintf("  EVALSET %s %s ? 0 : quantize(time() + %d, %d)", steer.WaitAttr, exempt, timeout-grid, grid))
		w.overwrite("BalancerClaimsAdmission", pool.SetInt(steer.AdmittedAttr, 0), pool.SetText(steer.ReasonAttr, ""))
		w.line("  SET Requirements ($(MY.Requirements)) && (" + steer.WaitJobClause + ")")
		protected = append(protected, steer.WaitAttr, steer.AdmittedAttr, steer.ReasonAttr)
	}
	if p.Clears() {
		w.line("  EVALSET " + steer.RunTimeAttr + " " + text(steer.NotedRunTime(p.RunTime)))
		protected = append(protected, steer.RunTimeAttr)
	}
	if hasQuotas(p) {
		// An expression could name one group at submission and another later.
		w.onlyIf(
			"BalancerHasGroup",
			`size(unparse(AccountingGroup) ?: "") > 0`,
			"EVALSET AccountingGroup isString(AccountingGroup) ? AccountingGroup : Owner",
		)
		protected = append(protected, "AccountingGroup")
	}
	return protected
}

// expectedEnds gives the rank what it needs to pack by end.
func (w *writer) expectedEnds(p *policy.Policy) {
	if !p.Rank.ByEnd || !p.Rank.Packs() {
		return
	}
	w.section("A partitionable slot lists when the declared times of its jobs are over.")
	w.extend("STARTD_JOB_ATTRS", steer.RunTimeAttr)
	// The partitionable slot's ad may be sent between the claim and the start.
	w.set(steer.EndAttr, "((MY.JobStart ?: MY.EnteredCurrentState) + MY."+steer.RunTimeAttr+") ?: 0")
	w.extend("STARTD_ATTRS", steer.EndAttr)
	w.extend("STARTD_PARTITIONABLE_SLOT_ATTRS", steer.EndAttr)
}

// groupMembership refuses a job for a group unless its owner is listed for the innermost group that it draws on.
// In a submit requirement, TARGET is the job.
func (w *writer) groupMembership(p *policy.Policy) {
	if !hasQuotas(p) {
		return
	}
	allowed := classad.All()
	for _, g := range p.Quotas.Groups {
		var users []*classad.Expr
		for _, user := range g.Users {
			users = append(users, fill(`TARGET.Owner =?= Name`, pool.SetText("Name", user)))
		}
		if slices.Contains(g.Users, policy.Anyone) {
			users = []*classad.Expr{classad.All()}
		}
		allowed = fill(`ifThenElse(regexp(Pattern, strcat(TARGET.AccountingGroup ?: "", "."), "i"), Listed, Other)`,
			pool.SetText("Pattern", g.Pattern()), bind("Listed", classad.Any(users...)), bind("Other", allowed))
	}
	w.change("Adds to the site's submit requirements: only a group's listed users may submit to it.")
	w.extend("SUBMIT_REQUIREMENT_NAMES", "BalancerGroups")
	w.set("SUBMIT_REQUIREMENT_BalancerGroups", text(allowed))
	w.set("SUBMIT_REQUIREMENT_BalancerGroups_REASON", `"You are not a member of that accounting group."`)
}
