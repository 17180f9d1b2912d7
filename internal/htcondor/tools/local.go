package tools

import (
	"context"
	"fmt"
	"os"
	"strings"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool/steer"
)

// LocalSetting returns a knob as this host's startd would read it.
func (c *Client) LocalSetting(ctx context.Context, knob string) (string, error) {
	return c.text(ctx, "condor_config_val", "-subsystem", "STARTD", knob)
}

var localAttributes = []string{
	"Name",
	"Cpus",
	"Memory",
	"GlobalJobId",
	"JobStart",
	"DaemonStartTime",
	"TotalGPUs",
	steer.LendsUntilAttr,
}

// LocalSlots asks this host's startd, with no need for a collector.
func (c *Client) LocalSlots(ctx context.Context) ([]*classad.Ad, error) {
	if c.addressFile.Load() == nil {
		file, err := c.LocalSetting(ctx, "STARTD_ADDRESS_FILE")
		if err != nil {
			return nil, err
		}
		c.addressFile.Store(&file)
	}
	text, err := os.ReadFile(*c.addressFile.Load())
	if err != nil {
		return nil, fmt.Errorf("the startd is not running: %w", err)
	}
	address, _, _ := strings.Cut(string(text), "\n")
	if err := checked(safeAddress, address); err != nil {
		return nil, err
	}
	return whole(c.query(ctx, "condor_status", localAttributes, "-direct", address))
}
