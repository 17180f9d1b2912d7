package config

import "maps"

// Change is what a further file does to one setting. Before is empty where HTCondor's default was in force.
type Change struct {
	Name   string `json:"name"`
	Before string `json:"before"`
	After  string `json:"after"`
}

// Changes returns the settings that would differ if text were read after the config.
func (c *Config) Changes(text string) ([]Change, error) {
	after := &Config{options: c.options, macros: maps.Clone(c.macros), builtIn: c.builtIn}
	after.options.SkipFrom = "" // text may be just what the config was loaded without
	if err := (&loader{Config: after}).parse("the generated config", text); err != nil {
		return nil, err
	}
	changes := []Change{}
	for _, macro := range after.Macros() {
		before, wasSet := c.Definition(macro.Name)
		if !wasSet {
			before = c.lookup(macro.Name)
		}
		if before.Raw != macro.Raw {
			changes = append(changes, Change{macro.Name, before.Raw, macro.Raw})
		}
	}
	return changes, nil
}

// Over returns base with this config's settings in place of its own.
func (c *Config) Over(base *Config) *Config {
	both := *base
	both.macros = maps.Clone(base.macros)
	maps.Copy(both.macros, c.macros)
	return &both
}
