package doctor

import (
	"context"
	"slices"
	"strings"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/htcondor/config"
	"condor-balancer/internal/htcondor/generate"
	"condor-balancer/internal/htcondor/setup"
	"condor-balancer/internal/htcondor/sideeffect"
	"condor-balancer/internal/htcondor/tools"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/policy/load"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/steer"
	"condor-balancer/internal/rank"
	"condor-balancer/internal/view/words"
)

func (e *examination) generatedConfig(ctx context.Context) {
	behind := func(role generate.Role, kind string) (names []string) {
		for _, d := range e.daemons[kind] {
			if d.Fingerprint != e.settings.Generated(role).Fingerprint {
				names = append(names, d.Name)
			}
		}
		return names
	}
	execute := e.settings.Generated(generate.Execute).Fingerprint
	if len(e.daemons["negotiator"]) == 0 {
		e.Fail(
			"manager config",
			"the collector knows no negotiator",
			"Start the negotiator; a vacated job cannot restart without one.",
		)
	} else if e.current(generate.Manager, behind(generate.Manager, "negotiator")) && e.settings.Ranks.Pre.Generated {
		e.inForce(ctx, e.daemons["negotiator"], rank.PreKnob, func(value string) bool {
			has, err := classad.Parse(value, classad.OldSyntax)
			return err == nil && has.String() == e.settings.Ranks.Pre.Expr.String()
		})
	}
	if e.current(generate.Schedd, behind(generate.Schedd, "schedd")) {
		for knob, member := range map[string]string{
			"JOB_TRANSFORM_NAMES": "Balancer",
			"PROTECTED_JOB_ATTRS": steer.MoveAttr,
		} {
			e.inForce(
				ctx,
				e.daemons["schedd"],
				knob,
				func(value string) bool { return slices.Contains(config.List(value), member) },
			)
		}
	}
	outdated := e.hostsActedOn(func(root *pool.Slot) bool { return steer.Text(root.Ad, steer.ConfigAttr) != execute })
	if e.current(generate.Execute, outdated) {
		e.overridden("START", e.hostsActedOn(func(root *pool.Slot) bool {
			return !root.Draining && !steer.Guardable(root.Ad)
		}))
		e.inForce(ctx, e.sampledStartds(), "CLAIM_WORKLIFE", func(value string) bool {
			return value == "0" || strings.Contains(value, steer.StopsReuseAttr)
		})
	}
}

// SideEffects compares this host's config with and without our files.
func SideEffects(ctx context.Context, client *tools.Client, settings *load.Settings) (f Findings) {
	const check = "site config"
	effects, err := sideeffect.Of(ctx, client, settings, nil)
	if err != nil {
		f.Warn(check, "it cannot be compared with and without our files: "+err.Error(), "")
		return f
	}
	for _, change := range effects.Unannounced {
		f.Fail(check, "with our files, "+change, "Run `condor-balancer setup --apply` on this host.")
	}
	if len(f) == 0 {
		changes := append([]string{"on this host, our files change nothing unannounced"}, effects.Quotas...)
		f.Pass(check, strings.Join(changes, "; "))
	}
	return f
}

func (e *examination) negotiatorFile() {
	if path := e.settings.Policy.Service.NegotiatorConfig; path != "" {
		if err := setup.OnlyRootWrites(path); err != nil {
			e.Warn(
				"manager config",
				err.Error(),
				"Take its `include` out of HTCondor's config, and run `condor-balancer setup --apply`.",
			)
		}
	}
}

func (e *examination) current(role generate.Role, behind []string) bool {
	check := string(role) + " config"
	if len(behind) == 0 {
		e.Pass(check, "current")
		return true
	}
	if e.observing() {
		e.Pass(check, "missing or out of date on "+words.Some(behind)+", and not needed until BALANCER_MODE is act")
		return false
	}
	e.Fail(
		check,
		"missing or out of date on "+words.Some(behind),
		"Run `condor-balancer setup --apply` there, with the same balancer.conf.",
	)
	return false
}

func (e *examination) inForce(ctx context.Context, daemons []tools.Daemon, knob string, ours func(string) bool) {
	var names []string
	for _, d := range daemons {
		if value, err := e.client.Setting(ctx, d.Address, knob); err == nil && !ours(value) {
			names = append(names, d.Name)
		}
	}
	e.overridden(knob, names)
}

func (e *examination) overridden(knob string, where []string) {
	if len(where) > 0 {
		e.Fail("config order", "a later file replaces our "+knob+" on "+words.Some(where),
			"`condor_config_val -verbose "+knob+"` names that file. Have HTCondor read ours after it.")
	}
}

func (e *examination) rules() {
	for i := range e.settings.Policy.Rules {
		rule := &e.settings.Policy.Rules[i]
		check := "rule " + rule.Name
		before := len(e.Findings)
		unscoped := e.hostsActedOn(func(root *pool.Slot) bool {
			return classad.Context{My: root.Ad, Now: e.state.Now}.Eval(rule.Scope).Kind() == classad.Undefined
		})
		if len(unscoped) > 0 {
			e.Warn(
				check,
				"its scope is undefined, so it does not apply, on "+words.Some(unscoped),
				"Define "+rule.Scope.String()+" there and list it in STARTD_ATTRS, "+
					"or change BALANCER_RULE_"+rule.Name+"_SCOPE.",
			)
		}
		if way, _ := rule.Prevention(); way == policy.PreventByStart {
			e.checkOneRoot(check, rule)
		}
		if len(e.Findings) == before {
			e.Pass(check, rule.Enforcement())
		}
	}
}

func (e *examination) checkOneRoot(check string, rule *policy.Rule) {
	roots := map[string]int{}
	split := e.hostsActedOn(func(root *pool.Slot) bool {
		roots[root.Machine]++
		return roots[root.Machine] > 1
	})
	if len(split) > 0 {
		e.Warn(check, "START counts within one partitionable slot, so the rule is only repaired on "+words.Some(split),
			"Set BALANCER_RULE_"+rule.Name+"_PREVENT = auto.")
	}
}
