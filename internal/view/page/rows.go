package page

import (
	"slices"
	"strings"
	"time"

	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/reason"
	"condor-balancer/internal/view/report"
	"condor-balancer/internal/view/words"
)

// Kind is what a view is about.
type Kind string

// The kinds. History is about no job, and all moves.
const (
	Host    Kind = "host"
	Rack    Kind = "rack"
	Owner   Kind = "owner"
	Group   Kind = "group"
	Job     Kind = "job"
	History Kind = "history"
)

// Rows are the jobs and the moves of one subject, all of them.
type Rows struct {
	Jobs    []job         `json:"jobs"`
	Planned []report.Move `json:"planned"`
	Moves   []move        `json:"moves"` // the latest first
}

type job struct {
	Job     string     `json:"job"`
	Owner   string     `json:"owner"`
	State   string     `json:"state"`
	Host    string     `json:"host,omitempty"`
	Cores   pool.Cores `json:"cores"`
	Started time.Time  `json:"started,omitzero"`
}

type move struct {
	report.Entry
	Result string `json:"result"`
	Failed bool   `json:"failed"`
}

// concerns reports whether a job, which is on some hosts or goes between them, belongs to a subject.
type concerns func(job, owner, from, to string) bool

// filter must agree with `concerns` in data.js, which does the same for a saved page.
func (s Source) filter(kind Kind, name string) concerns {
	switch kind {
	case Owner:
		return func(_, owner, _, _ string) bool { return owner == name }
	case Job:
		return func(job, _, _, _ string) bool { return isNamed(job, name) }
	case History:
		return func(_, _, _, _ string) bool { return true }
	case Host, Rack, Group:
	}
	hosts := map[string]bool{}
	for _, node := range s.State.Nodes {
		hosts[node.Name] = kind == Host && node.Name == name || kind == Rack && s.rackOf(node) == name
	}
	if kind == Host {
		hosts[name] = name != "" // it may have left the pool
	}
	return func(_, _, from, to string) bool { return hosts[from] || hosts[to] }
}

// isNamed reports whether a GlobalJobId is meant by a name: itself, SCHEDD#CLUSTER.PROC, CLUSTER.PROC or CLUSTER.
func isNamed(id, name string) bool {
	if strings.Contains(name, "#") {
		return strings.HasPrefix(id+"#", name+"#")
	}
	return strings.Contains(id, "#"+name+"#") || strings.Contains(id, "#"+name+".")
}

// NewRows lists what concerns a subject.
func NewRows(s Source, kind Kind, name string) *Rows {
	if kind == History {
		return &Rows{Jobs: []job{}, Planned: []report.Move{}, Moves: s.moves(s.filter(kind, name))}
	}
	return s.rows(s.filter(kind, name))
}

func (s Source) rows(wanted concerns) *Rows {
	planned := report.NewPlan(s.Plan, s.Index.Policy, s.Decision.Refused).Moves
	planned = slices.DeleteFunc(planned, func(m report.Move) bool { return !wanted(m.Job, m.Owner, m.From, m.To) })
	rows := &Rows{Jobs: []job{}, Planned: planned, Moves: s.moves(wanted)}
	for _, j := range s.State.Jobs {
		row := job{Job: j.ID, Owner: j.Owner, State: j.Status.String()}
		if j.Root != nil {
			row.Host = j.Root.Machine
		}
		if !wanted(j.ID, j.Owner, row.Host, "") {
			continue
		}
		if j.Root == nil {
			row.Cores = j.Cores(s.State.Now)
		} else {
			row.Cores = j.Size(s.State.Now).Cpus
			row.Started = j.Started.UTC()
		}
		rows.Jobs = append(rows.Jobs, row)
	}
	return rows
}

func (s Source) moves(wanted concerns) []move {
	moves := []move{}
	for _, e := range slices.Backward(report.NewHistory(s.Gate.History.Records, nil, s.Gate.Controls, reason.None).Moves) {
		if wanted(e.Job, e.Owner, e.From, e.To) {
			moves = append(moves, move{e, words.Outcome(e.Outcome), e.Outcome.Failed()})
		}
	}
	return moves
}
