package admin

import (
	"cmp"
	"fmt"
	"strconv"

	"condor-balancer/internal/gpu"
	"condor-balancer/internal/view/terminal"
)

// GPUs is the output of gpus.
type GPUs gpu.Inventory

// Print writes it as text.
func (r *GPUs) Print(p *terminal.Page) {
	switch {
	case r.State == gpu.NoGPU:
		p.Line("This host has no NVIDIA GPU.")
		return
	case len(r.Devices) == 0:
		p.Line("No GPU can be used: ", r.Detail)
		return
	}
	p.Line(fmt.Sprintf("Driver %s, CUDA %d.%d", r.Driver, r.CUDAVersion/1000, r.CUDAVersion%1000/10))
	p.Row("#", "UUID", "NAME", "CAPABILITY", "MIB", "ECC", "STATE")
	for _, d := range r.Devices {
		state := "ok"
		if d.Off != "" || d.Fault != "" {
			state = "not offered: " + cmp.Or(d.Off, d.Fault)
		}
		p.Row(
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
