package report

import (
	"cmp"
	"fmt"
	"strconv"

	"condor-balancer/internal/gpu"
)

// GPUs is the output of gpus.
type GPUs gpu.Inventory

func (r *GPUs) text(p *page) {
	switch {
	case r.State == gpu.NoGPU:
		p.line("This host has no NVIDIA GPU.")
		return
	case len(r.Devices) == 0:
		p.line("No GPU can be used: ", r.Detail)
		return
	}
	p.line(fmt.Sprintf("Driver %s, CUDA %d.%d", r.Driver, r.CUDAVersion/1000, r.CUDAVersion%1000/10))
	p.row("#", "UUID", "NAME", "CAPABILITY", "MIB", "ECC", "STATE")
	for _, d := range r.Devices {
		state := "ok"
		if d.Off != "" || d.Fault != "" {
			state = "not offered: " + cmp.Or(d.Off, d.Fault)
		}
		p.row(
			strconv.Itoa(d.Index),
			d.UUID,
			d.Name,
			fmt.Sprintf("%d.%d", d.Major, d.Minor),
			strconv.FormatUint(d.MemoryMiB, 10),
			strconv.FormatBool(d.ECC),
			state,
		)
	}
}
