// Package sideeffect has HTCondor read a host's config with and without our files, and finds what they change besides
// what they say. It changes nothing itself.
package sideeffect

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"condor-balancer/internal/htcondor/config"
	"condor-balancer/internal/htcondor/generate"
	"condor-balancer/internal/htcondor/tools"
	"condor-balancer/internal/policy/load"
)

// Effects is what our files do to the site's own config, each as a sentence.
type Effects struct {
	// Unannounced are the changes that our files must not make.
	Unannounced []string
	// Quotas are the changes that a group's minimum calls for.
	Quotas []string
	// LaterFiles are the site's sources that HTCondor reads after one of ours.
	LaterFiles []string
}

// Of compares this host's config without any file of ours to that with ours, once some of those are changed: by their
// path, to a new text or to none.
func Of(ctx context.Context, client *tools.Client, s *load.Settings, changes map[string]string) (*Effects, error) {
	paths, err := client.Files("").Sources(ctx)
	if err != nil {
		return nil, err
	}
	effects := &Effects{}
	isOurs := func(path string) bool { return ourText(path) != "" }
	if len(paths) == 0 || len(changes) == 0 && !slices.ContainsFunc(paths, isOurs) {
		return effects, nil
	}
	sources, err := outermost(ctx, client, paths)
	if err != nil {
		return nil, err
	}
	folders, err := client.FileSetting(ctx, "MASTER", "LOCAL_CONFIG_DIR")
	if err != nil {
		return nil, err
	}
	sources = withChanges(sources, changes, folders)
	c := &comparison{Effects: effects, client: client, settings: s}
	return effects, c.run(ctx, sources)
}

type comparison struct {
	*Effects
	client        *tools.Client
	settings      *load.Settings
	without, with *rootFile
	announced     []string
}

// subsystems are those whose config is compared. Any of them may be started on the host later.
var subsystems = []string{"MASTER", "COLLECTOR", "NEGOTIATOR", "SCHEDD", "SHADOW", "STARTD", "STARTER"}

func (c *comparison) run(ctx context.Context, sources []source) (err error) {
	var sites []source
	for _, s := range sources {
		c.announced = append(c.announced, generate.Announced(s.ours)...)
		if s.ours != "" {
			continue
		}
		sites = append(sites, s)
		if len(c.announced) > 0 {
			c.LaterFiles = append(c.LaterFiles, s.path)
		}
	}
	if c.without, err = newRootFile(c.client, sites); err != nil {
		return err
	}
	defer c.without.remove()
	if c.with, err = newRootFile(c.client, sources); err != nil {
		return err
	}
	defer c.with.remove()
	for _, subsystem := range subsystems {
		if err := c.compare(ctx, subsystem); err != nil {
			return err
		}
	}
	return nil
}

// daemonConfig is the expanded config of one subsystem.
type daemonConfig struct {
	*config.Config
	subsystem string
}

func (d daemonConfig) value(knob string) string {
	macro, isSet := d.Definition(d.subsystem + "." + knob)
	if !isSet {
		macro, _ = d.Definition(knob)
	}
	return macro.Raw
}

func (c *comparison) compare(ctx context.Context, subsystem string) (err error) {
	before, after := daemonConfig{subsystem: subsystem}, daemonConfig{subsystem: subsystem}
	if before.Config, err = c.without.Expanded(ctx, subsystem); err != nil {
		return err
	}
	if after.Config, err = c.with.Expanded(ctx, subsystem); err != nil {
		return fmt.Errorf("HTCondor cannot read its config with ours in it: %w", err)
	}
	c.compareAccess(before, after)
	c.compareKnobs(ctx, before, after)
	if subsystem == generate.Manager.Daemon() {
		return c.compareQuotas(ctx, before, after)
	}
	return nil
}

// refuse notes a change once, however many daemons it reaches.
func (c *comparison) refuse(change string) {
	if !slices.Contains(c.Unannounced, change) {
		c.Unannounced = append(c.Unannounced, change)
	}
}

// compareKnobs goes by the definitions too, since a value with a random number in it differs anyway.
func (c *comparison) compareKnobs(ctx context.Context, before, after daemonConfig) {
	type suspect struct{ knob, definition string }
	var suspects []suspect
	changed := slices.Clone(c.announced)
	for _, macro := range slices.Concat(before.Macros(), after.Macros()) {
		knob := strings.TrimPrefix(strings.ToUpper(macro.Name), after.subsystem+".")
		isKnown := slices.Contains(changed, knob) ||
			slices.ContainsFunc(suspects, func(s suspect) bool { return s.knob == knob })
		if before.value(knob) == after.value(knob) || isKnown || knob == "PID" || knob == "PPID" {
			continue
		}
		definition := c.with.Raw(ctx, after.subsystem, knob)
		if definition == c.without.Raw(ctx, after.subsystem, knob) {
			suspects = append(suspects, suspect{knob, strings.ToUpper(definition)})
		} else {
			changed = append(changed, knob)
		}
	}
	for i := 0; i < len(changed); i++ {
		suspects = slices.DeleteFunc(suspects, func(s suspect) bool {
			follows := slices.Contains(macroNames(s.definition), changed[i])
			if follows {
				changed = append(changed, s.knob)
			}
			return follows
		})
	}
	for _, knob := range changed[len(c.announced):] {
		if !c.mayChange(knob) {
			c.refuse(fmt.Sprintf("%s goes from %.200q to %.200q; if that is right, list it in BALANCER_ACCEPTED_CHANGES",
				knob, before.value(knob), after.value(knob)))
		}
	}
}

func macroNames(definition string) []string {
	return strings.FieldsFunc(definition, func(r rune) bool { return strings.ContainsRune("$():, \t\n", r) })
}

// mayChange lets a variant such as SLOT_TYPE_1_START follow its knob. Access lists are judged by what they allow.
func (c *comparison) mayChange(knob string) bool {
	isVariant := func(ours string) bool { return variant.ReplaceAllString(knob, "") == ours }
	isAccepted := func(name string) bool { return strings.EqualFold(name, knob) }
	return isAccessList.MatchString(knob) ||
		slices.ContainsFunc(c.announced, isVariant) || slices.ContainsFunc(c.settings.Policy.AcceptedChanges, isAccepted)
}

var variant = regexp.MustCompile(`^\w+\.|^SLOT_TYPE_\d+_|^SLOT\d+_|_(VANILLA|VM)$`)
