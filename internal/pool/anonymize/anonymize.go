// Package anonymize strips a pool's ads down to what a plan depends on, and replaces the names in them.
package anonymize

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/htcondor/config"
	"condor-balancer/internal/htcondor/generate"
	"condor-balancer/internal/negotiator"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/site"
)

// Result is a pool and its config under pseudonyms.
type Result struct {
	Ads    *pool.Ads
	Config string
	// Rename returns a name as the result spells it.
	Rename func(string) string
}

// The values of these attributes are HTCondor's words, not the site's.
var vocabulary = pool.NewNeeds([]string{
	"MyType", "State", "Activity", "SlotType", "Arch", "OpSys", "OpSysAndVer", "OpSysName", "Microarch", "CondorVersion",
	"MachineResources", "MappingMethod", "ShouldTransferFiles", "HasFileTransferPluginMethods",
	"AssignedGPUs", // since attributes are named after it
})

const otherWords = "balancer Claimed Unclaimed Matched Preempting Owner Drained Idle Busy Retiring Vacating " +
	"Suspended Copy Defrag none"

// In an expression, a word of a letter or two is more likely part of a pattern or a format than a name.
const shortestInExpression = 3

var address = classad.NameOf("MyAddress")

// Pool keeps only the needed attributes. settings are the knobs that decide the plan, already expanded.
func Pool(ads *pool.Ads, needs *pool.Needs, settings []config.Macro, standIn site.StandIn) Result {
	needs.Cover(ads)
	p := &pseudonyms{public: map[string]bool{}, private: map[string]bool{}, replaced: map[string]string{}}
	p.allow(otherWords)
	first := rewriter{needs: needs, vocabulary: p.allow, name: p.collect(1), literal: p.collect(shortestInExpression)}
	first.pool(ads)
	first.config(settings)
	first.standIn(standIn)
	p.assign()
	second := rewriter{needs: needs, vocabulary: p.replace, name: p.replace, literal: p.replace}
	return Result{second.pool(ads), second.config(settings) + second.standIn(standIn), p.replace}
}

// rewriter passes every string through the function for its kind.
type rewriter struct {
	needs                     *pool.Needs
	vocabulary, name, literal func(string) string
}

func (r rewriter) pool(ads *pool.Ads) *pool.Ads {
	out := &pool.Ads{
		Time: ads.Now(), HasJobs: ads.HasJobs, CollectorVersion: ads.CollectorVersion,
		Slots: r.ads(ads.Slots), Jobs: r.ads(ads.Jobs), History: r.ads(ads.History),
		Accounting: r.records(ads.Accounting),
		Site:       r.site(&ads.Site),
		RunTimes:   r.runTimes(ads.RunTimes),
		SetAside:   slices.Repeat([]string{"withheld"}, len(ads.SetAside)),
	}
	for _, schedd := range ads.Schedds {
		out.Schedds = append(out.Schedds, r.name(schedd))
	}
	for _, s := range ads.Silent {
		out.Silent = append(out.Silent, pool.Silence{Schedd: r.name(s.Schedd), Cause: "withheld"})
	}
	return out
}

var recorded = pool.NewNeeds(slices.Concat(
	negotiator.SubmitterAttributes, negotiator.OwnerAttributes, []string{negotiator.ScheddOfOwner}))

func (r rewriter) records(ads []*classad.Ad) []*classad.Ad {
	r.needs = recorded
	return r.ads(ads)
}

func (r rewriter) runTimes(stored *pool.RunTimes) *pool.RunTimes {
	if stored == nil {
		return nil
	}
	out := &pool.RunTimes{Version: stored.Version, ReadUpTo: map[string]pool.HistoryMark{}}
	for _, run := range stored.Runs {
		run.Owner = r.name(run.Owner)
		run.Batch.Schedd = r.name(run.Batch.Schedd)
		run.Batch.Name = r.name(run.Batch.Name)
		out.Runs = append(out.Runs, run)
	}
	for schedd, mark := range stored.ReadUpTo {
		renamed := pool.HistoryMark{Ended: mark.Ended}
		for _, id := range mark.Jobs {
			renamed.Jobs = append(renamed.Jobs, r.name(id))
		}
		out.ReadUpTo[r.name(schedd)] = renamed
	}
	return out
}

func (r rewriter) ads(ads []*classad.Ad) []*classad.Ad {
	type use struct {
		expr       *classad.Expr
		vocabulary bool
	}
	done := map[use]*classad.Expr{}
	out := make([]*classad.Ad, len(ads))
	templates := map[string]*classad.Ad{}
	for i, ad := range ads {
		var names []string
		var values []*classad.Expr
		for name, a := range ad.Attributes() {
			if !r.needs.Has(name) || name == address {
				continue
			}
			u := use{a.Expr, vocabulary.Has(name)}
			if done[u] == nil {
				change := r.literal
				if u.vocabulary {
					change = r.vocabulary
				} else if len(a.Expr.References()) == 0 {
					change = r.name
				}
				done[u] = a.Expr.MapStrings(change)
			}
			names = append(names, a.Name)
			values = append(values, done[u])
		}
		key := strings.Join(names, "\x00")
		if templates[key] == nil {
			templates[key] = classad.Template(names...)
		}
		out[i] = templates[key].Like(values...)
	}
	return out
}

var (
	listKnob  = regexp.MustCompile(`(?i)_(ONLY|EXCEPT|LIMITS|USERS|QUOTAS|SCHEDDS)$`)
	groupKnob = regexp.MustCompile(`(?i)^(BALANCER_QUOTA_)(.+)(_MIN_[A-Z]+|_USERS)$`)
	localKnob = regexp.MustCompile(
		`(?i)^BALANCER_(STATE_DIR|LISTEN|NEGOTIATOR_CONFIG|MIP_SOLVER|CGROUP|NODE_DIR|PROGRAM|GPUS_OFF)$`,
	)
)

func (r rewriter) config(settings []config.Macro) string {
	var text strings.Builder
	text.WriteString("# The config that goes with this snapshot's pseudonyms.\n")
	for _, s := range settings {
		value := s.Raw
		e, err := classad.Parse(value, classad.OldSyntax)
		switch {
		case localKnob.MatchString(s.Name):
			continue
		case listKnob.MatchString(s.Name):
			value = r.name(value)
		case err == nil && strings.Contains(value, `"`):
			value, _ = e.MapStrings(r.literal).OldSyntax()
		}
		if parts := groupKnob.FindStringSubmatch(s.Name); parts != nil {
			s.Name = parts[1] + r.name(parts[2]) + parts[3]
		}
		fmt.Fprintf(&text, "%s = %s\n", s.Name, generate.Escape(value))
	}
	return text.String()
}
