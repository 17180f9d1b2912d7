package generate

import (
	"strings"

	"condor-balancer/internal/pool/steer"
)

// closureAtStart has a startd that starts run condor_status, whose output is an ad for its slots.
func (w *writer) closureAtStart() {
	w.change("Adds to START and STARTD_CRON_JOBLIST: a startd that starts first asks the collector whether it is drained.")
	w.set("START", "($(START)) && ("+steer.ShutClause+")")
	w.set("BalancerClock", "time()")
	w.set(steer.LoadedAtAttr, "$INT(BalancerClock)")
	w.extend("STARTD_ATTRS", steer.LoadedAtAttr)

	const (
		isCollector = `MyType == "Collector"`
		closesNode  = `MyType == "` + steer.DrainType + `" && ` +
			`stringListIMember("$(FULL_HOSTNAME)", ` + steer.ClosedNodesAttr + `)`
	)
	// The collector's own ad comes last, and ends the answer. With several, a tag keeps each from replacing the first.
	arguments := []string{
		"-any", "-constraint", isCollector + " || " + closesNode, "-sort", steer.ClosedUntilAttr + " ?: 99999999999",
		"-format", steer.ShutAtStartAttr + ` = %d\n`, steer.ClosedUntilAttr,
		"-format", steer.AskedAttr + ` = true\n- c%d update:true\n`, isCollector + " ? random(1000000000) : undefined",
	}
	const job = "STARTD_CRON_BALANCER_DRAIN_"
	w.extend("STARTD_CRON_JOBLIST", "BALANCER_DRAIN")
	w.set(job+"EXECUTABLE", "$(BIN)/condor_status")
	w.set(job+"ARGS", `"'`+strings.ReplaceAll(strings.Join(arguments, "' '"), `"`, `""`)+`'"`)
	w.set(job+"MODE", "Periodic")
	w.set(job+"PERIOD", "10")
	w.set(job+"CONDITION", steer.AskedAttr+" =!= true && time() < "+steer.LoadedAtAttr+" + "+steer.AskSeconds)
}
