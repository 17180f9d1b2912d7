//go:build !linux

package node

import "github.com/prometheus/procfs"

func bogomips(procfs.FS) float64 { return 0 }
