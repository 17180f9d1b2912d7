package snapshot

import (
	"fmt"
	"strings"

	"condor-balancer/internal/classad"
)

// resaved finds a JSON dump that another program has saved again. HTCondor tells an expression, "\/Expr(a)\/", from
// the string "/Expr(a)/" only by backslashes that such a program drops. A user may write that string, so only a dump
// with no expression left in it counts.
type resaved struct {
	ads            int
	hasExpressions bool
	firstMarked    *classad.Ad
	attribute      string
}

// adsLookedAt is plenty, since nearly every ad has an expression.
const adsLookedAt = 1000

func (r *resaved) look(ad *classad.Ad) {
	r.ads++
	if r.hasExpressions || r.ads > adsLookedAt {
		return
	}
	for _, a := range ad.Attributes() {
		value, constant := a.Expr.Constant()
		text, _ := value.Text()
		r.hasExpressions = r.hasExpressions || !constant && len(a.Expr.References()) > 0
		if r.firstMarked == nil && strings.HasPrefix(text, "/Expr(") && strings.HasSuffix(text, ")/") {
			r.firstMarked = ad
			r.attribute = a.Name
		}
	}
}

func (r *resaved) check(file string) error {
	if r.hasExpressions || r.firstMarked == nil {
		return nil
	}
	return fmt.Errorf(
		`%s:%d: %s is the text "/Expr(...)/" and not an expression; another program has saved this JSON again, and `+
			`dropped the backslashes of "\/Expr(...)\/". Use the file as HTCondor wrote it, or a dump made with -long`,
		file, r.firstMarked.Line(), r.attribute,
	)
}
