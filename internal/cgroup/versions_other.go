//go:build !linux

package cgroup

// There are no cgroups for Open to find, so no controller is ever used.

func newV1(string) controller { return nil }

func newV2(string) controller { return nil }
