// Package tools reads a live pool and acts on it, through HTCondor's tools.
package tools

import (
	"sync"
	"sync/atomic"
	"time"

	"condor-balancer/internal/htcondor/command"
	"condor-balancer/internal/htcondor/local"
)

// Client talks to the pool that the tools are configured for.
type Client struct {
	*local.Host

	// Warn, if it is set before the first call, hears of what makes later calls cost more.
	Warn func(message string)

	negotiator atomic.Pointer[lastAnswer]

	mutex      sync.Mutex
	wholeAds   map[string]backOff // by tool and daemon: while it is not given a list of attributes
	hung       map[string]backOff // by a startd's address: while it is not called
	schedds    map[string]*schedd // by name
	scheddLoad float64
}

// backOff is a time during which something that has failed is not tried.
type backOff struct {
	until  time.Time
	length time.Duration
}

func (r backOff) lasts() bool { return time.Now().Before(r.until) }

// renewed starts a backOff that is twice as long as the last, within bounds.
func (r backOff) renewed(shortest, longest time.Duration) backOff {
	length := min(max(2*r.length, shortest), longest)
	return backOff{time.Now().Add(length), length}
}

// New returns a client whose calls may each take that long.
func New(timeout time.Duration) *Client { return newClient(command.NewRunner(timeout)) }

// As returns a client that runs the tools under an account. It takes root.
func (c *Client) As(account command.Account) *Client { return newClient(c.Runner.As(account)) }

func newClient(runner *command.Runner) *Client {
	return &Client{
		Host:     &local.Host{Runner: runner},
		Warn:     func(string) {},
		wholeAds: map[string]backOff{},
		hung:     map[string]backOff{},
		schedds:  map[string]*schedd{},
	}
}

// Tools lists the programs that acting on a pool needs.
var Tools = []string{
	"condor_status",
	"condor_q",
	"condor_history",
	"condor_config_val",
	"condor_qedit",
	"condor_vacate",
	"condor_vacate_job",
	"condor_update_machine_ad",
	"condor_advertise",
	"condor_reconfig",
	"condor_ping",
}
