package setup

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"condor-balancer/internal/htcondor/config"
	"condor-balancer/internal/htcondor/generate"
	"condor-balancer/internal/htcondor/tools"
	"condor-balancer/internal/policy/load"
)

// Host is the machine that is set up.
type Host struct {
	Tools    *tools.Client
	Settings *load.Settings
	// Roles, if empty, are those of DAEMON_LIST.
	Roles []generate.Role
	// Keys is a folder with signing keys from the central manager, or "".
	Keys string

	plan    *Plan
	knobs   knobs
	changed map[generate.Role]bool // whose generated config is written or removed
}

// knobs is what matters here of HTCondor's config.
type knobs struct {
	configFolder, trustDomain string
	keyFolder, poolKey        string
	running                   bool
}

// begin reads HTCondor's config, and returns a plan with no steps.
func (h *Host) begin(ctx context.Context) (*Plan, error) {
	var err error
	read := func(knob string) []string {
		var value string
		if err == nil {
			value, err = h.Tools.FileSetting(ctx, "MASTER", knob)
		}
		return append(config.List(value), "")
	}
	daemons := read("DAEMON_LIST")
	folders := read("LOCAL_CONFIG_DIR")
	h.knobs = knobs{
		configFolder: folders[max(len(folders)-2, 0)], // the last that HTCondor reads
		trustDomain:  read("TRUST_DOMAIN")[0],
		keyFolder:    read("SEC_PASSWORD_DIRECTORY")[0],
		poolKey:      read("SEC_TOKEN_POOL_SIGNING_KEY_FILE")[0],
		running:      exists(read("MASTER_ADDRESS_FILE")[0]),
	}
	if err != nil {
		return nil, err
	}
	if h.knobs.configFolder == "" {
		return nil, errors.New("HTCondor's LOCAL_CONFIG_DIR is not set, so there is no folder for our config")
	}
	if len(h.Roles) == 0 {
		h.Roles = rolesOf(daemons)
	}
	if len(h.Roles) == 0 {
		return nil, errors.New(
			"DAEMON_LIST has no collector, negotiator, schedd or startd; say what this host is with --role",
		)
	}
	h.changed = map[generate.Role]bool{}
	h.plan = &Plan{Roles: h.Roles, Steps: []Step{}, Notes: []string{}}
	return h.plan, nil
}

func rolesOf(daemons []string) []generate.Role {
	return slices.DeleteFunc(slices.Clone(generate.Roles), func(role generate.Role) bool {
		return !slices.ContainsFunc(daemons, func(daemon string) bool {
			return strings.EqualFold(daemon, role.Daemon()) || role == generate.Manager && strings.EqualFold(daemon, "COLLECTOR")
		})
	})
}

func (h *Host) is(role generate.Role) bool { return slices.Contains(h.Roles, role) }

// exists is true in doubt, so that a user who may not look is not shown steps that are done.
func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// Install returns what is left to do for the policy on this host.
func (h *Host) Install(ctx context.Context) (*Plan, error) {
	plan, err := h.begin(ctx)
	if err != nil {
		return nil, err
	}
	for _, stage := range []func(context.Context) error{
		h.issueTokens,
		h.installKeys,
		h.writeConfig,
		h.introduceToSchedd,
		h.startServices,
	} {
		if err := stage(ctx); err != nil {
			return nil, err
		}
	}
	return plan, nil
}
