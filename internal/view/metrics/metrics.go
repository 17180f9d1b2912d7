// Package metrics gives a balancer's status to Prometheus.
package metrics

import (
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"condor-balancer/internal/act/gate"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/plan/maintain"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool/census"
	"condor-balancer/internal/pool/reason"
	"condor-balancer/internal/view/status"
)

// Reading is a balancer at one moment.
type Reading struct {
	Status   *status.Status
	Gate     *gate.Gate
	Totals   action.Totals
	Failures status.Failures
	ConfigOK bool
}

// Collector takes a reading at each scrape. No label holds text from an ad, so users cannot add series.
type Collector func() Reading

type emitter chan<- prometheus.Metric

func (e emitter) emit(kind prometheus.ValueType, name, help string, value float64, label ...string) {
	half := len(label) / 2
	e <- prometheus.MustNewConstMetric(prometheus.NewDesc("condor_balancer_"+
		name, help, label[:half], nil), kind, value, label[half:]...)
}

func (e emitter) gauge(name, help string, value float64, label ...string) {
	e.emit(prometheus.GaugeValue, name, help, value, label...)
}

func (e emitter) counter(name, help string, value float64, label ...string) {
	e.emit(prometheus.CounterValue, name, help, value, label...)
}

func (e emitter) flag(name, help string, on bool) {
	value := 0.0
	if on {
		value = 1
	}
	e.gauge(name, help, value)
}

// Describe says nothing, since the rules, and so the series, change on a reload.
func (Collector) Describe(chan<- *prometheus.Desc) {}

// Collect emits every series.
func (read Collector) Collect(out chan<- prometheus.Metric) {
	e := emitter(out)
	m := read()
	seen := m.Status
	g := m.Gate
	e.counter("cycles_total", "Cycles run.", float64(seen.Cycles))
	e.counter("failed_cycles_total", "Cycles that ended in an error.", float64(seen.FailedCycles))
	e.gauge("cycle_duration_seconds", "How long the last cycle took.", seen.Duration.Seconds())
	e.gauge("last_success_timestamp_seconds", "When a cycle last succeeded.", float64(max(seen.Succeeded.Unix(), 0)))
	e.flag("config_ok", "1 unless the last reload was refused.", m.ConfigOK)
	acting := !g.Shut().Applies() && !seen.Standby.Applies() && seen.Plan != nil
	e.flag("acting", "1 if the mode is act, and the daemon is not paused and holds the lease.", acting)
	e.flag("paused", "1 while paused.", g.Controls.Paused)
	e.flag("breaker_open", "1 while failed moves or an alarm have stopped all moves.", g.BreakerOpen())
	for _, kind := range reason.Alarms {
		stands := 0.0
		if slices.ContainsFunc(g.Controls.Alarms, func(alarm reason.Reason) bool { return alarm.Code == kind }) {
			stands = 1
		}
		e.gauge("alarm", "1 from an alarm until an administrator resumes.", stands, "kind", string(kind))
	}
	e.counter("failed_guards_total", "Guards that a startd did not take.", float64(m.Failures.Guards))
	e.counter("failed_edits_total", "Edits of a job, or of a batch of jobs, that failed.", float64(m.Failures.Edits))
	e.moves(g, m.Totals)
	if seen.Plan != nil {
		e.plan(seen, g.Policy)
		e.drains(seen.Plan.Drains)
	}
	if seen.Account != nil {
		e.account(seen)
	}
}

func (e emitter) moves(g *gate.Gate, totals action.Totals) {
	for _, outcome := range action.Outcomes {
		count := float64(totals.Outcomes[outcome])
		e.counter("moves_total", "Moves that have ended, by outcome.", count, "outcome", string(outcome))
	}
	spent := g.Spending()
	e.counter("lost_core_seconds_total", "Work thrown away by moves.", totals.LostCoreSeconds)
	e.gauge("moves_in_flight", "Moves begun and not yet ended.", float64(spent.InFlight))
	e.gauge("fences", "Groups that are being kept out of an item.", float64(len(g.Controls.Fences)))
	const help = "The share of a budget that is spent."
	e.gauge(
		"budget_used_ratio",
		help,
		share(float64(spent.Hour), float64(g.Policy.Budget.PerHour)),
		"budget",
		"moves_per_hour",
	)
	e.gauge(
		"budget_used_ratio",
		help,
		share(spent.LostCoreHours, g.Policy.Budget.LostCoreHours),
		"budget",
		"lost_core_hours_per_day",
	)
}

