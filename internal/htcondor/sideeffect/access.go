package sideeffect

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"condor-balancer/internal/htcondor/command"
	"condor-balancer/internal/htcondor/config"
)

var levels = []string{
	"READ", "WRITE", "NEGOTIATOR", "ADMINISTRATOR", "CONFIG", "DAEMON",
	"ADVERTISE_STARTD", "ADVERTISE_SCHEDD", "ADVERTISE_MASTER",
}

var isAccessList = regexp.MustCompile(`^(\w+\.)?(ALLOW|DENY)_(` + strings.Join(levels, "|") + `)(_\w+)?$`)

// access returns whom a daemon allows or denies at a level, besides the balancer. It takes the first list that is set.
func (d daemonConfig) access(verb, level string) []string {
	list := d.value(verb + "_" + level + "_" + d.subsystem)
	if list == "" {
		list = d.value(verb + "_" + level)
	}
	if list == "" && level != "DEFAULT" {
		return d.access(verb, d.fallbackOf(level))
	}
	isOurs := func(entry string) bool { return strings.HasPrefix(entry, command.ServiceUser+"@") }
	return slices.DeleteFunc(config.List(list), isOurs)
}

func (d daemonConfig) fallbackOf(level string) string {
	legacy, _ := config.Bool(d.value("LEGACY_ALLOW_SEMANTICS"))
	switch {
	case strings.HasPrefix(level, "ADVERTISE_"):
		return "DAEMON"
	case level == "DAEMON" && legacy:
		return "WRITE"
	}
	return "DEFAULT"
}

func (c *comparison) compareAccess(before, after daemonConfig) {
	note := func(list, does string, these, butNot []string) {
		entries := slices.DeleteFunc(slices.Clone(these), func(entry string) bool { return slices.Contains(butNot, entry) })
		if len(entries) > 0 {
			c.refuse(fmt.Sprintf("the %s's %s %s %s; set %[2]s_%[5]s in a file before ours",
				strings.ToLower(after.subsystem), list, does, strings.Join(entries, ", "), after.subsystem))
		}
	}
	for _, verb := range []string{"ALLOW", "DENY"} {
		for _, level := range levels {
			was, is := before.access(verb, level), after.access(verb, level)
			note(verb+"_"+level, "loses", was, is)
			note(verb+"_"+level, "gains", is, was)
		}
	}
}
