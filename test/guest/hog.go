//go:build linux

package main

import (
	"bufio"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const mib = 1 << 20

// hog obeys orders, from its arguments and then its input: "grow=MIB", its slow form "creep=MIB", "cache=MIB" and
// "after=FILE".
func hog(orders []string) {
	obey := func(order string) {
		verb, object, _ := strings.Cut(order, "=")
		size, _ := strconv.Atoi(object)
		switch verb {
		case "grow", "creep":
			for range size {
				must(unix.Mmap(-1, 0, mib, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS|unix.MAP_POPULATE))
				if verb == "creep" {
					time.Sleep(200 * time.Millisecond)
				}
			}
		case "cache":
			// The disk stays open, since its cache goes with its last reader.
			disk := must(unix.Open("/dev/nvme0n1", unix.O_RDONLY, 0))
			buffer := make([]byte, mib)
			for range size {
				must(unix.Read(disk, buffer))
			}
		case "after":
			await(object+" exists", time.Hour, func() bool { return read(object) != "" })
		}
		fmt.Println("done")
	}
	for _, order := range orders {
		obey(order)
	}
	for input := bufio.NewScanner(os.Stdin); input.Scan(); {
		obey(input.Text())
	}
	time.Sleep(time.Hour)
}
