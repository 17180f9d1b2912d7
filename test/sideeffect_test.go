package test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"condor-balancer/internal/htcondor/generate"
	"condor-balancer/internal/policy"
)

// setupOn previews setup on a host that has only HTCondor's config files, and returns what it said.
func setupOn(t *testing.T, series, role, policy string, files map[string]string) (said string, accepted bool) {
	t.Helper()
	if os.Geteuid() != 0 {
		unavailable(t, "setup runs only as root")
	}
	host := t.TempDir()
	if err := os.Mkdir(host+"/config.d", 0o755); err != nil {
		t.Fatal(err)
	}
	write(t, host+"/condor_config", "LOCAL_DIR = "+host+"\nLOCAL_CONFIG_DIR = $(CONFIG_ROOT)/config.d\nCONDOR_IDS = 1.1\n"+
		"SEC_TOKEN_POOL_SIGNING_KEY_FILE = $(LOCAL_DIR)/condor_config\nTRUST_DOMAIN = test\nCOLLECTOR_HOST =\n")
	for name, text := range files {
		write(t, filepath.Join(host, name), text+"\n")
	}
	write(t, host+"/balancer.conf", policy)
	// No other tool is on the PATH, so no pool is asked.
	if err := os.Symlink(htcondor(t, series)+"/bin/condor_config_val", host+"/condor_config_val"); err != nil {
		t.Fatal(err)
	}
	command := exec.Command(program, "setup", "--role", role, "--config", host+"/balancer.conf")
	command.Env = []string{"PATH=" + host, "CONDOR_CONFIG=" + host + "/condor_config"}
	output, err := command.CombinedOutput()
	return string(output), err == nil
}

func TestSetupStopsAtAChangeThatItDoesNotAnnounce(t *testing.T) {
	const (
		early, late = "config.d/10-site.conf", "config.d/99-local.conf"
		act         = "BALANCER_MODE = act\n"
		agent       = act + "BALANCER_NODE_AGENT = true\n"
		follows     = "SITE_PERIOD = 2 * $(CLAIM_WORKLIFE)\nSTARTD_CRON_SITE_PERIOD = $(SITE_PERIOD)"
	)
	type files = map[string]string
	onBothSeries(t, func(t *testing.T, series string) {
		for name, c := range map[string]struct {
			role, policy string
			files        files
			refusal      string
		}{
			"every feature":    {"execute", agent + "BALANCER_GPUS = true\n" + spread, nil, ""},
			"a later list":     {"schedd", act, files{late: "ALLOW_WRITE = *@users.test"}, ""},
			"a daemon's list":  {"schedd", act, files{late: "SCHEDD.ALLOW_WRITE = *@users.test"}, ""},
			"the default list": {"execute", act, files{early: "ALLOW_DEFAULT = *@users.test, */10.0.0.0/8"}, ""},
			"a list that ours would widen": {
				"schedd", "", files{early: "ALLOW_WRITE = *", late: "ALLOW_WRITE_SCHEDD = $(ALLOW_WRITE_SCHEDD) ada@test"},
				"the schedd's ALLOW_WRITE gains *",
			},
			"the same in an included file": {
				"schedd", "", files{
					early: "ALLOW_WRITE = *", late: "include : $(LOCAL_DIR)/more",
					"more": "ALLOW_WRITE_SCHEDD = $(ALLOW_WRITE_SCHEDD) ada@test",
				},
				"99-local.conf",
			},
			"a knob that follows ours": {"execute", agent, files{early: follows}, `CRON_SITE_PERIOD goes from "2 * 1200"`},
			"and is accepted": {
				"execute", agent + "BALANCER_ACCEPTED_CHANGES = SITE_PERIOD STARTD_CRON_SITE_PERIOD", files{early: follows}, "",
			},
			"a local file that is missing": {
				"execute", act, files{early: "REQUIRE_LOCAL_CONFIG_FILE = false\nLOCAL_CONFIG_FILE = $(LOCAL_DIR)/none"}, "",
			},
			"a local command": {
				"execute", agent, files{early: "LOCAL_CONFIG_FILE = /bin/cat $(LOCAL_DIR)/more |", "more": follows}, "SITE_PERIOD",
			},
			"a slot type's START": {"execute", act, files{early: "SLOT_TYPE_1_START = $(START) && true"}, ""},
			"a random value":      {"execute", act, files{early: "SPLAY = $RANDOM_INTEGER(1, 99999)"}, ""},
		} {
			said, accepted := setupOn(t, series, c.role, c.policy, c.files)
			if accepted != (c.refusal == "") || !strings.Contains(said, c.refusal) {
				t.Errorf("%s: setup says\n%s", name, said)
			}
		}
	})
}

func (p *livePool) installRights() {
	for _, role := range generate.Roles {
		host := "manager"
		if role == generate.Execute {
			host = "node1"
		}
		rights := generate.Rights(role, policy.Default(), "condor-balancer@test")
		write(p.t, p.path(host, "config.d", "99-balancer-"+string(role)+"-rights.conf"), rights)
	}
}

