// Package words makes English of reasons. Nothing reads its sentences back, so they are free to change.
package words

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"condor-balancer/internal/groupcount"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/plan/repair"
	"condor-balancer/internal/pool/reason"
	"condor-balancer/internal/pool/steer"
)

// Reason words a reason as a clause that stands by itself. It is "" for reason.None.
func Reason(r reason.Reason) string {
	switch {
	case jobStates[r.Code] != "":
		return "the job is " + State(r)
	case slotStates[r.Code] != "":
		return "the slot is " + State(r)
	case r.Code == reason.StaleSlots:
		return are(int(r.Count), "slot ad") + " older than BALANCER_STALE_AFTER, and left alone"
	case r.Code == reason.JobsWithoutNode:
		return are(int(r.Count), "job") + " running on a node that has no slot ad"
	case r.Code == reason.JobsSlipped:
		return are(int(r.Count), "more job") + " at risk than when it was ordered"
	case r.Code == reason.Paused:
		r.Detail = cmp.Or(r.Detail, "by `condor-balancer pause`")
	}
	return fill(clauses[r.Code], r)
}

// Reasons words each of some reasons.
func Reasons(reasons []reason.Reason) []string {
	sentences := make([]string, len(reasons))
	for i, r := range reasons {
		sentences[i] = Reason(r)
	}
	return sentences
}

// State words a reason about a job or a slot as the end of "it is".
func State(r reason.Reason) string { return fill(cmp.Or(jobStates[r.Code], slotStates[r.Code]), r) }

func fill(phrase string, r reason.Reason) string {
	if !strings.Contains(phrase, "{") {
		return phrase
	}
	return strings.NewReplacer(
		"{name}", r.Name,
		"{detail}", r.Detail,
		"{count}", strconv.FormatFloat(r.Count, 'f', 0, 64),
		"{time}", Moment(time.Unix(r.UnixTime, 0)),
	).Replace(phrase)
}

// Tallies words counts of jobs or slots, as in "3 jobs are interactive".
func Tallies(noun string, tallies []reason.Tally) []string {
	ordered := slices.SortedFunc(slices.Values(tallies), func(a, b reason.Tally) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(State(a.Reason), State(b.Reason)))
	})
	sentences := make([]string, len(ordered))
	for i, t := range ordered {
		sentences[i] = are(t.Count, noun) + " " + State(t.Reason)
	}
	return sentences
}

// Unfixed says why a violation remains.
func Unfixed(u repair.Unfixed) string {
	sentences := Tallies("job", u.Jobs)
	switch {
	case len(u.Slots) > 0:
		sentences = append(sentences, clauses[u.Code]+": "+strings.Join(Tallies("slot", u.Slots), ", "))
	case u.Code != reason.JobsMustStay:
		sentences = append(sentences, clauses[u.Code])
	}
	return strings.Join(sentences, "; ")
}

// Bound words what a rule wants, as in "at most 3".
func Bound(bound groupcount.Bound, limit float64) string {
	return [...]string{"at most", "at least", "exactly", "a multiple of"}[bound] + " " + Number(limit)
}

// Use words a group's count, as in "alice runs 6 jobs on node3".
func Use(v action.Violation) string {
	amount := Number(v.Count) + " jobs"
	if v.Dimension != "" {
		amount = "jobs with " + Number(v.Count) + " " + v.Dimension
	} else if v.Count == 1 {
		amount = "1 job"
	}
	if v.Everyone {
		return v.Item + " runs " + amount + " in all"
	}
	return v.Group + " runs " + amount + " on " + v.Item
}

// Violation words a count and its limit.
func Violation(v action.Violation) string {
	return Use(v) + "; rule " + v.Rule + " wants " + Bound(v.Bound, v.Limit)
}

