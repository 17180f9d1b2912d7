//go:build linux

// Guest is the init of a test machine, and under other names its jobs and its stand-in for HTCondor's tools.
// On a machine with systemd, it takes the test's commands instead.
// It changes mounts and cgroups, so it refuses to be an init anywhere but as process 1.
package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

func main() {
	switch filepath.Base(os.Args[0]) {
	case "hog":
		hog(os.Args[1:])
	case "condor_status":
		locked(func() { fmt.Print(read(adFile), "\n", read(slotsFile), "\n") })
	case "condor_config_val":
		fmt.Println(map[string]string{"BASE_CGROUP": "htcondor", "STARTD_ADDRESS_FILE": addressFile}[os.Args[len(os.Args)-1]])
	default:
		if os.Getpid() == 1 {
			boot(os.Getenv("scenarios"))
		} else if len(os.Args) == 3 && os.Args[1] == "serve" {
			serve(os.Args[2])
		}
	}
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func read(path string) string {
	data, _ := os.ReadFile(path)
	return strings.TrimSpace(string(data))
}

func write(path, text string) {
	check(os.MkdirAll(filepath.Dir(path), 0o755))
	check(os.WriteFile(path, []byte(text), 0o644))
}

func mount(kind, target, options string) {
	check(os.MkdirAll(target, 0o755))
	check(unix.Mount(kind, target, kind, 0, options))
}

func await(what string, limit time.Duration, holds func() bool) {
	for deadline := time.Now().Add(limit); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			panic("gave up waiting until " + what)
		}
	}
}

// kernelLog returns the last of the kernel's messages, which say whom the OOM killer took and why.
func kernelLog() string {
	text := make([]byte, 16<<10)
	return string(text[:must(unix.Klogctl(unix.SYSLOG_ACTION_READ_ALL, text))])
}

func boot(list string) {
	defer unix.Reboot(unix.LINUX_REBOOT_CMD_POWER_OFF) //nolint:errcheck // the host has a time limit
	mount("proc", "/proc", "")
	mount("sysfs", "/sys", "")
	mount("devtmpfs", "/dev", "")
	check(os.Setenv("PATH", "/usr/bin"))
	if os.Getenv("cgroups") == "1" {
		mount("tmpfs", "/sys/fs/cgroup", "")
		mount("cgroup", "/sys/fs/cgroup/memory", "memory")
	} else {
		mount("cgroup2", "/sys/fs/cgroup", "")
		write("/sys/fs/cgroup/cgroup.subtree_control", "+memory +cpu +io +pids")
	}
	scenarios := map[string]func(){
		"alive":     func() { contend(alive) },
		"slow":      func() { contend(slow) },
		"dead":      func() { contend(dead) },
		"release":   release,
		"cache":     cache,
		"strangers": strangers,
		"overhead":  cost,
		"htcondor":  withHTCondor,
	}
	for name := range strings.SplitSeq(list, ",") {
		func() {
			defer func() {
				if failure := recover(); failure != nil {
					fmt.Println("FAIL", name, failure)
					fmt.Println(kernelLog())
				} else {
					fmt.Println("PASS", name)
				}
			}()
			scenarios[name]()
		}()
	}
}
