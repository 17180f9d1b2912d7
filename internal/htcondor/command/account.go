package command

import (
	"errors"
	"fmt"
	"os/exec"
	"os/user"
	"strconv"
	"syscall"
)

// The service's user and the folder of its tokens, as its unit has them.
const (
	ServiceUser   = "condor-balancer"
	ServiceTokens = "/etc/condor/balancer-tokens.d" //nolint:gosec // a path, not a secret
)

// Account is a user, and the tokens with which it is known to the pool.
type Account struct {
	UID, GID int
	Tokens   string
}

// ServiceAccount returns the account under which the packaged daemon runs.
func ServiceAccount() (Account, error) {
	u, err := user.Lookup(ServiceUser)
	if err != nil {
		return Account{}, fmt.Errorf("%w; the package makes that user", err)
	}
	uid, uidErr := strconv.Atoi(u.Uid)
	gid, gidErr := strconv.Atoi(u.Gid)
	return Account{uid, gid, ServiceTokens}, errors.Join(uidErr, gidErr)
}

// As returns a runner that runs the tools under an account. It takes root.
func (r *Runner) As(account Account) *Runner {
	other := NewRunner(r.Timeout())
	other.account = &account
	return other
}

func (a *Account) apply(command *exec.Cmd) {
	if a == nil {
		return
	}
	command.SysProcAttr.Credential = &syscall.Credential{Uid: uint32(a.UID), Gid: uint32(a.GID)}
	command.Dir = "/"
	command.Env = append(command.Env,
		"_CONDOR_SEC_TOKEN_DIRECTORY="+a.Tokens, "_CONDOR_SEC_CLIENT_AUTHENTICATION_METHODS=IDTOKENS")
}
