package command

import "syscall"

// diesWithUs keeps a tool from acting after we were killed, when the next run may already have withdrawn the move.
func diesWithUs() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
