//go:build linux

package cgroup

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/containerd/cgroups/v3/cgroup1"
	v1stats "github.com/containerd/cgroups/v3/cgroup1/stats"
	"github.com/containerd/cgroups/v3/cgroup2"
	"github.com/opencontainers/runtime-spec/specs-go"
)

func newV1(mount string) controller { return v1{mount} }

func newV2(mount string) controller { return v2{mount} }

type v2 struct{ mount string }

func (c v2) load(group string) (*cgroup2.Manager, error) {
	return cgroup2.Load(group, cgroup2.WithMountpoint(c.mount))
}

func (c v2) held(group string) (Bytes, error) {
	manager, err := c.load(group)
	if err != nil {
		return 0, err
	}
	stats, err := manager.StatFiltered(cgroup2.StatMemory)
	if err != nil {
		return 0, err
	}
	m := stats.GetMemory()
	return Bytes(m.GetAnon() + m.GetShmem() + m.GetKernelStack() + m.GetSlabUnreclaimable() + m.GetSock()), nil
}

func (c v2) update(group string, memory cgroup2.Memory) error {
	manager, err := c.load(group)
	if err != nil {
		return err
	}
	return manager.Update(&cgroup2.Resources{Memory: &memory})
}

func (c v2) protect(group string, amount Bytes) error {
	return c.update(group, cgroup2.Memory{Low: new(int64(amount))})
}

func (c v2) limit(group string, amount Bytes) error {
	return c.update(group, cgroup2.Memory{Max: new(int64(amount))})
}

func (c v2) forbidSwap(group string) error {
	return c.update(group, cgroup2.Memory{Swap: new(int64(0))})
}

func (c v2) killSingly(group string) error {
	return os.WriteFile(filepath.Join(c.mount, group, "memory.oom.group"), []byte("0"), 0o600)
}

type v1 struct{ mount string }

func (c v1) held(group string) (Bytes, error) {
	stats := &v1stats.Metrics{}
	memory := cgroup1.NewMemory(c.mount, cgroup1.IgnoreModules("memsw", "kmem", "kmem.tcp"))
	if err := memory.Stat(group, stats); err != nil {
		return 0, err
	}
	// Shared memory is on the lists of anonymous pages, though not in the RSS.
	m := stats.GetMemory()
	return Bytes(max(m.GetTotalRSS(), m.GetTotalActiveAnon()+m.GetTotalInactiveAnon()+m.GetTotalUnevictable())), nil
}

func (c v1) update(group string, memory specs.LinuxMemory) error {
	return cgroup1.NewMemory(c.mount).Update(group, &specs.LinuxResources{Memory: &memory})
}

func (c v1) protect(group string, amount Bytes) error {
	return c.update(group, specs.LinuxMemory{Reservation: new(int64(amount))})
}

func (c v1) limit(group string, amount Bytes) error {
	memory, withSwap := specs.LinuxMemory{Limit: new(int64(amount))}, specs.LinuxMemory{Swap: new(int64(amount))}
	if _, err := os.Stat(filepath.Join(c.mount, "memory", group, "memory.memsw.limit_in_bytes")); err != nil {
		return c.update(group, memory)
	}
	// The limit on memory and swap together can never be below the other, so it goes up first and comes down last.
	if c.update(group, withSwap) == nil {
		return c.update(group, memory)
	}
	return errors.Join(c.update(group, memory), c.update(group, withSwap))
}

// forbidSwap reaches the jobs that start later, which inherit it.
func (c v1) forbidSwap(group string) error {
	return os.WriteFile(filepath.Join(c.mount, "memory", group, "memory.swappiness"), []byte("0"), 0)
}

// killSingly has nothing to do, since version 1 never kills a group.
func (v1) killSingly(string) error { return nil }
