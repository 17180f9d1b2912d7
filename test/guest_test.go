package test

import (
	"bytes"
	"context"
	"debug/elf"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/cavaliergopher/cpio"
)

// initramfs is the guest's root folder.
type initramfs struct {
	archive *cpio.Writer
	has     map[string]bool
}

func (r *initramfs) entry(path string, mode cpio.FileMode, data []byte) {
	if r.has[path] || path == "/" {
		return
	}
	r.entry(filepath.Dir(path), cpio.TypeDir|0o755, nil)
	r.has[path] = true
	if err := r.archive.WriteHeader(&cpio.Header{Name: path[1:], Mode: mode, Size: int64(len(data))}); err != nil {
		panic(err)
	}
	must(r.archive.Write(data))
}

func (r *initramfs) file(path, source string) {
	r.entry(path, cpio.TypeReg|0o755, must(os.ReadFile(source)))
}

// program adds a file of an unpacked HTCondor at its own path, with its loader and libraries.
func (r *initramfs) program(path, prefix string) {
	if r.has[path] {
		return
	}
	r.file(path, path)
	binary := must(elf.Open(path))
	defer binary.Close()
	for _, library := range append(must(binary.ImportedLibraries()), "ld-linux-x86-64.so.2") {
		for _, folder := range []string{"lib/x86_64-linux-gnu", "lib", "lib/condor"} {
			if _, err := os.Stat(filepath.Join(prefix, folder, library)); err == nil {
				r.program(filepath.Join(prefix, folder, library), prefix)
			}
		}
	}
}

// boot runs scenarios of test/guest under a real kernel in qemu. settings become the environment of its init.
func boot(t testing.TB, memory, scenarios string, prepare func(*initramfs), settings ...string) {
	t.Helper()
	if _, err := exec.LookPath("qemu-system-x86_64"); err != nil || testing.Short() || runtime.GOOS != "linux" {
		unavailable(t, "a guest needs Linux, qemu-system-x86_64, and no -short")
	}
	kernel := prepared(t, "./unpack-kernel")
	folder := t.TempDir()
	var image bytes.Buffer
	r := &initramfs{archive: cpio.NewWriter(&image), has: map[string]bool{}}
	build := exec.Command("go", "build", "-ldflags=-s", "-o", folder, "./guest", "../cmd/condor-balancer")
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOARCH=amd64")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	r.file("/init", folder+"/guest")
	r.file("/usr/bin/condor-balancer", folder+"/condor-balancer")
	for _, name := range []string{"hog", "condor_status", "condor_config_val"} {
		r.entry("/usr/bin/"+name, cpio.TypeSymlink|0o777, []byte("/init"))
	}
	if prepare != nil {
		prepare(r)
	}
	if err := r.archive.Close(); err != nil {
		t.Fatal(err)
	}
	write(t, folder+"/initramfs", image.String())
	write(t, folder+"/disk", "")
	if err := os.Truncate(folder+"/disk", 1<<30); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 8*time.Minute+time.Duration(*guestRounds)*time.Minute)
	defer cancel()
	console, err := exec.CommandContext(
		ctx,
		"qemu-system-x86_64",
		"-accel",
		"tcg",
		"-cpu",
		"max",
		"-m",
		memory,
		"-nodefaults",
		"-no-reboot",
		"-display",
		"none",
		"-serial",
		"stdio",
		"-kernel",
		kernel,
		"-initrd",
		folder+"/initramfs",
		"-drive",
		"if=none,id=disk,format=raw,file="+folder+"/disk",
		"-device",
		"nvme,drive=disk,serial=1",
		"-append",
		"console=ttyS0 loglevel=1 panic=-1 transparent_hugepage=never scenarios="+scenarios+" "+strings.Join(settings, " "),
	).CombinedOutput()
	for line := range strings.Lines(string(console)) {
		if strings.HasPrefix(line, "NOTE") {
			t.Log(strings.TrimSpace(line))
		}
	}
	if err != nil || bytes.Count(console, []byte("PASS ")) != strings.Count(scenarios, ",")+1 {
		t.Errorf("%v\n%s", err, console)
	}
}

var (
	guestRounds  = flag.Int("rounds", 2, "how often a job borrows too much, for each cgroup version and agent state")
	guestDaemons = flag.Bool("daemons", false, "also test the memory limits in a guest with HTCondor's real daemons")
)

// The guests are not parallel with the pools, since emulation takes a whole core and their scenarios race the kernel.
func TestSoftMemoryLimits(t *testing.T) {
	for _, version := range []string{"1", "2"} {
		t.Run("v"+version, func(t *testing.T) {
			t.Parallel()
			scenarios := "alive,slow,dead,release,cache" + map[string]string{"2": ",strangers"}[version]
			boot(t, "512", scenarios, nil, "cgroups="+version, fmt.Sprint("rounds=", *guestRounds))
		})
	}
	if *guestDaemons {
		t.Run("htcondor", withRealDaemons)
	}
}

func withRealDaemons(t *testing.T) {
	prefix := htcondor(t, "25")
	if prefix == "/usr" {
		unavailable(t, "the guest takes an unpacked HTCondor, not an installed one")
	}
	boot(t, "1280", "htcondor", func(r *initramfs) {
		for _, name := range strings.Fields("master collector negotiator schedd shadow startd starter procd") {
			r.program(prefix+"/sbin/condor_"+name, prefix)
		}
		for _, name := range strings.Fields("submit q status config_val") {
			r.program(prefix+"/bin/condor_"+name, prefix)
		}
		// OpenSSL loads this one by itself.
		const legacy = "/lib/x86_64-linux-gnu/ossl-modules/legacy.so"
		r.file("/usr"+legacy, prefix+legacy)
	}, "prefix="+prefix)
}

func BenchmarkAgent(b *testing.B) { boot(b, "1024", "overhead", nil) }
