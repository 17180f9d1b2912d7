// Package setup puts on one host what the balancer needs there, and takes it off again. It never restarts HTCondor.
package setup

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"condor-balancer/internal/htcondor/generate"
)

// Step is one change to the host.
type Step struct {
	Does string `json:"does"`
	Path string `json:"path,omitempty"`
	Text string `json:"text,omitempty"` // of a config file; never of a key or a token
	Done bool   `json:"done"`

	do func(context.Context) error
	// revert takes back a change to HTCondor's config, until a step has had the daemons load it.
	revert func() error
	loads  bool
}

// Plan is the steps that the host still lacks, in order.
type Plan struct {
	Roles []generate.Role `json:"roles"`
	Steps []Step          `json:"steps"`
	Notes []string        `json:"notes"` // what is left to the administrator
}

func (p *Plan) add(does string, do func(context.Context) error) {
	p.Steps = append(p.Steps, Step{Does: does, do: do})
}

func (p *Plan) note(text string) { p.Notes = append(p.Notes, text) }

// Apply takes the steps, and stops at the first that fails. It never leaves config that HTCondor has not accepted.
func (p *Plan) Apply(ctx context.Context) error {
	var unloaded []*Step
	for i := range p.Steps {
		step := &p.Steps[i]
		if err := step.do(ctx); err != nil {
			for _, earlier := range slices.Backward(unloaded) {
				err = errors.Join(err, earlier.revert())
				earlier.Done = false
			}
			return fmt.Errorf("%s: %w", step.Does, err)
		}
		step.Done = true
		if step.revert != nil {
			unloaded = append(unloaded, step)
		} else if step.loads {
			unloaded = nil
		}
	}
	return nil
}
