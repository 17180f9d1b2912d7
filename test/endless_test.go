package test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/klauspost/compress/zstd"
)

// bomb writes a small file that expands to a start, and then to 8 GiB of one piece of text.
func bomb(t *testing.T, start, piece string) string {
	t.Helper()
	encoder := must(zstd.NewWriter(nil))
	block := bytes.Repeat([]byte(piece), 8<<20/len(piece))
	frames := append(encoder.EncodeAll([]byte(start), nil), bytes.Repeat(encoder.EncodeAll(block, nil), 1024)...)
	return saved(t, string(frames))
}

func saved(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "input")
	write(t, path, text)
	return path
}

func TestInputWithoutEndIsRefused(t *testing.T) {
	t.Parallel()
	const slot = "MyType = \"Machine\"\nName = \"slot1@a\"\nMachine = \"a\"\n" +
		"Cpus = 1\nMemory = 1\nState = \"Unclaimed\"\n\n"
	var chain strings.Builder
	for i := range 100_000 {
		fmt.Fprintf(&chain, "M%d = $(M%d) x\n", i, i+1)
	}
	check := func(config string) []string { return []string{"config", "check", "--config", saved(t, config)} }
	for name, c := range map[string]struct {
		arguments []string
		limit     string
	}{
		"a problem":         {[]string{"solve", "/dev/zero"}, "256 MiB"},
		"a config":          {[]string{"config", "check", "--config", "/dev/zero"}, "64 MiB"},
		"one ad":            {[]string{"plan", bomb(t, "", slot)}, "1000 ads"},
		"one JSON ad":       {[]string{"plan", bomb(t, "[", `{"MyType": "Submitter", "Name": "a"},`)}, "1000 ads"},
		"one finished job":  {[]string{"simulate", "--workload", bomb(t, "", "ClusterId = 1\nQDate = 1\n\n")}, "1000 ads"},
		"one attribute":     {[]string{"plan", bomb(t, "", "A = 1\n")}, "20000 attributes"},
		"blank lines":       {[]string{"status", bomb(t, "", "\n")}, "16 MiB"},
		"comments":          {[]string{"status", bomb(t, slot, "# nothing\n")}, "16 MiB"},
		"blank JSON":        {[]string{"status", bomb(t, "[", " \n")}, "16 MiB"},
		"commas":            {[]string{"status", bomb(t, "[{", ",")}, "16 MiB"},
		"blank XML":         {[]string{"status", bomb(t, "<classads>", "<!-- -->\n")}, "16 MiB"},
		"a blank trace":     {[]string{"simulate", "--workload", bomb(t, "; a trace\n", "\n")}, "lines"},
		"a macro that adds": {check(strings.Repeat("A = $(A) $(B)\n", 100_000)), "256 MiB"},
		"a chain of macros": {check(chain.String()), "2000000 times"},
		"a long value":      {check("BALANCER_MODE = " + strings.Repeat("x", 1<<20) + "\n"), "observe"},
	} {
		command := exec.Command(program, c.arguments...)
		command.Env = append(os.Environ(), "CONDOR_BALANCER_CONFIG=/dev/null")
		said, _ := command.CombinedOutput()
		state := command.ProcessState
		peakMiB := state.SysUsage().(*syscall.Rusage).Maxrss >> 10
		t.Logf("%s: %v, %d MiB", name, state.UserTime()+state.SystemTime(), peakMiB)
		if state.ExitCode() != 1 || !bytes.Contains(said, []byte(c.limit)) || len(said) > 1000 || peakMiB > 1024 {
			t.Errorf("%s: %v in %d MiB, with %d bytes: %.300s", name, state, peakMiB, len(said), said)
		}
	}
}

func TestOneSignalEndsACommandThatWaitsForInput(t *testing.T) {
	t.Parallel()
	pipe := filepath.Join(t.TempDir(), "pipe")
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		t.Fatal(err)
	}
	reader := background(t, exec.Command(program, "plan", "--config", "/dev/null", pipe))
	// This returns once the command has opened the other end.
	defer must(os.OpenFile(pipe, os.O_WRONLY, 0)).Close()
	_ = reader.Process.Signal(syscall.SIGTERM)
	reader.await("interrupted")
}
