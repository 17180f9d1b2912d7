//go:build linux

package main

import (
	"bufio"
	"encoding/json"
	"os"
	"os/exec"
	"time"

	"golang.org/x/sys/unix"
)

// serve runs the shell scripts that arrive on a serial port, and answers with what they printed and their status.
func serve(port string) {
	line := must(os.OpenFile(port, os.O_RDWR|unix.O_NOCTTY, 0))
	raw := unix.Termios{Cflag: unix.CS8 | unix.CREAD | unix.CLOCAL | unix.B115200}
	raw.Cc[unix.VMIN] = 1
	check(unix.IoctlSetTermios(int(line.Fd()), unix.TCSETS, &raw))
	type answer struct {
		Output string
		Status int
	}
	answers := json.NewEncoder(line)
	check(answers.Encode(answer{Output: "booted"}))
	for scripts := json.NewDecoder(bufio.NewReader(line)); ; {
		var script string
		check(scripts.Decode(&script))
		command := exec.Command("bash", "-e", "-o", "pipefail", "-c", script)
		command.Dir = "/root"
		command.WaitDelay = time.Second
		output, _ := command.CombinedOutput() // the status tells
		check(answers.Encode(answer{string(output), command.ProcessState.ExitCode()}))
	}
}
