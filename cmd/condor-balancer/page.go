package main

import (
	"io"

	"condor-balancer/internal/durable"
)

const htmlUsage = "also write the result as one self-contained page to this `FILE`"

// writePage does nothing without a path.
func writePage(path string, render func(io.Writer) error) error {
	if path == "" {
		return nil
	}
	return durable.Write(path, 0o644, render)
}
