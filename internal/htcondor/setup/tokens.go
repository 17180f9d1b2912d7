package setup

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"condor-balancer/internal/htcondor/command"
	"condor-balancer/internal/htcondor/generate"
	"condor-balancer/internal/htcondor/local"
)

// KeyFolder is where a central manager keeps the signing keys for the other kinds of host.
//
// A daemon can check a token only with the key that signed it, and whoever has a key can sign any identity. So each
// kind of host gets a key that the other kinds do not take. Root on one node can still pass for anyone on other nodes.
const KeyFolder = "/etc/condor/balancer-keys.d"

var keyedRoles = []generate.Role{generate.Schedd, generate.Execute}

func keyName(role generate.Role) string { return "balancer-" + string(role) }

// tokenFile sorts the pool's key last, since a tool offers the first token that a daemon can check.
func tokenFile(key string) string {
	return filepath.Join(command.ServiceTokens, "token."+cmp.Or(key, "pool"))
}

func identityIn(domain string) string { return command.ServiceUser + "@" + domain }

var root = command.Account{}

// writeSecret makes a file that only its owner can read, in a folder that only the owner's group can enter.
func writeSecret(path string, secret []byte, owner command.Account) error {
	if folder := filepath.Dir(path); !exists(folder) {
		//nolint:gosec // the group is the owner's own
		if err := errors.Join(os.Mkdir(folder, 0o700), os.Chown(folder, 0, owner.GID), os.Chmod(folder, 0o750)); err != nil {
			return err
		}
	}
	file, err := renameio.NewPendingFile(path, renameio.WithStaticPermissions(0o600))
	if err != nil {
		return err
	}
	defer file.Cleanup() //nolint:errcheck // it fails only to remove an empty draft
	_, err = file.Write(secret)
	if err := errors.Join(err, file.Chown(owner.UID, owner.GID)); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}

func (h *Host) addSecret(does, path string, owner command.Account, secret func(context.Context) ([]byte, error)) {
	h.plan.Steps = append(h.plan.Steps, Step{Does: does, Path: path, do: func(ctx context.Context) error {
		data, err := secret(ctx)
		if err != nil {
			return err
		}
		return writeSecret(path, data, owner)
	}})
}

// copyKey puts a role's key from the folder that the administrator named into another, and reports a change.
func (h *Host) copyKey(role generate.Role, folder string) (bool, error) {
	key, err := os.ReadFile(filepath.Join(h.Keys, keyName(role)))
	if err != nil {
		return false, fmt.Errorf("--keys: %w; copy it from %s on the central manager", err, KeyFolder)
	}
	path := filepath.Join(folder, keyName(role))
	if old, _ := os.ReadFile(path); string(old) == string(key) {
		return false, nil
	}
	h.addSecret("Install the signing key "+path, path, root, func(context.Context) ([]byte, error) { return key, nil })
	return true, nil
}

func (h *Host) issueTokens(context.Context) error {
	if !h.is(generate.Manager) {
		return nil
	}
	service, err := command.ServiceAccount()
	if err != nil {
		return err
	}
	identity := identityIn(h.knobs.trustDomain)
	h.issue(tokenFile(""), local.TokenOrder{Identity: identity}, h.knobs.poolKey, false, service)
	for _, role := range keyedRoles {
		newKey, err := h.provideKey(role)
		if err != nil {
			return err
		}
		order := local.TokenOrder{Identity: identity, KeyFolder: KeyFolder, Key: keyName(role)}
		h.issue(tokenFile(order.Key), order, filepath.Join(KeyFolder, keyName(role)), newKey, service)
	}
	return nil
}

