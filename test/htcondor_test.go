// Package test holds the tests that need real HTCondor, the whole program or a peer.
package test

import (
	"bytes"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// unavailable skips a test on a machine that cannot run it. In CI that is a failure.
func unavailable(t testing.TB, why string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatal(why)
	}
	t.Skip(why)
}

// htcondor returns the folder that holds bin/ and sbin/ of a real HTCondor of that series.
func htcondor(t testing.TB, series string) string {
	t.Helper()
	if testing.Short() {
		unavailable(t, "-short leaves out the tests that need HTCondor")
	}
	var problem bytes.Buffer
	unpack := exec.Command("./unpack-htcondor", series)
	unpack.Stderr = &problem
	prefix, err := unpack.Output()
	if err != nil {
		unavailable(t, "no HTCondor "+series+": "+err.Error()+": "+problem.String())
	}
	return strings.TrimSpace(string(prefix))
}
