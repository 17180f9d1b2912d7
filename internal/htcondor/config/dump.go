package config

// ParseDump reads what `condor_config_val -dump` printed for a daemon. A dump is complete, and comes from another host,
// so no file or command that it names is followed.
func ParseDump(file, text, subsystem string) (*Config, error) {
	return parseDump(file, text, Options{Subsystem: subsystem})
}

// ParseExpanded reads a whole dump that was made with -expand. The tool does not mark the further lines of a value that
// only expanding gave several, so those are passed over.
func ParseExpanded(text, subsystem string) (*Config, error) {
	return parseDump("HTCondor's config", text, Options{Subsystem: subsystem, SkipErrors: true})
}

func parseDump(file, text string, options Options) (*Config, error) {
	options.Version = DefaultVersion
	l := &loader{Config: &Config{options: options, macros: map[string]Macro{}, builtIn: builtIns("", options)}, dump: true}
	return l.Config, l.parse(file, text)
}
