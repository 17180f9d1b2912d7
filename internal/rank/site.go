package rank

import (
	"slices"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool/site"
)

// OursKnob lists the ranks that the generated config sets, so that a running negotiator's can be told from the site's.
const OursKnob = "BalancerRanks"

// Site holds the ranks that a site has set itself. A nil one is HTCondor's default.
type Site struct{ Pre, Post *classad.Expr }

// ReadSite takes each rank from the running negotiator, whose knobs may be nil. Where ours hides the site's, it goes
// by the files.
func ReadSite(running, files *site.Knobs) (s Site, err error) {
	s.Pre, err = siteRank(PreKnob, Stock.Pre, running, files)
	if err == nil {
		s.Post, err = siteRank(PostKnob, Stock.Post, running, files)
	}
	return s, err
}

func siteRank(knob string, stock Formula, running, files *site.Knobs) (*classad.Expr, error) {
	source := running
	if running == nil || slices.Contains(running.List(OursKnob), knob) {
		source = files
	}
	e, err := source.Expr(knob)
	if e != nil && classad.Fold(e.String()) == classad.Fold(stock.Expr.String()) {
		e = nil
	}
	return e, err
}
