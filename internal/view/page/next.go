package page

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/view/report"
	"condor-balancer/internal/view/words"
)

// Next is the data of the view of what will happen.
type Next struct {
	Time            time.Time       `json:"time"`
	Moves           []report.Move   `json:"moves"`
	LostCoreSeconds float64         `json:"lostCoreSeconds"`
	Reservations    []reservation   `json:"reservations"`
	Drains          []*report.Drain `json:"drains"`
	// ClosedNodes are closed now, and ToClose only in the plan.
	ClosedNodes []report.ClosedNode `json:"closedNodes"`
	ToClose     []report.ClosedNode `json:"toClose"`
	Quotas      []report.Quota      `json:"quotas"`
	Backlog     *report.Backlog     `json:"backlog"`
	Queue       []queueRow          `json:"queue"`
	Notes       []string            `json:"notes"`
	Assumed     []string            `json:"assumed"`
}

// reservation has the timeline of its slot.
type reservation struct {
	report.Reservation
	Since time.Time `json:"since"`
	Runs  []run     `json:"runs"`
	// MayBackfill words Backfill.
	MayBackfill []string `json:"mayBackfill"`
}

type run struct {
	Job       string     `json:"job"`
	Owner     string     `json:"owner"`
	Cores     pool.Cores `json:"cores"`
	Started   time.Time  `json:"started"`
	Ends      time.Time  `json:"ends"` // likely
	Backfills bool       `json:"backfills"`
	Moves     bool       `json:"moves"`
}

type queueRow struct {
	Owner string `json:"owner"`
	State string `json:"state"`
	Jobs  int    `json:"jobs"`
}

// NewNext describes the plan.
func NewNext(s Source) *Next {
	r := report.NewPlan(s.Plan, s.Index.Policy, s.Decision.Refused)
	n := &Next{
		Time: r.Time, Moves: r.Moves, LostCoreSeconds: r.LostCoreSeconds, Reservations: []reservation{},
		Drains: []*report.Drain{}, ClosedNodes: []report.ClosedNode{}, ToClose: []report.ClosedNode{},
		Quotas: r.Quotas, Backlog: r.Backlog,
		Queue: s.queue(r.Waiting), Notes: r.Notes, Assumed: r.Assumed,
	}
	isClosed := map[string]bool{}
	for _, c := range s.Gate.Controls.Closures {
		isClosed[c.Machine] = true
	}
	for _, node := range r.ClosedNodes {
		if isClosed[node.Machine] {
			n.ClosedNodes = append(n.ClosedNodes, node)
		} else {
			n.ToClose = append(n.ToClose, node)
		}
	}
	moves := map[string]bool{}
	for i := range r.Moves {
		moves[r.Moves[i].Job] = true
	}
	for i := range r.Reservations {
		kept := &s.Plan.Reserved.Reservations[i]
		shown := reservation{r.Reservations[i], cmp.Or(kept.Since, r.Time).UTC(), s.runsOn(kept, moves), []string{}}
		for _, f := range kept.Backfill {
			shown.MayBackfill = append(shown.MayBackfill, words.Filler(f)+", until "+words.Moment(f.StartBy))
		}
		n.Reservations = append(n.Reservations, shown)
	}
	for i := range s.Plan.Drains {
		n.Drains = append(n.Drains, report.NewDrain(&s.Plan.Drains[i], s.Decision.Refused, time.UTC))
	}
	return n
}

// runsOn lists the jobs of a reserved slot, the first to end first.
func (s Source) runsOn(r *action.Reservation, moves map[string]bool) []run {
	runs := []run{}
	root := s.State.Slot(r.Slot.Name)
	if root == nil {
		return runs
	}
	now := s.State.Now
	for _, object := range s.Index.Residents[root.Index] {
		j := s.Index.Jobs[object]
		isMember := r.Purpose == action.ForQuota &&
			strings.HasPrefix(strings.ToLower(j.AccountingGroup(now))+".", strings.ToLower(r.For)+".")
		runs = append(runs, run{
			Job: j.ID, Owner: j.Owner, Cores: j.Size(now).Cpus, Started: cmp.Or(j.Started, now).UTC(),
			Ends:      now.Add(s.Index.Forecast.Remaining(j).Median()).Truncate(time.Second).UTC(),
			Backfills: !isMember && !r.Since.IsZero() && j.Started.After(r.Since), Moves: moves[j.ID],
		})
	}
	slices.SortStableFunc(runs, func(a, b run) int { return a.Ends.Compare(b.Ends) })
	return runs
}

func (s Source) queue(waiting []report.Waiting) []queueRow {
	reasons := map[string]string{}
	for _, w := range waiting {
		reasons[w.Job] = w.Reason
	}
	counts := map[queueRow]int{}
	for _, j := range s.State.Jobs {
		if j.Root != nil {
			continue
		}
		row := queueRow{Owner: j.Owner, State: j.Status.String()}
		if why := reasons[j.ID]; why != "" {
			row.State = "not admitted: " + why
		}
		counts[row]++
	}
	rows := []queueRow{}
	for row, count := range counts {
		row.Jobs = count
		rows = append(rows, row)
	}
	slices.SortFunc(rows, func(a, b queueRow) int {
		return cmp.Or(b.Jobs-a.Jobs, cmp.Compare(a.Owner, b.Owner), cmp.Compare(a.State, b.State))
	})
	return rows
}
