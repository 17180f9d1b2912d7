package steer_test

import (
	"strings"
	"testing"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool/steer"
)

func TestRestoringCoversTheCopiesThatAScheddMakesAtAMatch(t *testing.T) {
	t.Parallel()
	const ours = " && (" + steer.JobClause + ")\n"
	for form, text := range map[string]string{
		"made steerable again": `Requirements = (Name != "$$(Other)")` + ours +
			`MATCH_EXP_Requirements = (Name != "a")` + ours,
		"as submitted": "Requirements = MY.BalancerOwnRequirements" + ours +
			"BalancerOwnRequirements = Name != \"$$(Other)\"\nMATCH_EXP_BalancerOwnRequirements = Name != \"a\"\n",
	} {
		ads, err := classad.ReadAll(strings.NewReader(text), form)
		if err != nil {
			t.Fatal(err)
		}
		restored := classad.NewAd(steer.Restoring(ads[0])...).Over(ads[0])
		for _, name := range steer.RestoredAttributes {
			if e := restored.Lookup(classad.NameOf(name)); steer.IsSet(e) && strings.Contains(name+e.String(), "Balancer") {
				t.Errorf("%s: %s is still %s", form, name, e)
			}
		}
		if copied := restored.Lookup(classad.NameOf("MATCH_EXP_Requirements")); !strings.Contains(copied.String(), `"a"`) {
			t.Errorf("%s: a reconnecting job would have the requirements %s", form, copied)
		}
	}
}
