// Package load loads an installation's settings: the balancer's config, and what matters of HTCondor's own.
package load

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"condor-balancer/internal/groupcount"
	"condor-balancer/internal/groupcount/mip"
	"condor-balancer/internal/htcondor/config"
	"condor-balancer/internal/htcondor/generate"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/rank"
)

// DefaultConfig is read if it exists and no other file is named.
const DefaultConfig = "/etc/condor/balancer.conf"

// Source says where settings come from.
type Source struct {
	File          string // empty for the default
	AllowCommands bool
	// Live also reads this host's HTCondor config, for the site's own ranks. A snapshot's plan must not depend on it.
	Live bool
	// Text, if set, is the config itself, and File only its name.
	Text string
	// Version returns that of the installed HTCondor, for a config's `if version`. It may be nil.
	Version func() string
	// Simulated puts the policy in act mode, and keeps it from writing any file.
	Simulated bool
}

// Settings is a loaded and checked config.
type Settings struct {
	Config   *config.Config
	Policy   *policy.Policy
	Site     rank.Site
	Ranks    rank.Ranks
	Finisher groupcount.Finisher // nil if none is configured
	Warnings []string
}

// Path returns the file that the source stands for, or "" if there is none.
func (s Source) Path() string {
	if named := cmp.Or(s.File, os.Getenv("CONDOR_BALANCER_CONFIG")); named != "" {
		return named
	}
	return firstExisting(DefaultConfig)
}

func firstExisting(paths ...string) string {
	for _, path := range paths {
		if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) && path != "" {
			return path
		}
	}
	return ""
}

func (s Source) options() config.Options {
	options := config.Options{Environ: os.Environ(), AllowCommands: s.AllowCommands}
	if s.Version != nil {
		options.Version = s.Version()
	}
	return options
}

// Config loads the config without giving its knobs a meaning.
func (s Source) Config() (*config.Config, error) {
	return config.Load(s.Path(), s.options())
}

// StateDir finds the daemon's folder even if other knobs are wrong, since `pause` must work while someone edits it.
func (s Source) StateDir() (string, error) {
	folder := policy.Default().Service.StateDir
	c, err := s.Config()
	if err != nil {
		return "", fmt.Errorf(
			"%w\nTo reach the daemon all the same, use --config /dev/null, with _CONDOR_BALANCER_STATE_DIR set if it is not %s",
			err,
			folder,
		)
	}
	named, err := c.Get("BALANCER_STATE_DIR")
	return cmp.Or(named, folder), err
}

// Load reads and checks everything.
func (s Source) Load() (*Settings, error) {
	options := s.options()
	options.SkipFrom = generate.Begin
	options.SkipTo = generate.End
	if s.Simulated {
		options.Environ = append(options.Environ, "_CONDOR_BALANCER_MODE=act", "_CONDOR_BALANCER_NEGOTIATOR_CONFIG=")
	}
	options.Text = s.Text
	if s.Text != "" {
		s.File = cmp.Or(s.File, "the built-in config")
	}
	c, err := config.Load(s.Path(), options)
	if err != nil {
		return nil, err
	}
	settings := &Settings{Config: c}
	settings.Policy, err = policy.Read(c)
	if err != nil {
		return nil, err
	}
	for _, warning := range append(c.Warnings, settings.Policy.Warnings...) {
		settings.Warnings = append(settings.Warnings, warning.Error())
	}
	configs := []*config.Config{c}
	if root := firstExisting(
		os.Getenv("CONDOR_CONFIG"),
		"/etc/condor/condor_config",
		"/usr/local/etc/condor_config",
	); s.Live &&
		root != "" {
		options.Subsystem = generate.Manager.Daemon()
		options.Text = ""
		if own, err := config.Load(root, options); err != nil {
			settings.Warnings = append(
				settings.Warnings,
				"the site's own ranks are unknown, since HTCondor's config does not load: "+err.Error(),
			)
		} else {
			configs = append(configs, own)
		}
	}
	settings.Site, err = rank.ReadSite(configs...)
	if err != nil {
		return nil, err
	}
	settings.Ranks = rank.For(settings.Policy.Rank, settings.Site)
	return settings, settings.findFinisher()
}

func (s *Settings) findFinisher() error {
	if s.Policy.Solver.MIP == "" {
		return nil
	}
	solver, err := mip.Find(s.Policy.Solver.MIP, s.Policy.Solver.MIPTimeLimit)
	if err != nil {
		macro, _ := s.Config.Definition("BALANCER_MIP_SOLVER")
		return &config.Problem{Position: macro.Position, Cause: "BALANCER_MIP_SOLVER: " + err.Error()}
	}
	s.Finisher = solver
	return nil
}

// Expanded returns the knobs that decide a plan, with their macros expanded.
func (s *Settings) Expanded() []config.Macro {
	var knobs []config.Macro
	for _, macro := range s.Config.Macros() {
		if value, err := s.Config.Get(macro.Name); err == nil && strings.HasPrefix(strings.ToUpper(macro.Name), "BALANCER_") {
			knobs = append(knobs, config.Macro{Name: macro.Name, Raw: strings.ReplaceAll(value, "\n", " ")})
		}
	}
	if s.Site.Pre != nil {
		text, _ := s.Site.Pre.OldSyntax()
		knobs = append(knobs, config.Macro{Name: rank.PreKnob, Raw: text})
	}
	if s.Site.Post != nil {
		text, _ := s.Site.Post.OldSyntax()
		knobs = append(knobs, config.Macro{Name: rank.PostKnob, Raw: text})
	}
	return knobs
}
