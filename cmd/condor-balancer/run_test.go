package main

import (
	"bufio"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// logOfTwoCycles runs the daemon against a collector that never answers, and returns its log and its state folder.
func logOfTwoCycles(t *testing.T, config string) (log, state string) {
	t.Helper()
	folder := t.TempDir()
	state = filepath.Join(folder, "state")
	config = "BALANCER_INTERVAL = 1\nBALANCER_TOOL_TIMEOUT = 1\nBALANCER_STATE_DIR = " + state + "\n" + config
	const hangs = "#!/bin/sh\nexec /bin/sleep 100\n"
	for name, text := range map[string]string{
		"condor_status": hangs,
		"condor_q":      hangs,
		"balancer.conf": config,
	} {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	// That is less than the default of either knob.
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Second)
	daemon := exec.CommandContext(ctx, "condor-balancer", "run", "--config", filepath.Join(folder, "balancer.conf"))
	daemon.Env = []string{"PATH=" + folder}
	output, err := daemon.StderrPipe()
	if err != nil || daemon.Start() != nil {
		t.Fatal("the daemon did not start")
	}
	defer daemon.Wait() //nolint:errcheck // it is killed
	defer cancel()
	for lines := bufio.NewScanner(output); lines.Scan(); {
		log += lines.Text() + "\n"
		if strings.Count(log, "did not answer within 1s") == 2 {
			return log, state
		}
	}
	t.Fatalf("the daemon ended after\n%s", log)
	return "", ""
}

func TestTheKnobsOfTheService(t *testing.T) {
	t.Parallel()
	for config, c := range map[string]struct{ has, lacks string }{
		"BALANCER_LISTEN = none":                             {has: "[INFO]", lacks: "listening"},
		"BALANCER_LISTEN = none\nBALANCER_LOG_LEVEL = error": {has: "[ERROR]", lacks: "[INFO]"},
		"BALANCER_LISTEN = none\nBALANCER_LOG_FORMAT = json": {has: `"@level":"error"`, lacks: "[ERROR]"},
	} {
		t.Run(config, func(t *testing.T) {
			t.Parallel()
			log, state := logOfTwoCycles(t, config)
			if !strings.Contains(log, c.has) || strings.Contains(log, c.lacks) {
				t.Errorf("the log is\n%s", log)
			}
			if _, err := os.Stat(filepath.Join(state, "journal.db")); err != nil {
				t.Error(err)
			}
		})
	}
}