func share(spent, budget float64) float64 {
	if budget == 0 {
		return 1
	}
	return spent / budget
}

func (e emitter) plan(seen *status.Status, p *policy.Policy) {
	violations := map[string]int{}
	unfixed := map[string]int{}
	for _, v := range seen.Plan.Violations {
		violations[v.Rule]++
	}
	for _, u := range seen.Plan.Unfixed {
		unfixed[u.Rule]++
	}
	for _, u := range seen.Plan.Unlisted {
		violations[u.Rule] += u.Violations
		unfixed[u.Rule] += u.Unfixed
	}
	for _, rule := range p.Rules {
		e.gauge("violations", "Pairs that break a rule.", float64(violations[rule.Name]), "rule", rule.Name)
		e.gauge("unfixed_violations", "Pairs that the plan cannot repair.", float64(unfixed[rule.Name]), "rule", rule.Name)
	}
	usage := census.Of(seen.State)
	e.gauge("planned_moves", "Moves in the last plan.", float64(len(seen.Plan.Moves)))
	e.gauge("refused_moves", "Moves of the last plan that the gate kept waiting.", float64(len(seen.Decision.Refused)))
	e.gauge(
		"reservations",
		"Nodes of which a part is kept for a group or a wide job.",
		float64(len(seen.Plan.Reserved.Reservations)),
	)
	e.gauge(
		"kept_wide_nodes",
		"Nodes on which the room of wide jobs is kept for the next.",
		float64(len(seen.Plan.Reserved.Kept)),
	)
	if a := seen.Plan.Admission; a != nil {
		e.gauge("admitted_jobs", "Idle jobs in matchmaking.", float64(a.Admitted()))
		e.gauge("waiting_jobs", "Idle jobs that wait for admission.", float64(len(a.Waiting)))
	}
	for _, q := range seen.Plan.Quotas {
		e.gauge(
			"quota_minimum_cores",
			"A group's minimum, as far as the pool can meet it.",
			float64(q.Effective.Cpus),
			"group",
			q.Group,
		)
		e.gauge("quota_used_cores", "The cores of a group's running jobs.", float64(q.Used.Cpus), "group", q.Group)
		e.gauge("quota_demand_cores", "The cores that a group's idle jobs ask for.", float64(q.Demand.Cpus), "group", q.Group)
	}
	e.gauge("silent_schedds", "Schedds that did not answer.", float64(len(seen.State.Ads.Silent)))
	e.gauge("set_aside_ads", "Ads that could not be read.", float64(len(seen.State.Ads.SetAside)))
	e.gauge("set_aside_owners", "Owners whose job ads take too much work to evaluate.", float64(len(seen.State.Costly())))
	e.gauge("nodes", "Hosts with slots.", float64(usage.Nodes))
	e.gauge("empty_nodes", "Hosts that could run jobs and run none.", float64(usage.EmptyNodes))
	e.gauge("cores", "Cores in the pool.", float64(usage.TotalCpus))
	e.gauge("free_cores", "Cores that no job has.", float64(usage.FreeCpus))
}

func (e emitter) drains(drains []maintain.Progress) {
	var behind, atRisk float64
	nodes := map[action.NodeState]float64{}
	for i := range drains {
		d := &drains[i]
		behind += float64(min(len(d.Behind), 1))
		atRisk += float64(len(d.AtRisk))
		for _, node := range d.Nodes {
			nodes[d.Turns[node].State()]++
		}
	}
	e.gauge("drains_behind", "Drains that have fallen behind what was ordered.", behind)
	e.gauge("drain_jobs_at_risk", "Jobs that may still be running at a drain's deadline.", atRisk)
	for _, state := range action.NodeStates {
		e.gauge("drain_nodes", "The nodes of the drains in force, by state.", nodes[state], "state", string(state))
	}
}
