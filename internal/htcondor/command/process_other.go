//go:build !linux

package command

import "syscall"

func diesWithUs() *syscall.SysProcAttr { return &syscall.SysProcAttr{} }
