package snapshot

import (
	"cmp"
	"fmt"
	"strings"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool"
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

// textJobs finds the job ads that have text in place of a number. If all have, a program did it. If only some have,
// their owners may have, and must not stop the plan.
type textJobs struct {
	jobs, withText int
	first          string // the line and the cause
}

var jobStatus = classad.NameOf("JobStatus")

func (t *textJobs) look(ad *classad.Ad) {
	if ad.Lookup(jobStatus) == nil {
		return
	}
	t.jobs++
	if lacking := pool.TextInJob(ad); lacking != "" {
		t.withText++
		t.first = cmp.Or(t.first, fmt.Sprintf("%d: this ad has no %s", ad.Line(), lacking))
	}
}

func (t *textJobs) check(file string) error {
	if t.withText < 2 || t.withText < t.jobs {
		return nil
	}
	return fmt.Errorf("%s:%s, and so do all jobs there; another program has saved the dump again", file, t.first)
}

func (t *textJobs) doubts(file string) []string {
	if t.withText == 0 {
		return nil
	}
	return []string{fmt.Sprintf("%s:%s; %d of %d jobs there are like it", file, t.first, t.withText, t.jobs)}
}

// identities are what every ad of a dump has one of, and no ad two.
var identities = []classad.Name{
	classad.NameOf("Name"), classad.NameOf("GlobalJobId"), classad.NameOf("ProcId"), classad.NameOf("MyType"),
}

// checkIsOneAd finds ads that have run together. Where one ends is unknown, since they differ in their attributes.
func checkIsOneAd(ad *classad.Ad, file string) error {
	for _, name := range identities {
		if ad.Repeats(name) {
			return fmt.Errorf("%s:%d: this ad has more than one %s; the blank lines between the ads are missing",
				file, ad.Line(), name)
		}
	}
	return nil
}

// rightKind finds a file that holds the output of another command than its name says.
type rightKind struct {
	first    *classad.Ad
	anyRight bool
}

var wantedIn = map[string]struct{ attribute, command string }{
	historyFile:    {"JobStatus", "condor_history -long"},
	jobsFile:       {"JobStatus", "condor_q -allusers -long"},
	prioritiesFile: {"Priority", "condor_userprio -modular -long"},
}

func (k *rightKind) look(ad *classad.Ad, part string) {
	k.first = cmp.Or(k.first, ad)
	if wanted, known := wantedIn[part]; known && !k.anyRight {
		has := func(attribute string) bool { return ad.Lookup(classad.NameOf(attribute)) != nil }
		// Where the negotiator did not answer, owners' limits are all that is recorded.
		k.anyRight = has(wanted.attribute) || part == prioritiesFile && has("MaxJobsRunning")
	}
}

func (k *rightKind) check(file, part string) error {
	wanted, known := wantedIn[part]
	if !known || k.first == nil || k.anyRight {
		return nil
	}
	return fmt.Errorf("%s:%d: no ad here has a %s, so this is not the output of `%s`",
		file, k.first.Line(), wanted.attribute, wanted.command)
}
