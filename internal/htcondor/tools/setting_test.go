package tools

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

// The answers are those of 23.9.6 and 25.14.1, which both exit with 0.
func TestAKnobThatADaemonLacksHasNoValue(t *testing.T) {
	folder := t.TempDir()
	t.Setenv("PATH", folder)
	const tool = "#!/bin/sh\ncase $3 in SPOOL) echo /var/spool;; *) echo 'Not defined';; esac\n"
	if err := os.WriteFile(filepath.Join(folder, "condor_config_val"), []byte(tool), 0o700); err != nil {
		t.Fatal(err)
	}
	for knob, want := range map[string]string{"SPOOL": "/var/spool", "BalancerConfig": ""} {
		if got, err := New(time.Minute).Setting(t.Context(), "<127.0.0.1:1>", knob); got != want || err != nil {
			t.Errorf("%s is %q, with %v", knob, got, err)
		}
	}
}
