// Package blockers words what keeps a job from starting, and what would start it sooner.
package blockers

import (
	"cmp"
	"fmt"
	"strings"

	"condor-balancer/internal/negotiator/match"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/plan/explain"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/reason"
	"condor-balancer/internal/view/words"
)

// Word says what keeps a job from starting, and what change would start it sooner. The second may be empty.
func Word(b *explain.Blocker) (text, remedy string) {
	switch b.Code {
	case explain.Held:
		return "it is held: " + cmp.Or(b.Name, "see `condor_q -hold`"), "Mend the cause, and run `condor_release`."
	case explain.CoolDown:
		return "it is " + words.State(b.Why), "That follows an eviction or a failed start, and ends by itself."
	case explain.Deferred:
		return "it is " + words.State(b.Why), "Its deferral_time, or its cron_* commands, ask for that."
	case explain.Admission:
		return "it waits for admission: " + cmp.Or(words.Reason(b.Why), "the balancer's next cycle decides"),
			"A higher `priority` admits it before its owner's other jobs; BALANCER_OVERCOMMIT_FACTOR admits more in all."
	case explain.NoMatch, explain.NodeState:
		return Blame(b.Blame)
	case explain.NodeRefuses:
		return "there is room on " + words.Some(b.Blame.Nodes) +
			", but it is refused there by this in START or Requirements: " +
			strings.Join(b.Blame.Clauses, " together with "), ""
	case explain.NotNegotiated:
		return "the negotiator leaves it out, by " + b.Name, "Only the administrator can change that setting."
	case explain.ScheddLimit, explain.ConcurrencyLimit, explain.Ceiling, explain.GroupQuota:
		text, remedy = limitBlocker(b)
		if b.Soon {
			text = "once the jobs before it have started, " + text
		}
		return text, remedy
	case explain.Rule:
		return ruleBlocker(b)
	case explain.Reserved:
		return reservedBlocker(b)
	case explain.NoRoom:
		return noRoom(b)
	case explain.Priority:
		return priorityBlocker(&b.Rivals)
	case explain.Unknown:
		return "a node has room for it, but the queue is too varied to work out who gets that", ""
	default:
		return nextCycle(b.Cycle), ""
	}
}

func nextCycle(cycle int) string {
	switch cycle {
	case 0:
		return "it needs no slot, and its schedd should start it at once"
	case 1:
		return "a node has room for it, so the negotiator should match it in its next cycle"
	}
	return fmt.Sprintf("a node has room for it, so the negotiator should match it within %d cycles", cycle)
}

func limitBlocker(b *explain.Blocker) (text, remedy string) {
	used, most := words.Share(b.Used), words.Share(b.Most)
	switch {
	case b.Code == explain.ConcurrencyLimit:
		return fmt.Sprintf("it needs the concurrency limit %s, and running jobs use %s of %s", b.Name, used, most),
			"It starts once some of those end, or if " + b.Name + "_LIMIT is raised."
	case b.Code == explain.Ceiling:
		return fmt.Sprintf("%s uses %s of a ceiling of %s", b.Name, used, most),
			"It starts once some of those jobs end, or if the ceiling is raised with `condor_userprio -setceiling`."
	case b.Why.Code == reason.ScheddFull:
		return fmt.Sprintf("its schedd runs %s such jobs, and starts no more under %s", used, b.Why.Detail),
			"It starts once some of those end, or if the administrator changes that setting."
	case b.Why.Code == reason.NotYetOffered:
		const offers = "its schedd offers the negotiator only %s jobs of a user (%s), and %s that do not start come first"
		return fmt.Sprintf(offers, most, b.Why.Detail, used),
			"`condor_prio` puts it before them. The administrator can set " + b.Why.Detail + " = 0."
	case b.Why.Code == reason.AtOwnerLimit:
		return fmt.Sprintf("%s runs %s such jobs, and %s allows %s", b.Name, used, b.Why.Detail, most),
			"It starts once some of those end, or if the administrator raises that limit."
	case b.Due != nil:
		return fmt.Sprintf("its group %s uses %s of a quota of %s; with its part of the surplus, it is due %s",
				b.Name, used, most, words.Share(*b.Due)),
			"It starts once some of the group's jobs end, or other groups ask for less. No user priority changes that."
	}
	return fmt.Sprintf("its group %s uses %s of a quota of %s, and may take no surplus", b.Name, used, most),
		"It starts once some of the group's jobs end, or with GROUP_ACCEPT_SURPLUS_" + b.Name + " = true."
}

// Blame says why no node could run a job, and what to change.
func Blame(b match.Blame) (text, remedy string) {
	clauses := strings.Join(b.Clauses, " together with ")
	switch b.Culprit {
	case match.TooLarge:
		asked, nearest := shortOf(b.Request, b.Nearest)
		return fmt.Sprintf("no node is large enough: it asks for %s (%s), and the nearest has %s",
			asked, requestNames(asked), nearest), "Ask for no more than a node has."
	case match.OwnClauses:
		return "no node that is large enough meets this in its Requirements: " + clauses,
			"Change or drop that clause, with `condor_qedit` or in the submit file."
	case match.NodeClause:
		return "every node that it would take refuses it, by this in START or Requirements: " + clauses,
			"Give the job what that clause tests for, or ask the administrator."
	case match.ClosedNodes:
		return "only " + words.Some(b.Nodes) + " could run it, and " + b.Nodes[0] + " is " + words.State(b.Closed),
			"It can start once such a node takes jobs again."
	case match.NodeReading:
		return "only " + words.Some(b.Nodes) + " could run it, and at present this does not hold there: " + clauses,
			"That depends on the node, and not on the job."
	default:
		return "no node is open to jobs: each is offline, draining, silent or kept by its owner", ""
	}
}

