package page

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"condor-balancer/internal/act/gate"
	"condor-balancer/internal/classad"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/reason"
	"condor-balancer/internal/view/report"
	"condor-balancer/internal/view/status"
	"condor-balancer/internal/view/words"
)

// shownRows bounds each table. The map and the search still cover everything.
const shownRows = 200

type poolView struct {
	*report.Plan
	Usage   pool.Usage
	Live    bool
	Stopped string
	Counts  struct{ Violations, Moves, Unfixed int }
	Racks   []rack
	Owners  []string // those with a colour, the largest first
	Queue   []queueRow
	Recent  []report.Entry
	Budgets []budget
	Charts  []chart
}

type rack struct {
	Name  string
	Cells []cell
}

type cell struct {
	Class, Summary string
	Jobs           string // for the search
}

type queueRow struct {
	Owner, State, Jobs string
	Count              int
}

type budget struct {
	Name         string
	Spent, Limit float64
}

// Pool writes the page of a pool. A live one refreshes itself.
func Pool(w io.Writer, seen *status.Status, g *gate.Gate, live bool) error {
	v := &poolView{Plan: report.NewPlan(seen.Plan, g.Policy, seen.Decision.Refused), Usage: seen.State.Usage(), Live: live}
	v.Stopped = words.Reason(cmp.Or(seen.Standby, g.Stopped()))
	if seen.Err != nil {
		v.Stopped = "the last cycle failed: " + seen.Err.Error()
	}
	v.Counts.Violations = len(v.Violations)
	v.Counts.Moves = len(v.Moves)
	v.Counts.Unfixed = len(v.Unfixed)
	v.Violations = head(v.Violations)
	v.Moves = head(v.Moves)
	v.Unfixed = head(v.Unfixed)
	recent := g.History.Records[max(len(g.History.Records)-shownRows/4, 0):]
	v.Recent = report.NewHistory(recent, nil, g.Controls, reason.None).Moves
	slices.Reverse(v.Recent)
	spent := g.Spending()
	b := &g.Policy.Budget
	v.Budgets = []budget{
		{"Moves this hour", float64(spent.Hour), float64(b.PerHour)},
		{"Moves in flight", float64(spent.InFlight), float64(b.InFlight)},
		{"Core-hours lost in 24 hours", float64(int(10*spent.LostCoreHours)) / 10, b.LostCoreHours},
	}
	v.drawMap(seen, g.Policy)
	v.listQueue(seen.State)
	for i := 0; len(seen.Timeline) > 1 && i < len(measures); i++ {
		v.Charts = append(v.Charts, newChart(measures[i].title, []line{measures[i].line("", seen.Timeline)}))
	}
	return templates.ExecuteTemplate(w, "pool", v)
}

func head[T any](rows []T) []T { return rows[:min(len(rows), shownRows)] }

// colours is how many owners the map tells apart.
const colours = 7

func largestFirst(cores map[string]pool.Cores) []string {
	return slices.SortedFunc(
		maps.Keys(cores),
		func(a, b string) int { return cmp.Or(cmp.Compare(cores[b], cores[a]), strings.Compare(a, b)) },
	)
}

func (v *poolView) drawMap(seen *status.Status, p *policy.Policy) {
	state := seen.State
	scope := classad.MustParse("Rack")
	if i := slices.IndexFunc(p.Rules, func(r policy.Rule) bool { return !r.PerHost() }); i >= 0 {
		scope = p.Rules[i].Scope
	}
	jobs := map[string][]*pool.Job{}
	cores := map[string]pool.Cores{}
	for _, j := range state.Jobs {
		if j.Root != nil {
			jobs[j.Root.Machine] = append(jobs[j.Root.Machine], j)
			cores[j.Owner] += j.Size(state.Now).Cpus
		}
	}
	v.Owners = largestFirst(cores)[:min(len(cores), colours)]
	broken := map[string]string{}
	for _, violation := range seen.Plan.Violations {
		for _, host := range violation.Hosts {
			broken[host] = violation.Rule
		}
	}
	reserved := map[string]string{}
	racks := map[string][]cell{}
	for _, r := range v.Reservations {
		reserved[r.Machine] = r.For
	}
	for _, node := range state.Nodes {
		c := v.cell(node, jobs[node.Name], state)
		if rule := broken[node.Name]; rule != "" {
			c.Class += " bad"
			c.Summary = c.Summary + ". Breaks rule " + rule
		}
		if whom := reserved[node.Name]; whom != "" {
			c.Class += " kept"
			c.Summary = c.Summary + ". Reserved for " + whom
		}
		name, _ := pool.Label(classad.Context{My: node.Slots[0].Ad, Now: state.Now}.Eval(scope))
		racks[name] = append(racks[name], c)
	}
	for _, name := range slices.SortedFunc(maps.Keys(racks), classad.CompareVersions) {
		v.Racks = append(v.Racks, rack{cmp.Or(name, "No rack"), racks[name]})
	}
}

func (v *poolView) cell(node *pool.Node, jobs []*pool.Job, state *pool.State) cell {
	var total, free pool.Cores
	for _, slot := range node.Slots {
		if !slot.Backfill && slot.IsRoot() {
			total += slot.Total().Cpus
			free += slot.Free().Cpus
		}
	}
	var numbers strings.Builder
	cores := map[string]pool.Cores{}
	for _, j := range jobs {
		cores[j.Owner] += j.Size(state.Now).Cpus
		numbers.WriteString(j.Number() + " ")
	}
	// 0 is empty and 4 full, with thirds between.
	fill := 1 + int(3*(total-free)/max(total, 1))
	if free == total {
		fill = 0
	}
	c := cell{
		Class:   fmt.Sprint("f", fill),
		Summary: fmt.Sprintf("%s: %g of %g cores free", node.Name, free, total),
		Jobs:    numbers.String(),
	}
	for i, owner := range largestFirst(cores) {
		c.Summary += fmt.Sprintf("; %s %g", owner, cores[owner])
		if i == 0 {
			c.Class += fmt.Sprint(" g", slices.Index(v.Owners, owner)+1)
		}
	}
	return c
}

func (v *poolView) listQueue(state *pool.State) {
	reasons := map[string]string{}
	for _, w := range v.Waiting {
		reasons[w.Job] = "waiting: " + w.Reason
	}
	type key struct{ owner, state string }
	numbers := map[key][]string{}
	for _, j := range state.Jobs {
		if j.Root == nil {
			k := key{j.Owner, cmp.Or(reasons[j.ID], j.Status.String())}
			numbers[k] = append(numbers[k], j.Number())
		}
	}
	for k, jobs := range numbers {
		v.Queue = append(v.Queue, queueRow{k.owner, k.state, strings.Join(jobs, " "), len(jobs)})
	}
	slices.SortFunc(v.Queue, func(a, b queueRow) int {
		return cmp.Or(b.Count-a.Count, strings.Compare(a.Owner+a.State, b.Owner+b.State))
	})
}
