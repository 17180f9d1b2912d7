package pool_test

import (
	"testing"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool"
)

func TestANameThatIsComputedForEachOfAListMattersOnlyIfThereIsOne(t *testing.T) {
	t.Parallel()
	// Some startds have such a term in WithinResourceLimits.
	const forEach = `sum(evalInEachContext(TARGET[Scope] == 1 ? Size : 0, catalogs)) < Disk`
	catalogs := classad.NewAd(classad.Attribute{Name: "Catalogs", Expr: classad.MustParse(`{[Scope = "ClusterId"]}`)})
	for _, c := range []struct {
		limits string
		other  *classad.Ad
		open   bool
	}{
		{forEach, classad.NewAd(), false},
		{forEach, catalogs, true},
		{forEach + " && TARGET[Scope]", classad.NewAd(), true},
		{`countMatches(TARGET[Scope], {[Scope = "Owner"]})`, classad.NewAd(), true},
	} {
		slot := classad.NewAd(classad.Attribute{Name: "Limits", Expr: classad.MustParse(c.limits)})
		needs := pool.NewNeeds([]string{"Catalogs", "Limits"})
		needs.Extend([]*classad.Ad{c.other, slot})
		if needs.Open != c.open || !needs.Has(classad.NameOf("Scope")) {
			t.Errorf("%s: open is %v, with %v", c.limits, needs.Open, needs.Spellings())
		}
	}
}
