package words

import (
	"cmp"
	"fmt"
	"strings"

	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/plan/explain"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/match"
)

// Blocker says what keeps a job from starting, and what change would start it sooner. The second may be empty.
func Blocker(b *explain.Blocker) (text, remedy string) {
	switch b.Code {
	case explain.Held:
		return "it is held: " + cmp.Or(b.Name, "see `condor_q -hold`"), "Mend the cause, and run `condor_release`."
	case explain.Admission:
		return "it waits for admission: " + cmp.Or(Reason(b.Why), "the balancer's next cycle decides"),
			"A higher `priority` admits it before its owner's other jobs; BALANCER_OVERCOMMIT_FACTOR admits more in all."
	case explain.NoMatch:
		return Blame(b.Blame)
	case explain.NotNegotiated:
		return "the negotiator leaves it out, by " + b.Name, "Only the administrator can change that setting."
	case explain.ConcurrencyLimit:
		return fmt.Sprintf(
				"it needs the concurrency limit %s, and running jobs use %s of %s",
				b.Name,
				Number(b.Used),
				Number(b.Most),
			),
			"It starts once some of those end, or if " + b.Name + "_LIMIT is raised."
	case explain.GroupQuota:
		return fmt.Sprintf(
				"its group %s uses %s of a quota of %s, and may take no surplus",
				b.Name,
				Number(b.Used),
				Number(b.Most),
			),
			"It starts once some of the group's jobs end, or with GROUP_ACCEPT_SURPLUS_" + b.Name + " = true."
	case explain.Rule:
		return ruleBlocker(b)
	case explain.Reserved:
		return reservedBlocker(b)
	case explain.NoRoom:
		return noRoom(b)
	case explain.Priority:
		return priorityBlocker(b)
	default:
		return "a node has room for it, so the negotiator should match it in its next cycle", ""
	}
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
		return "a rule of the balancer keeps it off " + Some(b.Nodes), remedy
	}
	return fmt.Sprintf(
		"rule %s keeps it off %s, where its group is at the limit of %s",
		b.Name,
		Some(b.Nodes),
		Number(b.Most),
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
	return "the only room for it is on " + Some(b.Nodes) + ", and is " + purpose, remedy
}

func noRoom(b *explain.Blocker) (text, remedy string) {
	if len(b.Nodes) == 0 {
		return "only a node that sleeps could run it", "It starts once condor_rooster has woken one."
	}
	text = "no node has room for it now; " + Count(len(b.Nodes), "node") + " could run it"
	asked, had := shortOf(b.Request, b.Roomiest)
	if b.Roomiest.Cpus == 0 || b.Roomiest.Memory == 0 || asked.IsZero() {
		return text, "It starts when enough jobs end. A smaller request would fit sooner."
	}
	return fmt.Sprintf("%s, and where it asks for %s the roomiest has %s free", text, asked, had),
		fmt.Sprintf("With %s lowered to %s, it would fit now.", requestNames(asked), had)
}

func priorityBlocker(b *explain.Blocker) (text, remedy string) {
	var parts []string
	if b.Ahead > 0 {
		parts = append(
			parts,
			fmt.Sprintf("%s of users with a better priority, first %s", Count(b.Ahead, "idle job"), b.First),
		)
		remedy = "A user's priority recovers as they use less; `condor_userprio` shows it, " +
			"and the administrator can set a factor. "
	}
	if b.Own > 0 {
		parts = append(parts, fmt.Sprintf("%d of its owner's own", b.Own))
		remedy += "`condor_prio` puts it before its owner's other jobs."
	}
	text = "other jobs come first for the same nodes: " + strings.Join(parts, ", and ")
	if b.Estimated && b.Ahead > 0 {
		text += " (going by the cores in use, since the priorities were not recorded)"
	}
	return text, strings.TrimSpace(remedy)
}
