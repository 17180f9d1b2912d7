package generate_test

import (
	"regexp"
	"testing"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/htcondor/generate"
	"condor-balancer/internal/pool"
	. "condor-balancer/internal/pool/pooltest"
)

func TestUnderAConsumptionPolicyEachClaimWithoutAnOwnerCounts(t *testing.T) {
	t.Parallel()
	settings := Settings(t, Spread+"BALANCER_RULE_spread_PREVENT = start")
	config := generate.Config(generate.Execute, generate.Input{Policy: settings.Policy, Site: settings.Site})
	written := regexp.MustCompile(`(?m)^BalancerLimits = (.*)`).FindStringSubmatch(config.Text)[1]
	limits, err := classad.Parse(written, classad.OldSyntax)
	if err != nil {
		t.Fatal(err)
	}
	job := classad.NewAd(pool.SetText("Owner", "ada"), pool.SetText("User", "ada@site"))
	for children, admits := range map[string]bool{
		`{}`:                                  true,
		`{"ada@site", undefined}`:             true,
		`{"ada@site", "ada@site", undefined}`: false,
		`{"ada@site", undefined, undefined}`:  false,
		`{"undefined@site", "undefined@site", "undefined@site"}`: true,
	} {
		owners := classad.Attribute{Name: "ChildRemoteOwner", Expr: classad.MustParse(children)}
		slot := classad.Context{My: classad.NewAd(pool.SetInt("NumClaims", 8), owners), Target: job}
		if got, known := slot.Eval(limits).Bool(); !known || got != admits {
			t.Errorf("with %s, it gives %s", children, slot.Eval(limits))
		}
	}
}
