package setup

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"condor-balancer/internal/htcondor/command"
	"condor-balancer/internal/htcondor/local"
)

func TestATokenIsSignedAgainForAnotherKeyOrIdentity(t *testing.T) {
	t.Parallel()
	key, token := filepath.Join(t.TempDir(), "key"), filepath.Join(t.TempDir(), "token")
	if err := os.WriteFile(key, []byte("first"), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(token, []byte(signedBy("b@test", key)+"token\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		key, identity string
		steps         int
	}{{"first", "b@test", 0}, {"first", "b@other", 1}, {"second", "b@test", 1}} {
		if err := os.WriteFile(key, []byte(c.key), 0o600); err != nil {
			t.Fatal(err)
		}
		h := &Host{plan: &Plan{}}
		if h.issue(token, local.TokenOrder{Identity: c.identity}, key, false, root); len(h.plan.Steps) != c.steps {
			t.Errorf("%+v: the steps are %+v", c, h.plan.Steps)
		}
	}
}

func TestOnlyItsOwnerCanReadAKey(t *testing.T) {
	t.Parallel()
	key := filepath.Join(t.TempDir(), "key")
	me := command.Account{UID: os.Getuid(), GID: os.Getgid()}
	if err := errors.Join(writePublic(key, "an older one"), writeSecret(key, []byte("secret"), me)); err != nil {
		t.Fatal(err)
	}
	if info, err := os.Stat(key); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the key is %v: %v", info, err)
	}
}
