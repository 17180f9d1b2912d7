// Package rank writes the negotiator's ranks for a policy, and orders slots as the negotiator would.
package rank

import (
	"slices"
	"strings"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/htcondor/config"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool"
)

// The negotiator's knobs.
const (
	PreKnob  = "NEGOTIATOR_PRE_JOB_RANK"
	PostKnob = "NEGOTIATOR_POST_JOB_RANK"
)

// Term is one addend of a rank.
type Term struct {
	Name string
	Text string
	expr *classad.Expr
}

func term(name, text string) Term { return Term{name, text, classad.MustParse(text)} }

// Formula is a sum of terms.
type Formula struct {
	Terms []Term
	Expr  *classad.Expr
	// Generated is false for a rank that the site or HTCondor sets, and that the generated config leaves alone.
	Generated bool
}

func sum(terms ...Term) Formula {
	f := Formula{Terms: terms, Generated: true}
	f.Expr = classad.MustParse(f.String())
	return f
}

func kept(name string, e *classad.Expr) Formula {
	text, _ := e.OldSyntax()
	return Formula{Terms: []Term{{name, text, e}}, Expr: e}
}

// String returns the formula in the syntax of a config file.
func (f Formula) String() string {
	if len(f.Terms) == 1 {
		return f.Terms[0].Text
	}
	texts := make([]string, len(f.Terms))
	for i, t := range f.Terms {
		texts[i] = "(" + t.Text + ")"
	}
	return strings.Join(texts, " + ")
}

// The negotiator casts a rank to a 32-bit float, which holds each integer from -2^24 to 2^24 and no finer.
// So pack is a number in mixed radix: 3 states, 2 GPU cases, 1025 core counts and 4097 buckets of 2 GiB before the
// job's own rank, and the 2048 MiB of a bucket and 16384 speeds after it.
var (
	packFirst = []Term{
		// As by default, a machine's own RANK comes first. Where that is 0 the rest stays exact.
		term("machine", `67108864 * (MY.Rank ?: 0)`),
		term("unclaimed", `8398850 * ifThenElse(MY.RemoteOwner =!= undefined, -1, ifThenElse(MY.Offline =?= true, 0, 1))`),
		term(
			"gpus",
			`4199425 * ifThenElse((MY.TotalGPUs ?: MY.TotalSlotGPUs ?: MY.GPUs ?: 0) > 0 && (TARGET.RequestGPUs ?: 0) <= 0, `+
				`0, 1)`,
		),
	}
	packCoarse = sum(slices.Concat(packFirst, []Term{
		term("cores", `-4097 * min({int(MY.Cpus), 1024})`),
		term("memory", `-min({int(MY.Memory) / 2048, 4096})`),
	})...)
	// HTCondor's Mips varies between equal machines, so it only stands in, roughly scaled, where bogomips are missing.
	speed    = term("speed", `min({int(MY.cpuinfo_bogomips ?: (MY.Mips / 8) ?: 0), 16383})`)
	packFine = sum(term("memoryRest", `16384 * (1023 - int(MY.Memory) % 2048)`), speed)
	// The formula that the Atlas cluster published in 2015.
	atlas = sum(
		term("unclaimed", `1.0e10 * ifThenElse(isUndefined(RemoteOwner), 1.0, 0.0)`),
		term("cores", `-1.0e9 * Cpus`),
		term("memory", `-Memory`),
		term("speed", `1.0e5 * ifThenElse(isUndefined(cpuinfo_bogomips), 1.0, real(cpuinfo_bogomips))`),
	)
	stockPost = kept("stock", classad.MustParse(config.StockPostJobRank))
)

// Stock is HTCondor's default.
var Stock = Ranks{
	Pre:  kept("stock", classad.MustParse(config.StockPreJobRank)),
	Post: stockPost,
}

// Ranks are what the negotiator applies before and after a job's own rank.
type Ranks struct {
	Pre, Post Formula
	Notes     []string // what is kept and what is replaced
	// ByEnd is true if they depend on when jobs should end, and PerGPU is what they keep beside each GPU.
	ByEnd  bool
	PerGPU pool.Resources
}

// For returns the ranks that a policy leads to at a site.
func For(choice policy.Rank, site Site) Ranks {
	if choice.Name == policy.RankNone {
		return untouched(site, "BALANCER_RANK is none, so the negotiator's ranks are left as they are.")
	}
	pack := choice.Packs()
	if pack && !choice.ReplaceSite && site.Pre != nil && site.Post != nil {
		return untouched(site, "The site's two ranks are kept, which leaves packing no say. "+
			"BALANCER_RANK_REPLACES_SITE changes that.")
	}
	r := Ranks{ByEnd: pack && choice.ByEnd}
	r.Pre, r.Post = packing(choice)
	if choice.Name == policy.RankGPU {
		r.PerGPU = choice.PerGPU
	}
	if choice.Name == policy.RankAtlas {
		r.Pre = atlas
		r.Post = stockPost
	} else if !pack {
		r.Pre = kept("expression", choice.Expr)
		r.Post = stockPost
		r.Pre.Generated = true
	}
	keeps := !pack || !choice.ReplaceSite
	switch {
	case pack && keeps && site.Pre != nil:
		r.Post = r.Pre
		r.Pre = kept("site", site.Pre)
		r.Notes = append(
			r.Notes,
			"The site's "+PreKnob+" is kept, so packing only breaks its ties. BALANCER_RANK_REPLACES_SITE changes that.",
		)
	case keeps && site.Post != nil:
		r.Post = kept("site", site.Post)
		r.Notes = append(r.Notes, "The site's "+PostKnob+" is kept, and breaks ties.")
	}
	r.Notes = append(r.Notes, replaced(PreKnob, r.Pre, site.Pre)...)
	r.Notes = append(r.Notes, replaced(PostKnob, r.Post, site.Post)...)
	return r
}

func untouched(site Site, note string) Ranks {
	r := Ranks{Pre: Stock.Pre, Post: Stock.Post, Notes: []string{note}}
	if site.Pre != nil {
		r.Pre = kept("site", site.Pre)
	}
	if site.Post != nil {
		r.Post = kept("site", site.Post)
	}
	return r
}

func replaced(knob string, f Formula, site *classad.Expr) []string {
	switch {
	case !f.Generated:
		return nil
	case site != nil:
		return []string{"Replaces the site's " + knob + ": " + site.String()}
	}
	return []string{"Replaces HTCondor's default " + knob + "."}
}
