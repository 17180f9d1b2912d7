// Package doctor checks that a pool is set up for its policy, and says how to fix what is not. It changes nothing.
package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"condor-balancer/internal/act/gate"
	"condor-balancer/internal/classad"
	"condor-balancer/internal/htcondor/command"
	"condor-balancer/internal/htcondor/tools"
	"condor-balancer/internal/plan"
	"condor-balancer/internal/plan/explain"
	"condor-balancer/internal/plan/index"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/policy/load"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/reason"
	"condor-balancer/internal/view/words"
)

// Level is how bad a finding is.
type Level string

// The levels.
const (
	OK      Level = "ok"
	Warning Level = "warning"
	Failure Level = "failure"
)

// Finding is the result of one check.
type Finding struct {
	Check   string   `json:"check"`
	Level   Level    `json:"level"`
	Message string   `json:"message"`
	Fix     string   `json:"fix,omitempty"`
	Jobs    []string `json:"jobs,omitempty"` // all of them, where the message names a few
}

// Findings is a report in the making.
type Findings []Finding

// Pass notes that a check found nothing wrong.
func (f *Findings) Pass(check, message string) { *f = append(*f, Finding{check, OK, message, "", nil}) }

// Warn notes something that limits what the balancer can do.
func (f *Findings) Warn(check, message, fix string) {
	*f = append(*f, Finding{check, Warning, message, fix, nil})
}

// Fail notes something that keeps the balancer from doing what its policy says.
func (f *Findings) Fail(check, message, fix string) {
	*f = append(*f, Finding{check, Failure, message, fix, nil})
}

// Failed reports whether any check has.
func (f *Findings) Failed() bool {
	return slices.ContainsFunc(*f, func(finding Finding) bool { return finding.Level == Failure })
}

type examination struct {
	Findings
	client   *tools.Client
	settings *load.Settings
	state    *pool.State
	daemons  map[string][]tools.Daemon // by kind
}

// Pool examines the live pool. g holds the journal.
func Pool(ctx context.Context, client *tools.Client, settings *load.Settings, g *gate.Gate) Findings {
	e := &examination{client: client, settings: settings, daemons: map[string][]tools.Daemon{}}
	if !e.tools(ctx) || !e.read(ctx) {
		return e.Findings
	}
	e.versions()
	e.negotiatorIsSteady()
	e.rollout()
	e.permissions(ctx)
	e.generatedConfig(ctx)
	e.negotiatorFile()
	e.guardsAreOurs(ctx)
	e.rules()
	e.jobs(g)
	e.Findings = append(e.Findings, Memory(e.state)...)
	for _, alarm := range g.Controls.Alarms {
		e.Fail("alarm", words.Reason(alarm), "Find the cause, then run `condor-balancer resume`.")
	}
	switch why := g.Stopped(); {
	case e.observing():
		e.Pass("gate", "observing: nothing is changed until BALANCER_MODE is act")
	case why.Code == reason.Alarmed: // said above
	case why.Applies():
		e.Warn("gate", "no job is moved now: "+words.Reason(why), "")
	default:
		e.Pass("gate", "moves are allowed")
	}
	return once(e.Findings)
}

func (e *examination) tools(ctx context.Context) bool {
	missing := slices.DeleteFunc(slices.Clone(tools.Tools), func(tool string) bool {
		_, err := command.Find(tool)
		return err == nil
	})
	if len(missing) > 0 {
		e.Fail(
			"tools",
			"not on PATH: "+strings.Join(missing, ", "),
			"Install HTCondor's package on this host, and put its bin and sbin on PATH.",
		)
		return false
	}
	e.Pass("tools", "HTCondor "+e.client.Version(ctx))
	return true
}

func (e *examination) read(ctx context.Context) bool {
	ads, err := e.client.Read(
		ctx,
		pool.NewNeeds(append(plan.Needs(e.settings.Policy, e.settings.Ranks).Spellings(), MemoryAttributes...)),
		nil,
	)
	for _, kind := range []string{"collector", "negotiator", "schedd", "master"} {
		if err == nil {
			e.daemons[kind], err = e.client.Daemons(ctx, kind)
		}
	}
	if err == nil {
		e.state = pool.NewState(ads)
		e.settings, err = e.settings.In(e.state)
	}
	if err != nil {
		e.Fail("pool", err.Error(), "Check COLLECTOR_HOST, and that `condor_status` works for this user.")
		return false
	}
	e.daemons["schedd"] = slices.DeleteFunc(e.daemons["schedd"], func(schedd tools.Daemon) bool {
		return !e.settings.Policy.Governs(schedd.Name)
	})
	for _, name := range e.settings.Policy.Schedds {
		if !slices.ContainsFunc(e.daemons["schedd"], func(d tools.Daemon) bool { return policy.ByHost.Means(name, d.Name) }) {
			e.Warn("pool", "the collector knows no schedd "+name, "Spell BALANCER_SCHEDDS as `condor_status -schedd` does.")
		}
	}
	e.Pass(
		"pool",
		fmt.Sprintf("nodes: %d, schedds: %d, jobs: %d", len(e.state.Nodes), len(e.daemons["schedd"]), len(ads.Jobs)),
	)
	for _, s := range ads.Silent {
		e.Fail("pool", "schedd "+s.Schedd+" did not answer: "+s.Cause, "Start it, or grant this user READ on it.")
	}
	return true
}

// oldestTested is the oldest release that the tests run against.
const oldestTested = "23.9"