// issue signs a token unless there is one for the same identity and key. No daemon takes one whose key was replaced.
func (h *Host) issue(path string, order local.TokenOrder, keyFile string, newKey bool, owner command.Account) {
	if old, _ := os.ReadFile(path); !newKey && strings.HasPrefix(string(old), signedBy(order.Identity, keyFile)) {
		return
	}
	h.addSecret("Sign a token for "+order.Identity+" into "+path, path, owner, func(ctx context.Context) ([]byte, error) {
		token, err := h.Tools.CreateToken(ctx, order)
		return []byte(signedBy(order.Identity, keyFile) + token + "\n"), err
	})
}

// signedBy returns the comment that starts a token's file.
func signedBy(identity, keyFile string) string {
	key, _ := os.ReadFile(keyFile) // without one, the signing fails and says so
	return fmt.Sprintf("# Signed for an identity and a key with the digest %x\n", sha256.Sum256(append(key, identity...)))
}

// provideKey makes a role's key on the first central manager. A standby is given the same ones.
func (h *Host) provideKey(role generate.Role) (isNew bool, err error) {
	if h.Keys != "" {
		return h.copyKey(role, KeyFolder)
	}
	path := filepath.Join(KeyFolder, keyName(role))
	if exists(path) {
		return false, nil
	}
	h.addSecret("Make the signing key "+path, path, root, func(context.Context) ([]byte, error) {
		return []byte(rand.Text() + rand.Text()), nil
	})
	return true, nil
}

// installKeys sees that this host's daemons can check one of the service's tokens.
func (h *Host) installKeys(context.Context) error {
	for _, role := range keyedRoles {
		switch {
		case !h.is(role) || h.is(generate.Manager):
		case h.Keys != "":
			if _, err := h.copyKey(role, h.knobs.keyFolder); err != nil {
				return err
			}
		case !exists(h.knobs.poolKey) && !exists(filepath.Join(h.knobs.keyFolder, keyName(role))):
			return fmt.Errorf("this host has no key with which to check the balancer's token; "+
				"copy %s from the central manager into a folder, and name that with --keys",
				filepath.Join(KeyFolder, keyName(role)))
		}
	}
	return nil
}

// introduceToSchedd sees that the schedd has a record of the balancer, without which it obeys no superuser.
func (h *Host) introduceToSchedd(ctx context.Context) error {
	if !h.is(generate.Schedd) {
		return nil
	}
	identity := identityIn(h.knobs.trustDomain)
	schedd, err := h.Tools.LocalSchedd(ctx)
	if err != nil || !h.knobs.running {
		h.plan.note("Run setup again once the schedd runs, so that it gets a record of " + identity + ".")
		return nil //nolint:nilerr // a host may be set up before HTCondor first starts
	}
	known := func(ctx context.Context) bool {
		known, _ := h.Tools.KnowsUser(ctx, schedd.Name, identity) // in doubt, it is added again
		return known
	}
	if known(ctx) {
		return nil
	}
	h.plan.add("Give the schedd a record of "+identity+", if need be with a held job that is removed at once",
		func(ctx context.Context) error {
			// This works in neither 23.x, 24.0.1 and 24.0.2, nor 24.1 and 24.2.
			if h.Tools.AddUser(ctx, identity) == nil && known(ctx) {
				return nil
			}
			return h.submitAs(ctx, identity)
		})
	return nil
}

func (h *Host) submitAs(ctx context.Context, identity string) error {
	account, err := command.ServiceAccount()
	if err != nil {
		return err
	}
	order := local.TokenOrder{Identity: identity, Lifetime: 5 * time.Minute}
	if exists(filepath.Join(h.knobs.keyFolder, keyName(generate.Schedd))) {
		order.Key = keyName(generate.Schedd)
	}
	token, err := h.Tools.CreateToken(ctx, order)
	if err != nil {
		return err
	}
	account.Tokens = filepath.Join("/run", "condor-balancer-"+rand.Text())
	defer os.RemoveAll(account.Tokens)
	if err := writeSecret(filepath.Join(account.Tokens, "token"), []byte(token+"\n"), account); err != nil {
		return err
	}
	return h.Tools.SubmitAndRemove(ctx, account)
}
