package generate

import (
	"fmt"

	"condor-balancer/internal/policy"
)

// Rights writes the config that lets an identity do on a role's daemons what the policy needs, and no more.
func Rights(role Role, p *policy.Policy, identity string) string {
	w := &writer{}
	switch role {
	case Manager:
		w.grant("COLLECTOR", "DAEMON", identity, "To keep the lease and the drains in the collector.")
		w.grant("NEGOTIATOR", "READ", identity, "To read the negotiator's policy.")
	case Schedd:
		w.grant("SCHEDD", "WRITE", identity, "To steer, admit and vacate other users' jobs.")
		w.extend("QUEUE_SUPER_USERS", identity)
	case Execute:
		w.grant("STARTD", "WRITE", identity, "To set guards, and to have the node witness the lease.")
		if p.Vacate != policy.VacateJob {
			w.grant("STARTD", "ADMINISTRATOR", identity, "For condor_vacate. BALANCER_VACATE = job does without.")
		}
	}
	return Begin + "\n# Written by `condor-balancer setup`.\n" + w.text.String() + End + "\n"
}

// grant adds to the list that the daemon goes by, whichever of its three names the site has used.
func (w *writer) grant(daemon, level, identity, purpose string) {
	general := "ALLOW_" + level
	suffixed := general + "_" + daemon
	prefixed := daemon + "." + general
	extended := func(knob string) string { return fmt.Sprintf("$(%s) %s", knob, identity) }
	w.section(purpose)
	w.line("if defined " + suffixed)
	w.set("  "+suffixed, extended(suffixed))
	w.line("elif defined " + prefixed)
	w.set("  "+prefixed, extended(prefixed))
	w.line("else")
	w.set("  "+prefixed, extended(general))
	w.line("endif")
}