func (e *examination) versions() {
	collector := e.state.Ads.CollectorVersion
	switch vacate := e.settings.Policy.Vacate; {
	case tools.FindsSlots(collector):
		e.Pass("versions", "collector "+collector+" lets condor_vacate find a slot")
	case vacate == policy.VacateSlot:
		e.Fail(
			"versions",
			"collector "+collector+" cannot find a slot for condor_vacate",
			"Set BALANCER_VACATE = auto, or upgrade to 24.12.19, 25.0.9 or 25.8.2.",
		)
	default:
		e.Pass("versions", "with collector "+collector+", jobs are evicted by condor_vacate_job")
	}
	old := e.hosts(func(root *pool.Slot) bool { return classad.CompareVersions(pool.Version(root.Ad), oldestTested) < 0 })
	for _, schedd := range e.daemons["schedd"] {
		if classad.CompareVersions(schedd.Version, oldestTested) < 0 {
			old = append(old, schedd.Name)
		}
	}
	if len(old) > 0 {
		e.Warn(
			"versions",
			"older than "+oldestTested+", and so untested: "+words.Some(old),
			"Upgrade HTCondor there, or watch the first moves closely.",
		)
	}
}

// negotiatorIsSteady takes a negotiator that is younger than its master for one that has restarted alone.
func (e *examination) negotiatorIsSteady() {
	for _, n := range e.daemons["negotiator"] {
		isItsOlderMaster := func(master tools.Daemon) bool {
			return master.Name == n.Name && n.Started.Sub(master.Started) > 30*time.Second
		}
		if e.state.Now.Sub(n.Started) < time.Hour && slices.ContainsFunc(e.daemons["master"], isItsOlderMaster) {
			e.Warn("negotiator", n.Name+" restarted at "+words.Moment(n.Started), "If nobody did that, read its MasterLog.")
		}
	}
}

// hosts names the nodes that have a root slot for which test is true.
func (e *examination) hosts(test func(*pool.Slot) bool) (names []string) {
	for _, root := range e.state.Roots {
		if !root.Offline && test(root) {
			names = append(names, root.Machine)
		}
	}
	return slices.Compact(names)
}

// hostsActedOn is hosts among those of the rollout.
func (e *examination) hostsActedOn(test func(*pool.Slot) bool) []string {
	return e.hosts(func(root *pool.Slot) bool { return e.actsOn(root) && test(root) })
}

func (e *examination) actsOn(root *pool.Slot) bool {
	return e.settings.Policy.Rollout.HasNode(root.Ad, e.state.Now)
}

func (e *examination) observing() bool { return e.settings.Policy.Mode != policy.Act }

// rollout says how much of the pool a staged rollout covers.
func (e *examination) rollout() {
	r := &e.settings.Policy.Rollout
	if r.Nodes != nil {
		nodes := e.hostsActedOn(func(*pool.Slot) bool { return true })
		if len(nodes) == 0 {
			e.Warn("rollout", "BALANCER_ACT_ON_NODES is true for no node", "Try it with `condor_status -constraint`.")
		} else {
			e.Pass("rollout", fmt.Sprintf("%d of %d nodes are acted on: %s", len(nodes), len(e.state.Nodes), words.Some(nodes)))
		}
	}
	if r.Jobs != nil {
		jobs := slices.DeleteFunc(slices.Clone(e.state.Jobs), func(j *pool.Job) bool { return !r.HasJob(j.Ad, e.state.Now) })
		e.Pass("rollout", fmt.Sprintf("%d of %d jobs are acted on", len(jobs), len(e.state.Jobs)))
	}
}

// once drops a problem that has been said already, with the same fix.
func once(findings Findings) Findings {
	type problem struct{ message, fix string }
	said := map[problem]bool{}
	return slices.DeleteFunc(findings, func(f Finding) bool {
		this := problem{f.Message, f.Fix}
		again := said[this] && f.Level != OK
		said[this] = true
		return again
	})
}

func (e *examination) jobs(g *gate.Gate) {
	ix, _ := pool.Bounded(e.state, func() (*index.Index, error) { // which cannot fail
		return index.New(
			index.Input{Policy: e.settings.Policy, State: e.state, History: g.History, Controls: g.Controls},
		), nil
	})
	for _, gap := range ix.Gaps() {
		switch {
		case gap.Code == reason.ScheddSilent, gap.Code == reason.NameUnknown && gap.Name == "BALANCER_SCHEDDS":
			// said when the pool was read
		case gap.Code == reason.NameUnknown, gap.Code == reason.NameAmbiguous:
			e.Warn("names", words.Reason(gap), "Correct the name, unless its node is down or its owner has no jobs.")
		default:
			e.Warn("pool", words.Reason(gap), "If this lasts, look at that daemon's log.")
		}
	}
	for _, clash := range ix.Clashes() {
		if clash.Code == reason.NegotiatorCanAbort {
			e.Fail("site policy", words.Reason(clash), "")
		} else {
			e.Warn("site policy", words.Reason(clash), "")
		}
	}
	movable, stay := explain.Movable(ix)
	running := len(ix.Jobs)
	reasons := words.Tallies("job", stay)
	message := fmt.Sprintf("%d of %d running jobs (%d%%) can be moved", movable, running, 100*movable/max(running, 1))
	message = strings.Join(append([]string{message}, reasons...), "; ")
	if movable == 0 && running > 0 && !e.observing() {
		e.Warn(
			"jobs",
			message,
			"Owners opt in with `+AllowPreemption = true`. Only jobs submitted after the schedd's config was installed "+
				"can be steered.",
		)
	} else {
		e.Pass("jobs", message)
	}
}
