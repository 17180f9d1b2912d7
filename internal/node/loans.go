package node

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"time"

	"condor-balancer/internal/cgroup"
	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/steer"
)

// loans is the memory that the startd must keep from new jobs.
type loans struct {
	// byStart has it by the borrowers' JobStart, by which a partitionable slot can tell that they still run.
	byStart map[int64]cgroup.Bytes
	// number is new with each change, so that the startd's answer shows which it goes by.
	number  int64
	changed time.Time
}

func (l loans) replacedBy(byStart map[int64]cgroup.Bytes, now time.Time) loans {
	if maps.Equal(byStart, l.byStart) {
		return l
	}
	return loans{byStart, max(now.UnixMilli(), l.number+1), now}
}

// ofJobsOn drops the loans whose jobs have ended.
func (l loans) ofJobsOn(slots []*pool.Slot, now time.Time) loans {
	running := map[int64]cgroup.Bytes{}
	for _, slot := range slots {
		if loan, isLent := l.byStart[slot.JobStart().Unix()]; isLent {
			running[slot.JobStart().Unix()] = loan
		}
	}
	return l.replacedBy(running, now)
}

func (l loans) total() (sum cgroup.Bytes) {
	for _, loan := range l.byStart {
		sum += loan
	}
	return sum
}

// Without the agent, a loan ends with its job. A slot lists a job's start a moment late, so that counts only later.
var loanTemplate = classad.MustParse(
	`ifThenElse(time() < Until || identicalMember(Start, MY.ChildJobStart ?: {}), Amount, 0)`)

func (l loans) attributes(now time.Time) []classad.Attribute {
	terms := []*classad.Expr{classad.Literal(classad.IntValue(0))}
	for _, start := range slices.Sorted(maps.Keys(l.byStart)) {
		terms = append(terms, loanTemplate.Fill(
			pool.SetInt("Until", now.Add(3*heartbeat).Unix()),
			pool.SetInt("Start", start),
			pool.SetInt("Amount", l.byStart[start]/cgroup.MiB),
		))
	}
	lent := classad.MustParse("sum(Loans)").Fill(classad.Attribute{Name: "Loans", Expr: classad.ListOf(terms...)})
	return []classad.Attribute{{Name: steer.LentAttr, Expr: lent}, pool.SetInt(steer.LoansAttr, l.number)}
}

var publishedLoan = regexp.MustCompile(`identicalMember\((\d+),[^)]*\), ?(\d+),`)

// publishedLoans returns those of an earlier run of the agent. They stand until this one has found their jobs.
func publishedLoans(folder string) loans {
	ad, _ := os.ReadFile(filepath.Join(folder, AdFile)) // without one there are none
	byStart := map[int64]cgroup.Bytes{}
	for _, loan := range publishedLoan.FindAllStringSubmatch(string(ad), -1) {
		start, _ := strconv.ParseInt(loan[1], 10, 64)
		amount, _ := strconv.ParseInt(loan[2], 10, 64)
		byStart[start] = cgroup.Bytes(amount) * cgroup.MiB
	}
	return loans{}.replacedBy(byStart, time.Now())
}
