//go:build linux && cgo

package gpu

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
	"github.com/NVIDIA/go-nvml/pkg/nvml/mock"
)

func a100(uuid string) *mock.Device {
	const ok = nvml.SUCCESS
	return &mock.Device{
		GetUUIDFunc:       func() (string, nvml.Return) { return uuid, ok },
		GetNameFunc:       func() (string, nvml.Return) { return "A100\"\nStart = true", ok },
		GetMemoryInfoFunc: func() (nvml.Memory, nvml.Return) { return nvml.Memory{Total: 40 << 30}, ok },
		GetMemoryInfo_v2Func: func() (nvml.Memory_v2, nvml.Return) {
			return nvml.Memory_v2{Total: 40 << 30, Reserved: 620 << 20}, ok
		},
		GetCudaComputeCapabilityFunc: func() (int, int, nvml.Return) { return 8, 0, ok },
		GetPciInfoFunc:               func() (nvml.PciInfo, nvml.Return) { return nvml.PciInfo{Bus: 7}, ok },
		GetEccModeFunc: func() (nvml.EnableState, nvml.EnableState, nvml.Return) {
			return nvml.FEATURE_ENABLED, 0, ok
		},
		GetMaxClockInfoFunc:   func(nvml.ClockType) (uint32, nvml.Return) { return 1410, ok },
		GetNumGpuCoresFunc:    func() (int, nvml.Return) { return 6912, ok },
		GetComputeModeFunc:    func() (nvml.ComputeMode, nvml.Return) { return nvml.COMPUTEMODE_DEFAULT, ok },
		GetTotalEccErrorsFunc: func(nvml.MemoryErrorType, nvml.EccCounterType) (uint64, nvml.Return) { return 0, ok },
		GetRemappedRowsFunc:   func() (int, int, bool, bool, nvml.Return) { return 0, 0, false, false, ok },
		GetMigModeFunc:        func() (int, int, nvml.Return) { return 0, 0, nvml.ERROR_NOT_SUPPORTED },
		GetAttributesFunc: func() (nvml.DeviceAttributes, nvml.Return) {
			return nvml.DeviceAttributes{MultiprocessorCount: 42}, ok
		},
	}
}

func driver(start nvml.Return, devices ...nvml.Device) nvml.Interface {
	return &mock.Interface{
		InitFunc:                       func() nvml.Return { return start },
		ShutdownFunc:                   func() nvml.Return { return nvml.SUCCESS },
		SystemGetDriverVersionFunc:     func() (string, nvml.Return) { return "535.104.05", nvml.SUCCESS },
		SystemGetCudaDriverVersionFunc: func() (int, nvml.Return) { return 12020, nvml.SUCCESS },
		DeviceGetCountFunc:             func() (int, nvml.Return) { return len(devices), nvml.SUCCESS },
		DeviceGetHandleByIndexFunc: func(i int) (nvml.Device, nvml.Return) {
			if devices[i] == nil {
				return nil, nvml.ERROR_NO_PERMISSION
			}
			return devices[i], nvml.SUCCESS
		},
		ExtensionsFunc: func() nvml.ExtendedInterface {
			return &mock.ExtendedInterface{LookupSymbolFunc: func(string) error { return nil }}
		},
	}
}

func TestDiscovery(t *testing.T) {
	t.Parallel()
	sick := a100("GPU-22222222-0")
	split := a100("GPU-33333333-0")
	sick.GetTotalEccErrorsFunc = func(nvml.MemoryErrorType, nvml.EccCounterType) (uint64, nvml.Return) {
		return 2, nvml.SUCCESS
	}
	split.GetMigModeFunc = func() (int, int, nvml.Return) { return nvml.DEVICE_MIG_ENABLE, 0, nvml.SUCCESS }
	split.GetMemoryInfoFunc = func() (nvml.Memory, nvml.Return) { return nvml.Memory{}, nvml.ERROR_NO_PERMISSION }
	split.GetMaxMigDeviceCountFunc = func() (int, nvml.Return) { return 7, nvml.SUCCESS }
	split.GetMigDeviceHandleByIndexFunc = func(i int) (nvml.Device, nvml.Return) {
		if i != 2 {
			return nil, nvml.ERROR_NOT_FOUND
		}
		return a100("MIG-aaaaaaaa-bbbb"), nvml.SUCCESS
	}
	inventory := discover(driver(nvml.SUCCESS, a100("GPU-11111111-0"), sick, split, a100("GPU-44444444-0")), t.TempDir())
	inventory.TurnOff([]string{"gpu-4444"}, nil)
	ad := inventory.ClassAd(Listing{})
	for _, wanted := range []string{
		`DetectedGPUs="GPU-11111111, MIG-aaaaaaaa-bbbb"`,
		"DriverVersion=12.20;",
		"GlobalMemoryMb=40340;",
		"ComputeUnits=108;",
		"ComputeUnits=42;",
		`DeviceName="A100Start = true"`,
		"\nCUDACapability=8.0\n",
	} {
		if !strings.Contains(ad, wanted) || inventory.State != Failed {
			t.Errorf("%s lacks %s", ad, wanted)
		}
	}
	inventory.TurnOff(nil, new("1,3"))
	if inventory.ClassAd(Listing{}) != "DetectedGPUs=0\n" {
		t.Error(inventory.Offered())
	}
}

