package gpu

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"condor-balancer/internal/classad"
)

// property is an attribute with its value as condor_gpu_discovery writes it.
type property struct{ name, value string }

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9_]`)

// quoted drops what the old syntax of an inventory cannot hold.
func quoted(text string) string {
	return classad.StringValue(strings.Map(func(r rune) rune {
		if r < ' ' || r == '\\' || r == '"' {
			return -1
		}
		return r
	}, text)).String()
}

func (d *Device) capability() string { return fmt.Sprintf("%d.%d", d.Major, d.Minor) }

// properties are in the order of their names. A share of 2 offers each job half of the memory.
func (inv *Inventory) properties(d *Device, share int) []property {
	all := []property{
		{
			"Capability",
			d.capability(),
		},
		{"DeviceName", quoted(d.Name)},
		{"DeviceUuid", quoted(strings.TrimPrefix(d.UUID, "GPU-"))},
		{"ECCEnabled", strconv.FormatBool(d.ECC)},
		{"GlobalMemoryMb", strconv.FormatUint(d.MemoryMiB/uint64(share), 10)},
	}
	add := func(known bool, name, value string) {
		if known {
			all = append(all, property{name, value})
		}
	}
	add(d.PCIBusID != "", "DevicePciBusId", quoted(d.PCIBusID))
	add(share > 1, "DeviceMemoryMb", strconv.FormatUint(d.MemoryMiB, 10))
	add(d.ClockMHz > 0, "ClockMhz", strconv.Itoa(d.ClockMHz)+".00")
	add(d.Processors > 0, "ComputeUnits", strconv.Itoa(d.Processors))
	add(d.Processors > 0, "CoresPerCU", strconv.Itoa(coresPerProcessor(d.Major, d.Minor)))
	add(inv.Driver != "", "NvidiaDriver", quoted(inv.Driver))
	add(inv.CUDAVersion > 0, "MaxSupportedVersion", strconv.Itoa(inv.CUDAVersion))
	// HTCondor writes CUDA 12.2 as 12.20, and jobs compare with that.
	add(inv.CUDAVersion > 0, "DriverVersion", fmt.Sprintf("%d.%d", inv.CUDAVersion/1000, inv.CUDAVersion%100))
	slices.SortFunc(all, func(a, b property) int { return strings.Compare(a.name, b.name) })
	return all
}

func record(name string, properties []property) string {
	text := name + "=[ "
	for _, p := range properties {
		text += p.name + "=" + p.value + "; "
	}
	return text + "]\n"
}

// Listing is how devices are offered.
type Listing struct {
	LongIDs bool
	Repeat  int  // each device is offered this many times; 0 is once
	Divide  bool // and its memory is divided among them
	Packed  bool // a device's repeats are listed together
}

const noDevices = "DetectedGPUs=0\n"

// ClassAd returns what `condor_gpu_discovery -extra` prints, for require_gpus, followed by the flat attributes that
// requirements such as CUDACapability >= 1.2 read.
func (inv *Inventory) ClassAd(l Listing) string {
	devices := inv.Offered()
	share := 1
	if len(devices) == 0 {
		return noDevices
	}
	if l.Divide {
		share = max(l.Repeat, 1)
	}
	var ids, records []string
	common := inv.properties(&devices[0], share)
	for i := range devices {
		own := inv.properties(&devices[i], share)
		common = slices.DeleteFunc(common, func(p property) bool {
			return !slices.Contains(own, p) || share > 1 && strings.HasSuffix(p.name, "MemoryMb")
		})
	}
	for i := range devices {
		id := devices[i].ID()
		if l.LongIDs {
			id = devices[i].UUID
		}
		own := slices.DeleteFunc(
			inv.properties(&devices[i], share),
			func(p property) bool { return slices.Contains(common, p) },
		)
		ids = append(ids, id)
		records = append(
			records,
			record(unsafeInName.ReplaceAllString(id, "_"), append([]property{{"id", quoted(id)}}, own...)),
		)
	}
	slices.Sort(records)
	repeated := slices.Repeat(ids, max(l.Repeat, 1))
	if l.Packed {
		slices.SortStableFunc(repeated, func(a, b string) int { return slices.Index(ids, a) - slices.Index(ids, b) })
	}
	text := "DetectedGPUs=" + quoted(strings.Join(repeated, ", ")) + "\n"
	text += record("Common", common) + strings.Join(records, "")
	return text + flatAttributes(text)
}
