package setup

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"condor-balancer/internal/htcondor/generate"
	"condor-balancer/internal/policy/load"
)

func generated(t *testing.T, role generate.Role) string {
	t.Helper()
	settings, err := load.Source{Text: "BALANCER_MODE = act", Simulated: true}.Load()
	if err != nil {
		t.Fatal(err)
	}
	return settings.Generated(role).Text
}

func TestConfigIsTakenBackUnlessHTCondorHasLoadedIt(t *testing.T) {
	t.Parallel()
	older, newer := generated(t, generate.Schedd), generated(t, generate.Execute)
	refusal := errors.New("refused")
	for name, c := range map[string]struct {
		loading         error
		replaced, added string
	}{
		"the load fails":     {loading: refusal, replaced: older},
		"a later step fails": {replaced: newer, added: newer},
	} {
		replaced, added := filepath.Join(t.TempDir(), "replaced.conf"), filepath.Join(t.TempDir(), "added.conf")
		h := &Host{plan: &Plan{}}
		_, replacing := h.replace(added, newer)
		if err := errors.Join(replacing, writePublic(replaced, older)); err != nil {
			t.Fatal(err)
		}
		if _, err := h.replace(replaced, newer); err != nil {
			t.Fatal(err)
		}
		h.plan.Steps = append(h.plan.Steps, Step{loads: true, do: func(context.Context) error { return c.loading }})
		h.plan.add("Start the service", func(context.Context) error { return refusal })

		if err := h.plan.Apply(t.Context()); !errors.Is(err, refusal) {
			t.Errorf("%s: the plan ends with %v", name, err)
		}
		for path, want := range map[string]string{replaced: c.replaced, added: c.added} {
			if got, _ := os.ReadFile(path); string(got) != want {
				t.Errorf("%s: %s has %.80q", name, filepath.Base(path), got)
			}
		}
	}
}

func TestAFileWithTheSitesOwnSettingsIsNeitherReplacedNorRemoved(t *testing.T) {
	t.Parallel()
	ours := generated(t, generate.Schedd)
	for text, isOurs := range map[string]bool{ours: true, "START = true\n": false} {
		path := filepath.Join(t.TempDir(), "99-balancer-schedd.conf")
		if err := writePublic(path, text); err != nil {
			t.Fatal(err)
		}
		h := &Host{plan: &Plan{}}
		replaces, replaceErr := h.replace(path, "")
		removes, removeErr := h.remove(path)
		if replaces != isOurs || removes != isOurs || (replaceErr == nil) != isOurs || (removeErr == nil) != isOurs {
			t.Errorf("%.20q: replaced %v (%v), removed %v (%v)", text, replaces, replaceErr, removes, removeErr)
		}
	}
}

func TestTheNegotiatorsConfigIsKeptOnlyWhereRootAloneWrites(t *testing.T) {
	t.Parallel()
	open := t.TempDir()
	if err := os.Chmod(open, 0o777); err != nil {
		t.Fatal(err)
	}
	for folder, isSafe := range map[string]bool{"/etc": true, open: false} {
		kept := filepath.Join(folder, "negotiator.conf")
		settings, err := load.Source{Text: "BALANCER_NEGOTIATOR_CONFIG = " + kept, Simulated: true}.Load()
		if err != nil {
			t.Fatal(err)
		}
		h := &Host{Settings: settings, plan: &Plan{}}
		if place, err := h.placeFor(generate.Manager); (place == kept) != isSafe || (err == nil) != isSafe {
			t.Errorf("in %s, the place is %q: %v", folder, place, err)
		}
	}
}
