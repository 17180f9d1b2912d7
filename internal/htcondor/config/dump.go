package config

// ParseDump reads what `condor_config_val -dump` printed for a daemon. A dump is complete, and comes from another host,
// so no file or command that it names is followed.
func ParseDump(file, text, subsystem string) (*Config, error) {
	options := Options{Version: DefaultVersion, Subsystem: subsystem}
	l := &loader{Config: &Config{options: options, macros: map[string]Macro{}, builtIn: builtIns("", options)}, dump: true}
	return l.Config, l.parse(file, text)
}
