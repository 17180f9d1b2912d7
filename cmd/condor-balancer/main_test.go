package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"condor-balancer": main}) }

func TestScripts(t *testing.T) {
	t.Parallel()
	here, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir: "testdata", RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			// Only our own program is on PATH, so no script can reach a real pool.
			env.Setenv("PATH", filepath.SplitList(env.Getenv("PATH"))[0])
			env.Setenv("EXAMPLES", filepath.Join(here, "../../examples"))
			env.Setenv("NEWLINE", "\n")
			env.Setenv("RETURN", "\r")
			env.Setenv("SITES", filepath.Join(here, "testdata/sites"))
			env.Setenv("CONDOR_BALANCER_CONFIG", os.DevNull)
			env.Setenv("_CONDOR_BALANCER_STATE_DIR", filepath.Join(env.WorkDir, "state"))
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"status": exitStatus},
	})
}

// exitStatus runs "status CODE ARGUMENT..." and checks the program's exit status.
func exitStatus(ts *testscript.TestScript, _ bool, arguments []string) {
	if err := ts.Exec("condor-balancer", arguments[1:]...); err == nil || err.Error() != "exit status "+arguments[0] {
		ts.Fatalf("the program ended with %v", err)
	}
}