func TestOurRightsFollowTheSitesLaterLists(t *testing.T) {
	onBothSeries(t, func(t *testing.T, series string) {
		// The site's own lists are only in 99-local.conf, which is read after ours.
		p := startUnder(t, gridSite, poolSpec{series: series, layout: fourCoreNodes(1)})
		without := strings.ReplaceAll(string(must(os.ReadFile(p.path("manager", "config.d", "50-test.conf")))),
			"COLLECTOR.ALLOW_DAEMON", "UNUSED")
		write(t, p.path("manager", "config.d", "50-test.conf"), without+"ALLOW_WRITE = $(ADMINS)\nALLOW_DAEMON = nobody\n")
		p.installRights()
		local := func(lists string) {
			write(t, p.path("manager", "config.d", "99-local.conf"), lists)
			p.reconfigure()
		}
		mayWrite := func(user, daemon, level string) bool {
			return p.command(user, "condor_ping", "-type", daemon, level).Run() == nil
		}
		local("ALLOW_WRITE = $(ALLOW_WRITE) ada@test bo@test\nALLOW_DAEMON = $(ADMINS)\n")
		eventually(t, "the lists are in force", func() bool { return !mayWrite("cy", "schedd", "WRITE") })
		p.submit("ada", 1)
		p.settle(1)
		if !mayWrite("condor-balancer", "schedd", "WRITE") || !mayWrite("condor-balancer", "collector", "DAEMON") {
			t.Error("the balancer lacks its rights")
		}

		local("ALLOW_WRITE =\nALLOW_DEFAULT = $(ADMINS) bo@test\nALLOW_DAEMON = $(ADMINS)\n")
		eventually(t, "a narrower list is in force", func() bool { return !mayWrite("ada", "schedd", "WRITE") })
		p.submit("bo", 1)
		if said := p.finding("site config"); !strings.Contains(said, "ok") {
			t.Error(said)
		}

		// These are the rights as they were once generated.
		frozen := generate.Begin + "\nSCHEDD.ALLOW_WRITE = $(ALLOW_WRITE) condor-balancer@test\n" + generate.End + "\n"
		write(t, p.path("manager", "config.d", "99-balancer-schedd-rights.conf"), frozen)
		if said := p.finding("site config"); !strings.Contains(said, "the schedd's ALLOW_WRITE loses bo@test") {
			t.Errorf("doctor says %q", said)
		}
	})
}

// quotas returns each group's, as the negotiator tells it after some cycles.
func (p *livePool) quotas() map[string]string {
	p.cycles(3)
	quotas := map[string]string{}
	for line := range strings.Lines(p.admin("condor_userprio", "-negotiator", "-modular", "-allusers",
		"-constraint", "IsAccountingGroup", "-af", "Name", "EffectiveQuota")) {
		name, quota, _ := strings.Cut(strings.TrimSpace(line), " ")
		cores, _ := strconv.ParseFloat(quota, 64)
		quotas[name] = strconv.FormatFloat(cores, 'f', 2, 64)
	}
	return quotas
}

func TestASubgroupsMinimumTakesOnlyWhatItLacks(t *testing.T) {
	onBothSeries(t, func(t *testing.T, series string) {
		const minimum = `BALANCER_MODE = act
BALANCER_QUOTAS = astro, astro.single
BALANCER_QUOTA_astro_USERS = *
BALANCER_QUOTA_astro.single_USERS = *
BALANCER_QUOTA_astro.single_MIN_CPUS = `
		p := startGridSite(t, poolSpec{series: series, policy: minimum + "5%", layout: []string{"--nodes", "3"}})
		p.submit("ada", 1, onHost(1))
		p.settle(1)
		if q := p.quotas(); q["astro.multi"] != "8.16" || q["astro.single"] != "1.44" || q["bio"] != "6.00" {
			t.Errorf("a minimum that was met already gives %v", q)
		}
		if said := p.finding("site config"); strings.Contains(said, "quota") || !strings.Contains(said, "ok") {
			t.Error(said)
		}

		p.configure(minimum + "10%")
		p.install()
		eventually(t, "a larger one has raised the group", func() bool { return p.quotas()["astro.single"] == "2.18" })
		if said := p.finding("site config"); !strings.Contains(said, "astro.multi's quota goes from 8.16 to 7.42 of 24") {
			t.Errorf("the negotiator has %v, and doctor says %q", p.quotas(), said)
		}

		// A fixed quota of ours would replace a larger share that the site gives after our file.
		p.configure(
			"BALANCER_MODE = act\nBALANCER_QUOTAS = geo\nBALANCER_QUOTA_geo_USERS = *\nBALANCER_QUOTA_geo_MIN_CPUS = 2",
		)
		p.install()
		write(t, p.path("manager", "config.d", "99-local.conf"),
			"GROUP_NAMES = $(GROUP_NAMES) geo\nGROUP_QUOTA_DYNAMIC_geo = 0.5\n")
		if said := p.finding("site config"); !strings.Contains(said, "geo's quota goes from 8.00 to 2.00 of 24, though no") {
			t.Errorf("doctor says %q", said)
		}
	})
}
