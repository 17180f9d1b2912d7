package generate

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool/steer"
	"condor-balancer/internal/rank"
)

// Before this version a schedd fills leftovers and reuses claims without regard to limits that depend on the slot.
const oldSchedd = "version < 24.7.3"

func (w *writer) manager(in Input) {
	w.ranks(in.Ranks)
	w.groupQuotas(in.Policy, in.Site)
	w.fairSharePreemption(in.Policy)
	if limited := preventedBy(in.Policy, policy.PreventByLimits); len(limited) > 0 {
		w.concurrencyLimits(limited)
	}
	switch {
	case limitsEveryMatch(in.Policy):
		w.change("Replaces NEGOTIATOR_DEPTH_FIRST: the negotiator must count each match for a limit to hold, " +
			"so a node starts one job a cycle.")
		w.set("NEGOTIATOR_DEPTH_FIRST", "false")
	case policy.Spreads(in.Ranks.Pre.Expr) && !in.Ranks.Pre.Generated:
		w.change("The site's rank spreads jobs, so NEGOTIATOR_DEPTH_FIRST is left as it is.")
	case policy.Spreads(in.Ranks.Pre.Expr):
		w.change("Replaces NEGOTIATOR_DEPTH_FIRST: with it, the negotiator would fill the node that the rank puts first.")
		w.set("NEGOTIATOR_DEPTH_FIRST", "false")
	case in.Ranks.Pre.Generated || in.Ranks.Post.Generated:
		w.change("Replaces NEGOTIATOR_DEPTH_FIRST: without it, each node gets one job a cycle, whatever the rank.")
		w.set("NEGOTIATOR_DEPTH_FIRST", "true")
	}
}

func (w *writer) ranks(ranks rank.Ranks) {
	w.change(ranks.Notes...)
	var ours []string
	if ranks.Pre.Generated {
		w.set(rank.PreKnob, Escape(ranks.Pre.String()))
		ours = append(ours, rank.PreKnob)
	}
	if ranks.Post.Generated {
		w.set(rank.PostKnob, Escape(ranks.Post.String()))
		ours = append(ours, rank.PostKnob)
	}
	w.set(rank.OursKnob, cmp.Or(strings.Join(ours, " "), "none"))
	if !ranks.PerGPU.IsZero() {
		w.section("The cores and the memory that the rank keeps beside each free GPU.")
		w.set(rank.ShareKnob, rank.FormatShare(ranks.PerGPU))
	}
}

func (w *writer) concurrencyLimits(limited []*policy.Rule) {
	w.change(
		"Replaces NEGOTIATOR_MATCHLIST_CACHING: with the cache, a limit that depends on the slot aborts the negotiator.",
	)
	w.set("NEGOTIATOR_MATCHLIST_CACHING", "false")
	w.section("A job looks here before it lets its own limits depend on the slot.")
	w.extend("NEGOTIATOR_CLASSAD_USER_MAP_NAMES", cachingMap)
	w.set("CLASSAD_USER_MAPDATA_"+cachingMap, "* caching $(NEGOTIATOR_MATCHLIST_CACHING)")
	w.change(
		"Raises NEGOTIATOR_CYCLE_DELAY to at least 5 s: counts come from slot ads, " +
			"which reach the collector a few seconds after a match.",
	)
	w.set("NEGOTIATOR_CYCLE_DELAY", "max({$(NEGOTIATOR_CYCLE_DELAY), 5})")
	w.change(
		"Replaces USE_RESOURCE_REQUEST_COUNTS before 24.7.3, where a schedd takes only the first match for such a request.",
	)
	w.when(oldSchedd, func() { w.set("USE_RESOURCE_REQUEST_COUNTS", "false") })
	for _, rule := range limited {
		w.section("Rule " + rule.Name + ": one concurrency limit for each item and group.")
		for i, limit := range limitsOf(rule) {
			w.set("CONCURRENCY_LIMIT_DEFAULT_"+limitFamily(rule)+strconv.Itoa(i), limit.String())
		}
	}
}

func (w *writer) schedd(p *policy.Policy) {
	limited := preventedBy(p, policy.PreventByLimits)
	protected := []string{steer.MoveAttr, steer.TargetAttr, steer.UntilAttr, steer.ClaimRequestAttr}
	w.change("Adds to the site's transforms: each job submitted from now on can be steered to a host until a deadline.")
	w.extend("JOB_TRANSFORM_NAMES", "Balancer")
	w.line("JOB_TRANSFORM_Balancer @=end")
	w.overwrite("BalancerClaimsSteering", (steer.Steering{}).Attributes()...)
	w.line("  DELETE " + steer.ClaimRequestAttr)
	// A schedd expands macros in the text that it puts in, so a job that names itself there would hang it for good.
	// It also puts a string in without its quotes.
	w.onlyIf("BalancerHasMacro", `regexp("[$]", unparse(Requirements)) =?= true || isString(Requirements)`,
		"COPY Requirements "+steer.OwnRequirementsAttr, "SET Requirements MY."+steer.OwnRequirementsAttr)
	w.line("  SET Requirements ($(MY.Requirements)) && (" + steer.JobClause + ")")
	if len(limited) > 0 {
		// A job that is materialized late passes the transform twice.
		w.onlyIf("BalancerHasLimits", `regexp("^(?!.*`+allLimitsAttr+`).", unparse(ConcurrencyLimits), "i") =?= true`,
			"COPY ConcurrencyLimits "+ownLimitsAttr)
		w.line("  SET " + allLimitsAttr + " " + text(concurrencyLimits(limited, p.Rollout)))
		w.line("  SET ConcurrencyLimits " + limitsBySlot)
		protected = append(protected, "ConcurrencyLimits", ownLimitsAttr, allLimitsAttr)
	}
	protected = append(protected, w.transformForCapacity(p)...)
	w.line("@end")
	w.groupMembership(p)
	w.defaultRequests(p)
	// A job that could change its group while it runs could step out of a count.
	for _, rule := range p.Rules {
		for _, r := range rule.Partition.References() {
			if rule.Prevented() && !slices.Contains(protected, r.Spelling) &&
				!slices.Contains([]string{"owner", "user"}, r.Name.String()) {
				protected = append(protected, r.Spelling)
			}
		}
	}
	w.change("Adds to PROTECTED_JOB_ATTRS: only a queue superuser may edit these after submission.")
	w.extend("PROTECTED_JOB_ATTRS", protected...)
	if limitsEveryMatch(p) {
		w.change("Replaces CLAIM_PARTITIONABLE_LEFTOVERS before 24.7.3, where leftovers escape the limits.")
		w.when(oldSchedd, func() { w.set("CLAIM_PARTITIONABLE_LEFTOVERS", "false") })
	}
}

// overwrite sets some of our attributes in a job that came with any of them. In every job, they would fill the queue.
func (w *writer) overwrite(macro string, attributes ...classad.Attribute) {
	var written, steps []string
	for _, a := range attributes {
		written = append(written, "unparse("+a.Name+`) ?: ""`)
		steps = append(steps, "SET "+a.Name+" "+text(a.Expr))
	}
	w.onlyIf(macro, "size(strcat("+strings.Join(written, ", ")+")) > 0", steps...)
}

// onlyIf writes steps of the transform that depend on the job.
func (w *writer) onlyIf(macro, condition string, steps ...string) {
	w.line("  EVALMACRO " + macro + " " + condition)
	w.line("  if $(" + macro + ")")
	for _, step := range steps {
		w.line("    " + step)
	}
	w.line("  endif")
}