func TestAGPUIsTurnedOffByTheNameThatAnyToolPrints(t *testing.T) {
	t.Parallel()
	const uuid = "435c65bb-5403-9278-7cb4-65b0c848fcff"
	card := a100("GPU-" + uuid)
	card.GetPciInfoFunc = func() (nvml.PciInfo, nvml.Return) { return nvml.PciInfo{Bus: 0x3b}, nvml.SUCCESS }
	for name, meansIt := range map[string]bool{
		"0":                true,
		"GPU-" + uuid:      true,
		"00000000:3B:00.0": true, // nvidia-smi
		"0000:3b:00.0":     true, // the kernel's log
		"3b:00.0":          true, // lspci
		uuid:               true, // DeviceUuid in a slot's ad
		"GPU_435c65bb":     true, // the name of its record there
		"1":                false,
		"00000001:3B:00.0": false,
		"0b:00.0":          false,
		"GPU-435c65bc":     false,
		"GPU-":             false,
	} {
		inventory := discover(driver(nvml.SUCCESS, card), t.TempDir())
		inventory.TurnOff([]string{name}, nil)
		if off := len(inventory.Offered()) == 0; off != meansIt || inventory.Has(name) != meansIt {
			t.Errorf("%s: turned off is %v, and known is %v", name, off, inventory.Has(name))
		}
	}
}

// An H200 has 143155.94 MiB for CUDA, which condor_gpu_discovery gives as 143156.
func TestMemoryIsRoundedAsHTCondorRoundsIt(t *testing.T) {
	t.Parallel()
	card := a100("GPU-11111111-0")
	card.GetMemoryInfo_v2Func = func() (nvml.Memory_v2, nvml.Return) {
		return nvml.Memory_v2{Total: 143771 << 20, Reserved: 615<<20 + 64<<10}, nvml.SUCCESS
	}
	if got := discover(driver(nvml.SUCCESS, card), t.TempDir()).Devices[0].MemoryMiB; got != 143156 {
		t.Error(got)
	}
}

func TestAHiddenDeviceHasNotFailed(t *testing.T) {
	t.Parallel()
	inventory := discover(driver(nvml.SUCCESS, nil, a100("GPU-11111111-0")), t.TempDir())
	if inventory.State != Ready || len(inventory.Offered()) != 1 {
		t.Errorf("%+v", inventory)
	}
}

func TestNoGPUIsNotNoDriver(t *testing.T) {
	t.Parallel()
	cards := t.TempDir()
	if got := discover(driver(nvml.ERROR_LIBRARY_NOT_FOUND), cards).State; got != NoGPU {
		t.Error(got)
	}
	card := filepath.Join(cards, "0000:07:00.0")
	_ = os.Mkdir(card, 0o755)
	_ = os.WriteFile(card+"/vendor", []byte("0x10de\n"), 0o644)
	_ = os.WriteFile(card+"/class", []byte("0x030200\n"), 0o644)
	for start, want := range map[nvml.Return]State{
		nvml.ERROR_LIBRARY_NOT_FOUND: NoDriver,
		nvml.ERROR_DRIVER_NOT_LOADED: NoDriver,
		nvml.ERROR_UNKNOWN:           Failed,
	} {
		if got := discover(driver(start), cards).State; got != want {
			t.Errorf("%v gives %s", start, got)
		}
	}
}
