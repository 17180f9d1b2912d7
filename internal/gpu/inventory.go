// Package gpu discovers NVIDIA GPUs through NVML, and describes them as HTCondor expects.
package gpu

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// State sums a discovery up.
type State string

// The states.
const (
	Ready    State = "ready"
	NoGPU    State = "no-gpu"
	NoDriver State = "no-driver" // there is a card, and its driver is not up yet
	Failed   State = "failed"    // a device or the driver has; any others are still listed
)

// Inventory is a host's GPUs.
type Inventory struct {
	State       State    `json:"state"`
	Detail      string   `json:"detail,omitempty"`
	Driver      string   `json:"driver,omitempty"`
	CUDAVersion int      `json:"cudaVersion,omitempty"` // 12020 for 12.2
	Devices     []Device `json:"devices"`
}

// Device is a GPU, or one MIG instance of one.
type Device struct {
	Index      int    `json:"index"`
	UUID       string `json:"uuid"`
	Parent     string `json:"parent,omitempty"` // of a MIG instance
	Name       string `json:"name"`
	PCIBusID   string `json:"pciBusId"`
	Major      int    `json:"major"`
	Minor      int    `json:"minor"`
	MemoryMiB  uint64 `json:"memoryMiB"`
	ECC        bool   `json:"ecc"`
	ClockMHz   int    `json:"clockMHz,omitempty"`
	Processors int    `json:"processors,omitempty"` // streaming multiprocessors

	Fault string `json:"fault,omitempty"`
	Off   string `json:"off,omitempty"` // how the site turned it off
}

// ID is the name under which HTCondor knows the device.
func (d *Device) ID() string {
	if short := len("GPU-12345678"); d.Parent == "" && len(d.UUID) > short {
		return d.UUID[:short]
	}
	return d.UUID
}

// is reports whether a name, which may be an index, a bus id or the start of a UUID, means the device or its parent.
func (d *Device) is(name string) bool {
	onBus := d.PCIBusID != "" && shortBusID(name) == shortBusID(d.PCIBusID)
	return name == strconv.Itoa(d.Index) || onBus || startsUUID(name, d.UUID) || startsUUID(name, d.Parent)
}

// shortBusID drops the leading zeros, of which nvidia-smi, the kernel and lspci each print a different number.
func shortBusID(id string) string { return strings.TrimLeft(strings.ToLower(id), "0:") }

// startsUUID takes the spellings of a slot's ad too: GPU_ for GPU-, and no prefix at all.
func startsUUID(name, uuid string) bool {
	name = strings.ReplaceAll(strings.ToLower(name), "_", "-")
	uuid = strings.ToLower(uuid)
	return len(name) >= len("GPU-1234") && (strings.HasPrefix(uuid, name) || strings.HasPrefix(uuid, "gpu-"+name))
}

// Has reports whether a name means any of the devices.
func (inv *Inventory) Has(name string) bool {
	return slices.ContainsFunc(inv.Devices, func(d Device) bool { return d.is(name) })
}

// TurnOff marks the devices that a list names, and those that CUDA_VISIBLE_DEVICES leaves out, if that is set.
func (inv *Inventory) TurnOff(off []string, visible *string) {
	for i := range inv.Devices {
		d := &inv.Devices[i]
		if slices.ContainsFunc(off, d.is) {
			d.Off = "BALANCER_GPUS_OFF"
		} else if visible != nil && !slices.ContainsFunc(strings.Split(strings.ReplaceAll(*visible, " ", ""), ","), d.is) {
			d.Off = "CUDA_VISIBLE_DEVICES"
		}
	}
}

// Offered returns the devices that jobs may have.
func (inv *Inventory) Offered() []Device {
	return slices.DeleteFunc(slices.Clone(inv.Devices), func(d Device) bool { return d.Fault != "" || d.Off != "" })
}

// Faulty returns the devices that have failed, and that the site has not turned off.
func (inv *Inventory) Faulty() []Device {
	return slices.DeleteFunc(slices.Clone(inv.Devices), func(d Device) bool { return d.Fault == "" || d.Off != "" })
}

// PCIDevices is where the kernel lists cards, with or without a driver.
const PCIDevices = "/sys/bus/pci/devices"

// withoutDriver tells a host without a GPU from one whose driver is not up.
func withoutDriver(pciDevices, why string) Inventory {
	const nvidia, display = "0x10de", "0x03"
	cards, _ := filepath.Glob(filepath.Join(pciDevices, "*")) // the pattern is well-formed
	for _, card := range cards {
		vendor, _ := os.ReadFile(filepath.Join(card, "vendor"))
		class, _ := os.ReadFile(filepath.Join(card, "class"))
		if strings.HasPrefix(string(vendor), nvidia) && strings.HasPrefix(string(class), display) {
			return Inventory{
				State:   NoDriver,
				Detail:  "there is an NVIDIA card at " + filepath.Base(card) + ", but " + why,
				Devices: []Device{},
			}
		}
	}
	return Inventory{State: NoGPU, Devices: []Device{}}
}

// coresPerProcessor is how many CUDA cores a streaming multiprocessor has.
func coresPerProcessor(major, minor int) int {
	switch {
	case major <= 3:
		return 192
	case major == 7, minor == 0 && (major == 6 || major == 8):
		return 64
	}
	return 128
}