// Motive says why a job is moved or a node is reserved.
func Motive(m action.Motive) string {
	switch {
	case m.Sentence != "":
		return m.Sentence
	case m.Code == reason.GroupMinimum && m.NoneIdle:
		return fmt.Sprintf("group %s has no idle jobs now, and uses %g cores of its minimum of %s", m.For, m.Cores, m.Minimum)
	case m.Code == reason.GroupMinimum:
		return fmt.Sprintf("group %s has idle jobs, and uses %g cores of its minimum of %s", m.For, m.Cores, m.Minimum)
	case m.Code == reason.WideJob:
		needs := fmt.Sprintf("%g cores", m.Cores)
		if !m.Minimum.IsZero() {
			needs = m.Minimum.String()
		}
		return fmt.Sprintf("job %s of %s needs %s on one node, and none has room", m.Job, m.For, needs) + owed(m.Share)
	case m.Code == reason.Maintenance:
		return "its node must be empty by " + Moment(m.By) + ", and it should not end before then"
	case m.Code == reason.HardDeadline:
		return "its node had to be empty by " + Moment(m.By) + ", and the drain was ordered with --evict"
	case m.Code == reason.MakesWay:
		return "clears the way for another move: " + Violation(m.Violation)
	}
	return Violation(m.Violation)
}

func owed(s action.Share) string {
	if s.Group == "" {
		return ""
	}
	return fmt.Sprintf("; group %s uses %s and is due %s", s.Group, Number(s.Used), Number(math.Round(10*s.Due)/10))
}

// KeptRoom says for whom the room of a node's wide jobs is kept.
func KeptRoom(k *action.KeptRoom) string {
	return fmt.Sprintf("the room of %s passes to wide jobs, since %s is owed %g cores on one node and waits",
		Count(k.Jobs, "running job"), k.For, k.Size.Cpus)
}

// Filler words a kind of job that may backfill.
func Filler(f steer.Filler) string {
	declared := "no run time"
	if f.DeclaredSeconds > 0 {
		declared = Span(time.Duration(f.DeclaredSeconds) * time.Second)
	}
	return fmt.Sprintf("%s-core jobs of %s that declare %s", Number(f.Cores), f.Owner, declared)
}

// Closure says why a node is closed to new jobs, and for how long.
func Closure(c action.Closure) string {
	if c.Purpose == action.ForBlackHole {
		return "jobs fail fast there that succeed elsewhere; it is tried again at " + Moment(c.Until)
	}
	if c.Shut {
		return "it is under maintenance, until " + Moment(c.Until) + " at the latest"
	}
	return "it is being emptied for maintenance, and takes only jobs that should end by " + Moment(c.By)
}

// Drain sums up an order.
func Drain(d *action.Drain) string {
	parts := []string{Some(d.Nodes)}
	if d.Rolls() {
		parts = append(parts, fmt.Sprint(d.MaxDown, " at a time"))
	}
	if !d.By.IsZero() {
		parts = append(parts, "by "+Moment(d.By))
	}
	if d.Evict {
		parts = append(parts, "evicting what still runs then")
	}
	return strings.Join(parts, ", ")
}

// outcomes has those whose name does not say what happened.
var outcomes = map[action.Outcome]string{
	action.Landed:    "restarted on the new node",
	action.Evicted:   "sent back to the queue",
	action.Ended:     "the job left the queue meanwhile",
	action.Withdrawn: "called off, with no work lost",
	action.Aborted:   "called off after an error, with no work lost",
	action.Stayed:    "the job did not stop",
	action.Returned:  "restarted on its old node",
	action.Elsewhere: "restarted on some other node",
	action.Stuck:     "had not restarted in time",
	action.Unknown:   "unknown, since its schedd did not answer",
	action.Removed:   "the job was removed afterwards",
	action.Held:      "the job was held afterwards",
	action.JobFailed: "the job failed afterwards",
	"":               "under way",
}

// Outcome says how a move ended.
func Outcome(o action.Outcome) string { return cmp.Or(outcomes[o], string(o)) }

// EventKind says what kind of action an event was.
func EventKind(kind string) string {
	return cmp.Or(map[string]string{"released": "no longer reserved", "resized": "reservation resized"}[kind], kind)
}

// Unlisted sums up the violations that are too many to list.
func Unlisted(u repair.Unlisted) string {
	return fmt.Sprintf("Rule %s is broken almost everywhere: in %d more places a group has no job at all, "+
		"and %d of them stay so. They are not listed.", u.Rule, u.Violations, u.Unfixed)
}
