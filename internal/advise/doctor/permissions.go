package doctor

import (
	"context"
	"slices"
	"strings"

	"condor-balancer/internal/htcondor/config"
	"condor-balancer/internal/htcondor/tools"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/view/words"
)

// sampledNodes bounds how many startds are asked, since nodes usually share their security config.
const sampledNodes = 10

// permissions asks each kind of daemon whether it would take our commands. In observe mode a refusal is only a warning.
func (e *examination) permissions(ctx context.Context) {
	p := e.settings.Policy
	before := len(e.Findings)
	e.needRight(ctx, "collector", e.daemons["collector"], "DAEMON", "for the lease")
	identities := e.needRight(ctx, "schedd", e.daemons["schedd"], "WRITE", "to steer jobs")
	e.needSuperuser(ctx, identities)
	startds := e.sampledStartds()
	e.needRight(ctx, "startd", startds, "WRITE", "to keep a slot for a job")
	if p.Vacate == policy.VacateSlot || p.Vacate == policy.VacateAuto && tools.FindsSlots(e.state.Ads.CollectorVersion) {
		e.needRight(ctx, "startd", startds, "ADMINISTRATOR", "for condor_vacate, unless BALANCER_VACATE is job")
	}
	if len(e.Findings) == before {
		e.Pass("permissions", "the collector, each schedd and a sample of the nodes take our commands")
	}
}

func (e *examination) refused(message, fix string) {
	if e.observing() {
		e.Warn("permissions", message+"; observing does without", fix)
	} else {
		e.Fail("permissions", message, fix)
	}
}

// needRight reports together the daemons that refuse a level. It returns who we are to each, or "" where refused.
func (e *examination) needRight(
	ctx context.Context,
	kind string,
	daemons []tools.Daemon,
	level, purpose string,
) []string {
	identities := make([]string, len(daemons))
	var refusing []string
	for i, d := range daemons {
		var err error
		identities[i], err = e.client.Authorized(ctx, d.Address, level)
		if err != nil {
			refusing = append(refusing, d.Name)
		}
	}
	if len(refusing) > 0 {
		e.refused(kind+" "+words.Some(refusing)+" does not grant "+level+", which is needed "+purpose,
			"Run `condor-balancer setup --apply` there. It needs the key that signed our token, and our identity in "+
				"ALLOW_"+level+"_"+strings.ToUpper(kind)+".")
	}
	return identities
}

func (e *examination) needSuperuser(ctx context.Context, identities []string) {
	var ordinary, unknown []string
	var identity string
	for i, schedd := range e.daemons["schedd"] {
		if identities[i] == "" {
			continue
		}
		identity = identities[i]
		if !e.superuser(ctx, schedd, identity) {
			ordinary = append(ordinary, schedd.Name)
		} else if known, err := e.client.KnowsUser(ctx, schedd.Name, identity); err == nil && !known {
			unknown = append(unknown, schedd.Name)
		}
	}
	if len(ordinary) > 0 {
		e.refused(identity+" is not a queue superuser of "+words.Some(ordinary), "Add it to QUEUE_SUPER_USERS there.")
	}
	if len(unknown) > 0 {
		e.Warn(
			"permissions",
			words.Some(unknown)+" has no record of "+identity+", and refuses the edits of most superusers without one",
			"Run `condor-balancer setup --apply` there, or submit a held job as that user and remove it.",
		)
	}
}

func (e *examination) sampledStartds() (startds []tools.Daemon) {
	roots := slices.DeleteFunc(slices.Clone(e.state.Roots), func(root *pool.Slot) bool {
		return root.Offline || !e.actsOn(root)
	})
	for i := 0; i < len(roots); i += 1 + len(roots)/sampledNodes {
		startds = append(startds, tools.Daemon{Name: roots[i].Startd.Name, Address: roots[i].Startd.Address})
	}
	return slices.Compact(startds)
}

// guardsAreOurs looks for nodes where any user can set a guard, since WRITE is all that it takes.
func (e *examination) guardsAreOurs(ctx context.Context) {
	isAnyone := func(entry string) bool { return entry == "*" || entry == "*/*" || strings.HasPrefix(entry, "*@") }
	var open []string
	for _, startd := range e.sampledStartds() {
		allowed, _ := e.client.Setting(ctx, startd.Address, "ALLOW_WRITE_STARTD") // one that is down is reported above
		if allowed == "" {
			allowed, _ = e.client.Setting(ctx, startd.Address, "ALLOW_WRITE")
		}
		if slices.ContainsFunc(config.List(allowed), isAnyone) {
			open = append(open, startd.Name)
		}
	}
	if len(open) > 0 {
		e.Warn("guards", "ALLOW_WRITE lets any user overwrite our guards on "+words.Some(open),
			"Set STARTD.ALLOW_WRITE there to the pool's daemons and the balancer.")
	}
}

func (e *examination) superuser(ctx context.Context, schedd tools.Daemon, identity string) bool {
	users, err := e.client.Setting(ctx, schedd.Address, "QUEUE_SUPER_USERS")
	name, _, _ := strings.Cut(identity, "@")
	return err == nil &&
		slices.ContainsFunc(config.List(users), func(user string) bool { return user == identity || user == name })
}
