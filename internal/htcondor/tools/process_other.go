//go:build !linux

package tools

import "syscall"

func diesWithUs() *syscall.SysProcAttr { return &syscall.SysProcAttr{} }
