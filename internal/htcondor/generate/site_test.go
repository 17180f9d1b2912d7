package generate_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/htcondor/config"
	"condor-balancer/internal/htcondor/generate"
	"condor-balancer/internal/pool/pooltest"
	"condor-balancer/internal/pool/site"
	"condor-balancer/internal/rank"
)

// inForce returns a negotiator's knobs once it has read a site's config and then ours.
func inForce(t *testing.T, text string) *config.Config {
	t.Helper()
	generated := pooltest.Settings(t, text).Generated(generate.Manager).Text
	c, err := config.ParseDump("both", text+"\n"+generated, "NEGOTIATOR")
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestTheSitesSettingsAreOnlyAddedTo(t *testing.T) {
	t.Parallel()
	const (
		lab      = "BALANCER_MODE = act\nBALANCER_QUOTAS = lab\nBALANCER_QUOTA_lab_USERS = *\n"
		four     = lab + "BALANCER_QUOTA_lab_MIN_CPUS = 4\n"
		share    = lab + "BALANCER_QUOTA_lab_MIN_CPUS = 25%\n"
		unset    = "undefined"
		subgroup = lab + "GROUP_QUOTA_DYNAMIC_lab = 0.4\nGROUP_QUOTA_DYNAMIC_lab.a = 0.15\n" +
			"BALANCER_QUOTAS = lab lab.a\nBALANCER_QUOTA_lab.a_USERS = *\nBALANCER_QUOTA_lab.a_MIN_CPUS = "
	)
	for _, c := range []struct{ config, knob, want string }{
		{four, "GROUP_QUOTA_lab", "4"},
		{four + "GROUP_QUOTA_lab = 9", "GROUP_QUOTA_lab", "9"},
		{four + "GROUP_QUOTA_lab = 2", "GROUP_QUOTA_lab", "4"},
		{four + "GROUP_QUOTA_DYNAMIC_lab = 0.6", "GROUP_QUOTA_lab", unset},
		{four + "SLOT_WEIGHT = 3 * Cpus", "GROUP_QUOTA_lab", "12"},
		{four, "GROUP_ACCEPT_SURPLUS_lab", "true"},
		{four + "GROUP_QUOTA_lab = 9", "GROUP_ACCEPT_SURPLUS_lab", unset},
		{four, "NEGOTIATOR_ALLOW_QUOTA_OVERSUBSCRIPTION", unset},
		{share, "4 * $(GROUP_QUOTA_DYNAMIC_lab) == 1", "true"},
		{share + "GROUP_QUOTA_DYNAMIC_lab = 0.5", "2 * $(GROUP_QUOTA_DYNAMIC_lab) == 1", "true"},
		{share + "GROUP_QUOTA_lab = 9", "GROUP_QUOTA_DYNAMIC_lab", unset},
		{subgroup + "5%", "$(GROUP_QUOTA_DYNAMIC_lab.a) == 0.15", "true"},
		{subgroup + "10%", "$(GROUP_QUOTA_DYNAMIC_lab.a) == 0.25", "true"},
		{subgroup + "10%", "$(GROUP_QUOTA_DYNAMIC_lab) == 0.4", "true"},
		{subgroup + "80%", "$(GROUP_QUOTA_DYNAMIC_lab.a) == 1", "true"},
		{subgroup + "10%\nGROUP_QUOTA_lab = 100", "$(GROUP_QUOTA_DYNAMIC_lab.a) == 0.15", "true"},
		{
			lab + "BALANCER_QUOTA_lab_MIN_GPUS = 50%\nGROUP_QUOTA_DYNAMIC_lab = 0.1",
			"$(GROUP_QUOTA_DYNAMIC_lab) == 0.1", "true",
		},
		{"BALANCER_MODE = act\nBALANCER_PREEMPTIBLE_NODES = true", "NEGOTIATOR_CONSIDER_PREEMPTION", unset},
		{"BALANCER_RANK = none", "NEGOTIATOR_DEPTH_FIRST", unset},
		{"BALANCER_RANK = none\nNEGOTIATOR_PRE_JOB_RANK = 7", rank.PreKnob, "7"},
		{"NEGOTIATOR_PRE_JOB_RANK = Memory", "NEGOTIATOR_DEPTH_FIRST", unset},
		{"BALANCER_RANK = 0 - TotalLoadAvg", "NEGOTIATOR_DEPTH_FIRST", "false"},
		{"BALANCER_RANK = MY.Cpus", "NEGOTIATOR_DEPTH_FIRST", "false"},
		{"NEGOTIATOR_PRE_JOB_RANK = 7\nNEGOTIATOR_POST_JOB_RANK = 8", rank.PostKnob, "8"},
		{pooltest.Spread + "BALANCER_RULE_spread_PREVENT = limits", "NEGOTIATOR_MATCHLIST_CACHING", "false"},
	} {
		if !strings.Contains(c.knob, "$") {
			c.knob = "$(" + c.knob + ":undefined)"
		}
		text, err := inForce(t, c.config+"\nASKED = "+c.knob).Get("ASKED")
		if got := (classad.Context{}).Eval(classad.MustParse(text)).String(); err != nil || got != c.want {
			t.Errorf("%s is %s (%v), and not %s, under\n%s", c.knob, got, err, c.want, c.config)
		}
	}
}

func TestOurRanksAreNeverTakenForTheSites(t *testing.T) {
	t.Parallel()
	for _, own := range []string{"", "NEGOTIATOR_PRE_JOB_RANK = Watts", "NEGOTIATOR_POST_JOB_RANK = Watts"} {
		running, err := site.Pick(site.OfNegotiator, inForce(t, own))
		if err != nil {
			t.Fatal(err)
		}
		again, err := pooltest.Settings(t, "").At(&site.Recording{Negotiator: running})
		if first := pooltest.Settings(t, own); err != nil ||
			again.Generated(generate.Manager).Text != first.Generated(generate.Manager).Text {
			t.Errorf("with %q, the config changes once it is installed (%v)", own, err)
		}
	}
}

func TestTheManualListsEveryGeneratedKnob(t *testing.T) {
	t.Parallel()
	settings := pooltest.Settings(t, pooltest.Spread+`BALANCER_RULES = spread rack
BALANCER_RULE_spread_PREVENT = start
BALANCER_RULE_rack_SCOPE = Rack
BALANCER_RULE_rack_PARTITION = Owner
BALANCER_RULE_rack_LIMIT = 6
BALANCER_ADMISSION = true
BALANCER_QUOTAS = GROUP, SHARED
BALANCER_QUOTA_GROUP_MIN_CPUS = 4
BALANCER_QUOTA_GROUP_USERS = *
BALANCER_QUOTA_SHARED_MIN_CPUS = 4%
BALANCER_QUOTA_SHARED_USERS = *
BALANCER_PREEMPTIBLE_NODES = true
BALANCER_NODE_AGENT = true
BALANCER_SOFT_MEMORY = true
BALANCER_GPUS = true
BALANCER_DEFAULT_REQUESTS = true
`)
	manual, err := os.ReadFile("../../../docs/generated-config.md")
	if err != nil {
		t.Fatal(err)
	}
	placeholders := strings.NewReplacer("_SHARED", "_GROUP", "rack_0", "RULE_N")
	setting := regexp.MustCompile(`(?m)^ *(?:\w+\.)?(\w+) @?=`)
	for _, role := range generate.Roles {
		for _, set := range setting.FindAllStringSubmatch(settings.Generated(role).Text, -1) {
			if knob := placeholders.Replace(set[1]); !strings.Contains(string(manual), "`"+knob+"`") {
				t.Errorf("the table lacks %s", knob)
			}
		}
	}
}
