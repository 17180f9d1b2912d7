package generate

import "condor-balancer/internal/policy"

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

// grant adds to the list that the daemon goes by. HTCondor expands a knob's mention of itself as it reads the line,
// even with a daemon's name before it. Only the name with the daemon after it can follow the site's later files.
func (w *writer) grant(daemon, level, identity, purpose string) {
	list := "ALLOW_" + level + "_" + daemon
	defaults := "BalancerDefaultList_" + daemon
	w.section(purpose)
	w.set(defaults, "$(ALLOW_DEFAULT_"+daemon+":$(ALLOW_DEFAULT))")
	w.when("! defined "+list, func() { w.set(list, "$(ALLOW_"+level+":$("+defaults+"))") })
	w.extend(list, identity)
}
