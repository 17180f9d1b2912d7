package page

import (
	"slices"

	"condor-balancer/internal/advise"
	"condor-balancer/internal/advise/usage"
	"condor-balancer/internal/plan/explain"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/view/advice"
	"condor-balancer/internal/view/report"
)

// Question returns what the command why is asked about a subject.
func Question(kind Kind, name string) explain.Question {
	switch kind {
	case Host:
		return explain.Question{Node: name}
	case Owner:
		return explain.Question{Owner: name}
	case Group:
		return explain.Question{Group: name}
	case Job, Rack, History:
	}
	return explain.Question{Job: name}
}

// Worth is the data of the view of what was gained.
type Worth struct {
	Title      string            `json:"title"`
	Conclusion string            `json:"conclusion"`
	Headlines  []advice.Headline `json:"headlines"`
	Tables     []advice.Table    `json:"tables"`
	Guesses    []string          `json:"guesses"`
	Notes      []string          `json:"notes"`
}

// NewWorth gives the answer of the command report.
func NewWorth(c usage.Comparison) *Worth {
	r := advice.NewGains(c)
	return &Worth{r.Title(), r.Conclusion(), r.Headlines, r.Tables(), r.Guesses(), r.Notes}
}

// saved is what a page in a file cannot ask a daemon for.
type saved struct {
	Next    *Next          `json:"next"`
	Advice  *advice.Advice `json:"advice"`
	Rows    *Rows          `json:"rows"`
	Answers []savedAnswer  `json:"answers"`
	// LacksStarts is true if the answers do not say when a job should start.
	LacksStarts bool `json:"lacksStarts"`
}

type savedAnswer struct {
	Kind   Kind           `json:"kind"`
	Name   string         `json:"name"`
	Answer *report.Answer `json:"answer"`
}

// answerWork bounds the answers of each kind, times the jobs and nodes that each has to look at.
const answerWork = 500_000

// mostJobsWithStarts is the longest queue that a saved page plays forward.
const mostJobsWithStarts = 2000

func newSaved(s Source) *saved {
	all := &saved{
		Next: NewNext(s), Advice: advice.New(advise.Examine(s.Index)),
		Rows: s.rows(s.filter(History, "")), Answers: []savedAnswer{},
	}
	var hosts, owners, groups, jobs []string
	for _, g := range s.Account.Groups {
		groups = append(groups, g.Name)
	}
	for i := range s.Plan.Moves {
		jobs = append(jobs, s.Plan.Moves[i].Job.ID)
	}
	for _, status := range []pool.Status{pool.Idle, pool.Held, pool.Running} {
		for _, j := range s.State.Jobs {
			if j.Status == status {
				jobs = append(jobs, j.ID)
			}
		}
	}
	for _, node := range s.State.Nodes {
		hosts = append(hosts, node.Name)
	}
	for _, o := range s.owners() {
		owners = append(owners, o.Name)
	}
	asker := explain.NewAsker(s.Index, s.Plan, s.Gate.History)
	all.LacksStarts = len(s.State.Jobs) > mostJobsWithStarts
	asker.SkipsStarts = all.LacksStarts
	most := answerWork / (len(s.State.Jobs) + len(s.State.Nodes) + 1)
	save := func(kind Kind, names []string) {
		for _, name := range slices.Compact(slices.Sorted(slices.Values(names[:min(len(names), most)]))) {
			if answer, err := asker.Ask(Question(kind, name)); err == nil {
				all.Answers = append(all.Answers, savedAnswer{kind, name, report.NewAnswer(answer, s.Decision.Refused)})
			}
		}
	}
	save(Host, hosts)
	save(Owner, owners)
	save(Group, groups)
	save(Job, jobs)
	return all
}
