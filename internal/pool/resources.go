package pool

import (
	"cmp"
	"math"
	"strconv"
	"strings"

	"condor-balancer/internal/classad"
)

// The units of HTCondor's ads.
type (
	// Cores counts processor cores.
	Cores float64
	// MiB measures memory.
	MiB float64
	// KiB measures disk.
	KiB float64
	// GPUs counts devices.
	GPUs float64
)

// Resources is what a slot has or a job asks for.
type Resources struct {
	Cpus   Cores `json:"cpus"`
	Memory MiB   `json:"memoryMiB"`
	Disk   KiB   `json:"diskKiB"`
	GPUs   GPUs  `json:"gpus"`
}

// ResourceNames names the elements of Resources.List.
var ResourceNames = [...]string{"cores", "memory", "disk", "GPUs"}

// RequestNames are the attributes with which a job asks for those.
var RequestNames = [...]string{"RequestCpus", "RequestMemory", "RequestDisk", "RequestGPUs"}

// List returns the amounts in the order of ResourceNames.
func (r Resources) List() [len(ResourceNames)]float64 {
	return [...]float64{float64(r.Cpus), float64(r.Memory), float64(r.Disk), float64(r.GPUs)}
}

// Plus returns the sum.
func (r Resources) Plus(o Resources) Resources {
	return Resources{r.Cpus + o.Cpus, r.Memory + o.Memory, r.Disk + o.Disk, r.GPUs + o.GPUs}
}

// Minus returns what is left, which is never below zero.
func (r Resources) Minus(o Resources) Resources {
	return Resources{max(r.Cpus-o.Cpus, 0), max(r.Memory-o.Memory, 0), max(r.Disk-o.Disk, 0), max(r.GPUs-o.GPUs, 0)}
}

// Times multiplies every amount.
func (r Resources) Times(f float64) Resources {
	return Resources{r.Cpus * Cores(f), r.Memory * MiB(f), r.Disk * KiB(f), r.GPUs * GPUs(f)}
}

// Min returns the lesser of each amount.
func (r Resources) Min(o Resources) Resources {
	return Resources{min(r.Cpus, o.Cpus), min(r.Memory, o.Memory), min(r.Disk, o.Disk), min(r.GPUs, o.GPUs)}
}

// Max returns the greater of each amount.
func (r Resources) Max(o Resources) Resources {
	return Resources{max(r.Cpus, o.Cpus), max(r.Memory, o.Memory), max(r.Disk, o.Disk), max(r.GPUs, o.GPUs)}
}

// Covers reports whether r has at least as much of everything.
func (r Resources) Covers(o Resources) bool {
	return r.Cpus >= o.Cpus && r.Memory >= o.Memory && r.Disk >= o.Disk && r.GPUs >= o.GPUs
}

// IsZero reports whether there is nothing.
func (r Resources) IsZero() bool { return r == Resources{} }

// ShareOf returns the largest part that r is of a resource which total has.
func (r Resources) ShareOf(total Resources) (share float64) {
	for i, whole := range total.List() {
		if whole > 0 {
			share = max(share, r.List()[i]/whole)
		}
	}
	return share
}

// FromList is the inverse of List.
func FromList(l [len(ResourceNames)]float64) Resources {
	return Resources{Cores(l[0]), MiB(l[1]), KiB(l[2]), GPUs(l[3])}
}

func (r Resources) String() string {
	var parts []string
	for i, unit := range [...]string{"cores", "MiB", "KiB of disk", "GPUs"} {
		amount := math.Round(10*r.List()[i]) / 10
		if amount == 1 {
			unit = strings.TrimSuffix(unit, "s")
		}
		if r.List()[i] > 0 {
			parts = append(parts, strconv.FormatFloat(amount, 'f', -1, 64)+" "+unit)
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "nothing")
}

// Rounded rounds up as a startd does by default when it carves a slot.
func (r Resources) Rounded() Resources {
	return Resources{roundUp(r.Cpus, 1), roundUp(r.Memory, 128), roundUp(r.Disk, 1024), roundUp(r.GPUs, 1)}
}

func roundUp[T ~float64](amount, step T) T { return T(math.Ceil(float64(amount/step))) * step }

// Lacking names the first resource of which r has less than wanted, or returns "".
func (r Resources) Lacking(wanted Resources) string {
	for i, amount := range wanted.List() {
		if amount > r.List()[i] {
			return ResourceNames[i]
		}
	}
	return ""
}

func (v *View) resources(cpus, memory, disk, gpus classad.Name) Resources {
	return Resources{Cores(v.Amount(cpus)), MiB(v.Amount(memory)), KiB(v.Amount(disk)), GPUs(v.Amount(gpus))}
}

// Request returns what the job c.My asks of the slot c.Target.
func Request(c classad.Context) Resources {
	r := (&View{c}).resources(AttrRequestCpus, AttrRequestMemory, AttrRequestDisk, AttrRequestGPUs)
	r.Cpus = max(r.Cpus, 1)
	return r
}

// Literals returns the amounts as an ad has them, in the order of List.
func (r Resources) Literals() []*classad.Expr {
	values := make([]*classad.Expr, len(ResourceNames))
	for i, amount := range r.List() {
		values[i] = whole(amount)
	}
	return values
}
