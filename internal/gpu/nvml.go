//go:build linux && cgo

package gpu

import (
	"fmt"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
)

// Discover loads NVIDIA's library, if there is one, and asks it.
func Discover() Inventory { return discover(nvml.New(), PCIDevices) }

type library struct{ nvml.Interface }

// has keeps a call that an older driver lacks from crashing the program, since symbols are bound lazily.
func (l library) has(symbol string) bool { return l.Extensions().LookupSymbol(symbol) == nil }

func discover(lib nvml.Interface, pciDevices string) Inventory {
	switch status := lib.Init(); status {
	case nvml.SUCCESS:
	case nvml.ERROR_LIBRARY_NOT_FOUND:
		return withoutDriver(pciDevices, "libnvidia-ml.so.1 is not installed")
	case nvml.ERROR_DRIVER_NOT_LOADED:
		return withoutDriver(pciDevices, "its kernel driver is not loaded")
	case nvml.ERROR_LIB_RM_VERSION_MISMATCH:
		return withoutDriver(pciDevices, "the library and the kernel driver differ in version")
	default:
		return Inventory{State: Failed, Detail: "NVML does not start: " + status.Error(), Devices: []Device{}}
	}
	defer lib.Shutdown() //nolint:errcheck // all is read by then
	inv := Inventory{State: Ready, Devices: []Device{}}
	inv.Driver, _ = lib.SystemGetDriverVersion()
	inv.CUDAVersion, _ = lib.SystemGetCudaDriverVersion()
	count, status := lib.DeviceGetCount()
	if status != nvml.SUCCESS {
		inv.State = Failed
		inv.Detail = "NVML cannot count the devices: " + status.Error()
	} else if count == 0 {
		return withoutDriver(pciDevices, "the driver shows no device")
	}
	for index := range count {
		inv.Devices = append(inv.Devices, library{lib}.devices(index)...)
	}
	if faulty := inv.Faulty(); len(faulty) > 0 {
		inv.State = Failed
		inv.Detail = fmt.Sprintf("GPU %d: %s", faulty[0].Index, faulty[0].Fault)
	}
	return inv
}

// need notes the first failure of a call that every working device answers.
func (d *Device) need(what string, status nvml.Return) {
	if status != nvml.SUCCESS && d.Fault == "" {
		d.Fault = "cannot read its " + what + ": " + status.Error()
	}
}

// devices returns a GPU, or in its root slot its MIG instances.
func (l library) devices(index int) []Device {
	d := Device{Index: index}
	handle, status := l.DeviceGetHandleByIndex(index)
	if status == nvml.ERROR_NO_PERMISSION {
		// NVML counts a device that a cgroup or a container hides.
		d.Off = "this process may not use it"
		return []Device{d}
	}
	d.need("handle", status)
	if d.Fault != "" {
		return []Device{d}
	}
	l.identify(&d, handle)
	d.Major, d.Minor, status = handle.GetCudaComputeCapability()
	d.need("capability", status)
	if pci, status := handle.GetPciInfo(); status == nvml.SUCCESS {
		d.PCIBusID = fmt.Sprintf("%04X:%02X:%02X.0", pci.Domain, pci.Bus, pci.Device)
	}
	ecc, _, _ := handle.GetEccMode()
	clock, _ := handle.GetMaxClockInfo(nvml.CLOCK_SM)
	d.ECC = ecc == nvml.FEATURE_ENABLED
	d.ClockMHz = int(clock)
	if l.has("nvmlDeviceGetNumGpuCores") {
		cores, _ := handle.GetNumGpuCores()
		d.Processors = cores / coresPerProcessor(d.Major, d.Minor)
	}
	if mode, status := handle.GetComputeMode(); status == nvml.SUCCESS && mode == nvml.COMPUTEMODE_PROHIBITED {
		d.Off = "its compute mode is prohibited"
	}
	if d.Fault == "" {
		d.Fault = l.fault(handle)
	}
	if l.has("nvmlDeviceGetMigMode") {
		if mode, _, status := handle.GetMigMode(); status == nvml.SUCCESS && mode == nvml.DEVICE_MIG_ENABLE {
			return l.instances(handle, d)
		}
	}
	return []Device{d}
}

func (l library) identify(d *Device, handle nvml.Device) {
	var status nvml.Return
	d.UUID, status = handle.GetUUID()
	d.need("UUID", status)
	d.Name, status = handle.GetName()
	d.need("name", status)
	// A device that shares the host's memory does not report any, and one that is split by MIG reports it only to root.
	if memory, status := handle.GetMemoryInfo(); status != nvml.ERROR_NOT_SUPPORTED && status != nvml.ERROR_NO_PERMISSION {
		d.MemoryMiB = nearestMiB(memory.Total)
		d.need("memory", status)
	}
	// The driver keeps some for itself, which CUDA does not count either.
	if l.has("nvmlDeviceGetMemoryInfo_v2") {
		if memory, status := handle.GetMemoryInfo_v2(); status == nvml.SUCCESS {
			d.MemoryMiB = nearestMiB(memory.Total - memory.Reserved)
		}
	}
}

// nearestMiB rounds as condor_gpu_discovery does.
func nearestMiB(bytes uint64) uint64 { return (bytes + 1<<19) >> 20 }

func (l library) fault(handle nvml.Device) string {
	count, status := handle.GetTotalEccErrors(nvml.MEMORY_ERROR_TYPE_UNCORRECTED, nvml.VOLATILE_ECC)
	if status == nvml.ERROR_GPU_IS_LOST {
		return "it has fallen off the bus"
	}
	if status == nvml.SUCCESS && count > 0 {
		return fmt.Sprintf("it has had %d uncorrected ECC errors since its last reset", count)
	}
	if l.has("nvmlDeviceGetRemappedRows") {
		if _, _, _, failed, status := handle.GetRemappedRows(); status == nvml.SUCCESS && failed {
			return "it failed to remap a bad row of memory"
		}
	}
	return ""
}

func (l library) instances(handle nvml.Device, parent Device) (all []Device) {
	count, status := handle.GetMaxMigDeviceCount()
	parent.need("MIG instances", status)
	for i := range count {
		instance, status := handle.GetMigDeviceHandleByIndex(i)
		if status == nvml.ERROR_NOT_FOUND {
			continue
		}
		d := parent
		d.Parent = parent.UUID
		d.UUID = ""
		d.need("MIG instance", status)
		if status == nvml.SUCCESS {
			l.identify(&d, instance)
			attributes, _ := instance.GetAttributes()
			d.Processors = int(attributes.MultiprocessorCount)
		}
		all = append(all, d)
	}
	if len(all) == 0 {
		parent.Off = "MIG is on, and it has no instance"
		return []Device{parent}
	}
	return all
}
