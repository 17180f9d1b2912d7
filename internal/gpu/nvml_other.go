//go:build !linux || !cgo

package gpu

// Discover can only tell whether there is a card, since NVIDIA's library is loaded through cgo.
func Discover() Inventory { return withoutDriver(PCIDevices, "this program was built without cgo") }
