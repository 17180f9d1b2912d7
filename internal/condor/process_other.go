//go:build !linux

package condor

import "syscall"

func diesWithUs() *syscall.SysProcAttr { return nil }
