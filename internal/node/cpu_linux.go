package node

import "github.com/prometheus/procfs"

func bogomips(proc procfs.FS) float64 {
	if cpus, err := proc.CPUInfo(); err == nil && len(cpus) > 0 {
		return cpus[0].BogoMips
	}
	return 0
}
