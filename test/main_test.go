package test

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
	"testing"
)

// program is the built condor-balancer, in a folder that a test pool's user can read.
var program string

var checkout = flag.String("checkout", "..", "test the program of this checkout, to see a test fail on an older one")

func TestMain(m *testing.M) {
	flag.Parse()
	// Under root the pools run as another user, who must be able to reach their files.
	syscall.Umask(0o022)
	if os.Geteuid() == 0 {
		os.Unsetenv("TMPDIR")
	}
	// Pool tests mostly wait, so more of them fit than there are cores.
	if parallel := flag.Lookup("test.parallel"); parallel.Value.String() == strconv.Itoa(runtime.GOMAXPROCS(0)) {
		_ = parallel.Value.Set(strconv.Itoa(max(8, runtime.GOMAXPROCS(0))))
	}
	if err := buildAndRun(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func buildAndRun(m *testing.M) error {
	folder, err := os.MkdirTemp("", "condor-balancer-bin-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	program = filepath.Join(folder, "condor-balancer")
	build := exec.Command("go", "build", "-o", program, "./cmd/condor-balancer")
	build.Dir = *checkout
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("go build: %w\n%s", err, output)
	}
	if err := os.Chmod(folder, 0o755); err != nil {
		return err
	}
	m.Run()
	return nil
}
