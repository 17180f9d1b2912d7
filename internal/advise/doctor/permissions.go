package doctor

import (
	"context"
	"slices"
	"strings"

	"condor-balancer/internal/htcondor/config"
	"condor-balancer/internal/htcondor/tools"
	"condor-balancer/internal/policy"
)

// sampledNodes bounds how many startds are asked, since nodes usually share their security config.
const sampledNodes = 10

// permissions asks each kind of daemon whether it would take our commands. In observe mode a refusal is only a warning.
func (e *examination) permissions(ctx context.Context) {
	p := e.settings.Policy
	before := len(e.Findings)
	refuse := e.Fail
	if p.Mode != policy.Act {
		refuse = e.Warn
	}
	need := func(kind string, d tools.Daemon, level, purpose string) (identity string) {
		identity, err := e.client.Authorized(ctx, d.Address, level)
		if err != nil {
			refuse("permissions", kind+" "+d.Name+" does not grant "+level+", which is needed "+purpose,
				"Add the balancer's identity to "+strings.ToUpper(kind)+".ALLOW_"+level+" there.")
		}
		return identity
	}
	for _, collector := range e.daemons["collector"] {
		need("collector", collector, "DAEMON", "for the lease")
	}
	for _, schedd := range e.daemons["schedd"] {
		if identity := need("schedd", schedd, "WRITE", "to steer jobs"); identity == "" {
			continue
		} else if !e.superuser(ctx, schedd, identity) {
			refuse("permissions", identity+" is not a queue superuser of "+schedd.Name, "Add it to QUEUE_SUPER_USERS there.")
		} else if known, err := e.client.KnowsUser(ctx, schedd.Name, identity); err == nil && !known {
			e.Warn(
				"permissions",
				schedd.Name+" has no record of "+identity+", and refuses the edits of most superusers without one",
				"Run `condor_qusers -add "+identity+"` there. On 23.x, submit a held job as that user instead, and remove it.",
			)
		}
	}
	for _, startd := range e.sampledStartds() {
		need("startd", startd, "WRITE", "to hold a slot")
		if p.Vacate == policy.VacateSlot || p.Vacate == policy.VacateAuto && tools.FindsSlots(e.state.Ads.CollectorVersion) {
			need("startd", startd, "ADMINISTRATOR", "for condor_vacate, unless BALANCER_VACATE is job")
		}
	}
	if len(e.Findings) == before {
		e.Pass("permissions", "the collector, each schedd and a sample of the nodes take our commands")
	}
}

func (e *examination) sampledStartds() (startds []tools.Daemon) {
	step := 1 + len(e.state.Roots)/sampledNodes
	for i := 0; i < len(e.state.Roots); i += step {
		if root := e.state.Roots[i]; !root.Offline {
			startds = append(startds, tools.Daemon{Name: root.Startd.Name, Address: root.Startd.Address})
		}
	}
	return slices.Compact(startds)
}

// guardsAreOurs looks for nodes where any user can set a guard, since WRITE is all that it takes.
func (e *examination) guardsAreOurs(ctx context.Context) {
	isAnyone := func(entry string) bool { return entry == "*" || entry == "*/*" || strings.HasPrefix(entry, "*@") }
	var open []string
	for _, startd := range e.sampledStartds() {
		allowed, _ := e.client.Setting(ctx, startd.Address, "ALLOW_WRITE") // a startd that is down is reported above
		if slices.ContainsFunc(config.List(allowed), isAnyone) {
			open = append(open, startd.Name)
		}
	}
	if len(open) > 0 {
		e.Warn("guards", "ALLOW_WRITE lets any user overwrite our guards on "+some(open),
			"Set STARTD.ALLOW_WRITE there to the pool's daemons and the balancer.")
	}
}

func (e *examination) superuser(ctx context.Context, schedd tools.Daemon, identity string) bool {
	users, err := e.client.Setting(ctx, schedd.Address, "QUEUE_SUPER_USERS")
	name, _, _ := strings.Cut(identity, "@")
	return err == nil &&
		slices.ContainsFunc(config.List(users), func(user string) bool { return user == identity || user == name })
}
