// Package load loads an installation's settings: the balancer's config, and what matters of HTCondor's own.
package load

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"strings"

	"condor-balancer/internal/groupcount"
	"condor-balancer/internal/groupcount/mip"
	"condor-balancer/internal/htcondor/config"
	"condor-balancer/internal/htcondor/generate"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/site"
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
	Config *config.Config
	Policy *policy.Policy
	// Files is this host's HTCondor config without ours. It is nil unless the source is live and has one.
	Files *config.Config
	// Site is the site's policy as far as it is known, and Ranks are those that ours leads to there.
	Site      *site.Policy
	Ranks     rank.Ranks
	SiteRanks rank.Site
	Finisher  groupcount.Finisher // nil if none is configured
	Warnings  []string
	// Salvaged is true if the config is wrong, and these are the defaults with only its paths.
	Salvaged bool

	recording *site.Recording
	choice    policy.Rank // that Ranks were made for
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

// Salvage returns the settings of a balancer that does not act, with the paths from whatever of the config can be read.
func (s Source) Salvage() (*Settings, error) {
	options := s.options()
	options.SkipErrors = true
	c, err := config.Load(s.Path(), options)
	if err != nil {
		return nil, err
	}
	settings := &Settings{Config: c, Policy: policy.Default(), Salvaged: true}
	service := &settings.Policy.Service
	partial, _ := policy.Read(c) // a knob that is wrong keeps its default
	service.ToolTimeout = cmp.Or(partial.Service.ToolTimeout, service.ToolTimeout)
	folder, _ := c.Get("BALANCER_STATE_DIR") // one that does not expand is empty
	service.StateDir = cmp.Or(folder, service.StateDir)
	service.NegotiatorConfig, _ = c.Get("BALANCER_NEGOTIATOR_CONFIG")
	return settings.At(&site.Recording{})
}

// Load reads and checks everything.
func (s Source) Load() (*Settings, error) {
	options := s.options()
	options.SkipFrom = generate.Begin
	options.SkipTo = generate.End
	if s.Simulated {
		options.Environ = append(options.Environ, "_CONDOR_BALANCER_MODE=act")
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
	if s.Live {
		if err := settings.readFiles(options); err != nil {
			return nil, err
		}
	}
	settings, err = settings.At(&site.Recording{})
	if err != nil {
		return nil, err
	}
	return settings, settings.findFinisher()
}

// readFiles lets this host's HTCondor config stand in for what the balancer's does not set.
func (s *Settings) readFiles(options config.Options) (err error) {
	root := firstExisting(os.Getenv("CONDOR_CONFIG"), "/etc/condor/condor_config", "/usr/local/etc/condor_config")
	if root == "" {
		return nil
	}
	options.Subsystem = generate.Manager.Daemon()
	options.Text = ""
	s.Files, err = config.Load(root, options)
	if err != nil {
		s.Warnings = append(s.Warnings, "this host's HTCondor config is left out, since it does not load: "+err.Error())
		return nil
	}
	s.Policy.StandIn, err = site.ReadStandIn(s.Config, s.Files)
	return err
}

// At returns the settings under the policy that a pool's daemons really have.
func (s *Settings) At(recording *site.Recording) (*Settings, error) {
	if s.recording != nil && s.recording.Equal(recording) {
		return s, nil
	}
	ranks, err := rank.ReadSite(recording.Negotiator, s.Policy.StandIn.Negotiator)
	if err != nil {
		return nil, err
	}
	at := *s
	at.recording = new(*recording)
	at.Site = at.recording.Policy(s.Policy.StandIn)
	at.SiteRanks = ranks
	at.choice = s.choiceFor(rank.RecordedShare(recording.Negotiator))
	at.Ranks = rank.For(at.choice, ranks)
	return &at, nil
}

// choiceFor fills in what the config leaves to the pool's GPU jobs.
func (s *Settings) choiceFor(perGPU pool.Resources) policy.Rank {
	choice := s.Policy.Rank
	choice.PerGPU.Cpus = cmp.Or(choice.PerGPU.Cpus, perGPU.Cpus, 1)
	choice.PerGPU.Memory = cmp.Or(choice.PerGPU.Memory, perGPU.Memory)
	return choice
}

// NeedsJobs reports whether the ranks depend on what the pool's jobs ask for.
func (s *Settings) NeedsJobs() bool {
	r := &s.Policy.Rank
	return r.Name == policy.RankGPU && (r.PerGPU.Cpus == 0 || r.PerGPU.Memory == 0)
}

// ForJobs returns the settings with ranks that suit what jobs ask for.
func (s *Settings) ForJobs(requests func() []pool.Resources) *Settings {
	if !s.NeedsJobs() {
		return s
	}
	suited := *s
	suited.choice = s.choiceFor(rank.ShareOf(requests(), s.choice.PerGPU))
	if suited.choice != s.choice {
		suited.Ranks = rank.For(suited.choice, s.SiteRanks)
	}
	return &suited
}

// In returns the settings under a pool's policy and for its jobs.
func (s *Settings) In(state *pool.State) (*Settings, error) {
	at, err := s.At(&state.Ads.Site)
	if err != nil {
		return nil, err
	}
	return at.ForJobs(state.Requests).ForNodes(state), nil
}

// ForNodes returns the settings with each rule kept in a way that holds on a pool's nodes.
func (s *Settings) ForNodes(state *pool.State) *Settings {
	fitted := s.Policy.For(state, s.Site.Negotiator)
	if fitted == s.Policy {
		return s
	}
	suited := *s
	suited.Policy = fitted
	return &suited
}

// WithOnly returns the settings of another config, for a simulation of the same site with the same declared run times.
func (s *Settings) WithOnly(text string) (*Settings, error) {
	other, err := Source{Text: text, Simulated: true}.Load()
	if err != nil {
		return nil, err
	}
	other.Policy.StandIn = s.Policy.StandIn
	other.Policy.SetRunTime(s.Policy.RunTime)
	other.recording = nil
	return other.At(s.recording)
}

// SiteWithQuotas returns the site's policy once our config has added the groups' minimums to its negotiator's.
func (s *Settings) SiteWithQuotas() *site.Policy {
	if len(s.Policy.Quotas.Groups) == 0 {
		return s.Site
	}
	text := s.Site.Negotiator.Knobs().Dump() + s.Generated(generate.Manager).Text
	both, err := config.Load("the negotiator's config", config.Options{Text: text, Subsystem: string(site.OfNegotiator)})
	if err != nil {
		panic(err) // we wrote both parts
	}
	// A value that cannot be expanded would have failed the first reading.
	knobs, _ := site.Pick(site.OfNegotiator, both)
	return s.Site.WithNegotiator(knobs)
}

// Generated returns the HTCondor config of a role.
func (s *Settings) Generated(role generate.Role) generate.File {
	return generate.Config(role, generate.Input{Policy: s.Policy, Ranks: s.Ranks, Site: s.Site})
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
	return knobs
}
