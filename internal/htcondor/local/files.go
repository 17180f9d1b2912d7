package local

import (
	"context"
	"strings"

	"condor-balancer/internal/htcondor/command"
	"condor-balancer/internal/htcondor/config"
)

// Files is HTCondor's own reading of a root config file, and of all that it leads to.
type Files struct {
	host *Host
	root string
}

// Files reads from a root file, or with "" from this host's.
func (h *Host) Files(root string) Files { return Files{h, root} }

func (f Files) ask(ctx context.Context, arguments ...string) (string, error) {
	question := command.Call{Tool: "condor_config_val", Arguments: arguments}
	if f.root != "" {
		question.Environ = []string{"CONDOR_CONFIG=" + f.root}
	}
	return f.host.Output(ctx, question)
}

// Sources lists the files and commands that are read, in order and with the root first.
func (f Files) Sources(ctx context.Context) (sources []string, err error) {
	text, err := f.ask(ctx, "-subsystem", "MASTER", "-config")
	for line := range strings.Lines(text) {
		if source := strings.TrimSpace(line); source != "" {
			sources = append(sources, source)
		}
	}
	return sources, err
}

// Expanded returns every knob as a daemon would have it, HTCondor's defaults too.
func (f Files) Expanded(ctx context.Context, subsystem string) (*config.Config, error) {
	text, err := f.ask(ctx, "-subsystem", subsystem, "-dump", "-expand")
	if err != nil {
		return nil, err
	}
	return config.ParseExpanded(text, subsystem)
}

// Raw returns a knob's definition with its macros as they are written, or "".
func (f Files) Raw(ctx context.Context, subsystem, knob string) string {
	text, _ := f.ask(ctx, "-subsystem", subsystem, "-raw", knob) // one that is not defined is an error to the tool
	return text
}
