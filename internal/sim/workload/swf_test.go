package workload_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"condor-balancer/internal/sim/workload"
)

func TestEveryKindOfLineEndGivesTheSameTrace(t *testing.T) {
	t.Parallel()
	const job = "1 60 0 3600 2 -1 -1 2 -1 -1 1 2 1 -1 1 -1 -1 -1"
	for _, end := range []string{"\n", "\r\n", "\r"} {
		read := func(last string) (*workload.Trace, error) {
			path := filepath.Join(t.TempDir(), "log.swf")
			// It is longer than a reader's buffer.
			if err := os.WriteFile(path, []byte(strings.Repeat(job+end, 5000)+last), 0o600); err != nil {
				t.Fatal(err)
			}
			return workload.ReadTrace(path)
		}
		if trace, err := read(""); err != nil || trace.Jobs() != 5000 {
			t.Errorf("with %q there are %d jobs: %v", end, trace.Jobs(), err)
		}
		if _, err := read(job + " " + job + end); err == nil || !strings.Contains(err.Error(), "log.swf:5001: there are 36") {
			t.Errorf("with %q, two jobs on a line give %v", end, err)
		}
	}
}