// shortOf returns both amounts of the resources that are lacking.
func shortOf(request, has pool.Resources) (asked, had pool.Resources) {
	wanted, there := request.List(), has.List()
	for i := range wanted {
		if wanted[i] <= there[i] {
			wanted[i], there[i] = 0, 0
		}
	}
	return pool.FromList(wanted), pool.FromList(there)
}

func requestNames(r pool.Resources) string {
	var names []string
	for i, amount := range r.List() {
		if amount > 0 {
			names = append(names, pool.RequestNames[i])
		}
	}
	return strings.Join(names, ", ")
}

func ruleBlocker(b *explain.Blocker) (text, remedy string) {
	remedy = "It starts once one of its group's jobs there ends, or if the rule's limit is raised."
	if b.Name == "" {
		return "a rule of the balancer keeps it off " + words.Some(b.Nodes), remedy
	}
	return fmt.Sprintf(
		"rule %s keeps it off %s, where its group is at the limit of %s",
		b.Name,
		words.Some(b.Nodes),
		words.Number(b.Most),
	), remedy
}

func reservedBlocker(b *explain.Blocker) (text, remedy string) {
	remedy = "A job that declares a short enough run time, such as `+MaxRuntime = 3600`, may use that room meanwhile."
	purpose := "reserved"
	switch action.Purpose(b.Name) {
	case action.ForWide:
		purpose = "reserved for a wide job"
	case action.ForQuota:
		purpose = "reserved for a group's minimum"
	case action.ForDrain:
		purpose = "being emptied for maintenance"
	case action.ForBlackHole:
		purpose = "closed, since jobs fail there"
		remedy = ""
	case action.ForRule:
	}
	return "the only room for it is on " + words.Some(b.Nodes) + ", and is " + purpose, remedy
}

func noRoom(b *explain.Blocker) (text, remedy string) {
	if len(b.Nodes) == 0 {
		return "only a node that sleeps could run it", "It starts once condor_rooster has woken one."
	}
	if b.Hosts > 1 {
		return fmt.Sprintf("it needs %d slots at once (MinHosts), and there is room for %d now; %s could run a part of it",
			b.Hosts, b.Places, words.Count(len(b.Nodes), "node")), "It starts when enough jobs end."
	}
	text = "no node has room for it now; " + words.Count(len(b.Nodes), "node") + " could run it"
	asked, had := shortOf(b.Request, b.Roomiest)
	if b.Roomiest.Cpus == 0 || b.Roomiest.Memory == 0 || asked.IsZero() {
		return text, "It starts when enough jobs end. A smaller request would fit sooner."
	}
	return fmt.Sprintf("%s, and where it asks for %s the roomiest has %s free", text, asked, had),
		fmt.Sprintf("With %s lowered to %s, it would fit now.", requestNames(asked), had)
}

var precedences = map[explain.Precedence]string{
	explain.BetterPriority: "users with a better priority",
	explain.BelowFairShare: "users who have less of their fair share",
	explain.EarlierGroup:   "groups that are served sooner",
}

func priorityBlocker(r *explain.Rivals) (text, remedy string) {
	var parts []string
	if r.Ahead > 0 {
		jobs := words.Count(r.Ahead, "idle job")
		parts = append(parts, fmt.Sprintf("%s of %s, first %s", jobs, precedences[r.Cause], r.First))
	}
	byPriority := r.Ahead > 0 && r.Cause != explain.EarlierGroup
	if byPriority {
		remedy = "A user's priority recovers as they use less; `condor_userprio` shows it, " +
			"and the administrator can set a factor. "
	}
	if r.Own > 0 {
		parts = append(parts, fmt.Sprintf("%d of its owner's own", r.Own))
		remedy += "`condor_prio` puts it before its owner's other jobs."
	}
	if len(parts) == 0 {
		return "a node has room for it, but the negotiator does not get as far as this job", ""
	}
	text = "other jobs come first for the same nodes: " + strings.Join(parts, ", and ")
	if r.Estimated && byPriority {
		text += " (going by the cores in use, since the priorities were not recorded)"
	}
	return text, strings.TrimSpace(remedy)
}

// OnSlots says how a job fares on some slots of one host.
func OnSlots(s *explain.OnSlots) string {
	if !s.Refusal.Applies() {
		return "it could start there now, if it were its turn"
	}
	if s.Blame == nil || s.Blame.Culprit == match.ClosedNodes {
		return "for now the slot is " + words.State(s.Refusal) + ", and has " + s.Free.String() + " free"
	}
	clauses := strings.Join(s.Blame.Clauses, " together with ")
	switch s.Blame.Culprit {
	case match.TooLarge:
		asked, has := shortOf(s.Blame.Request, s.Blame.Nearest)
		return fmt.Sprintf("it never fits: it asks for %s (%s), and the slot has %s", asked, requestNames(asked), has)
	case match.OwnClauses:
		return "its own Requirements rule the slot out: " + clauses
	case match.NodeReading:
		return "at present this does not hold there: " + clauses
	default:
		return "the slot refuses it, by this in START or Requirements: " + clauses
	}
}
