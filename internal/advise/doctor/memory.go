package doctor

import (
	"fmt"
	"slices"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/view/words"
)

// MemoryAttributes are what Memory reads beyond a plan's.
var MemoryAttributes = []string{"MemoryUsage"}

var (
	memoryAttr, usageAttr = classad.NameOf("Memory"), classad.NameOf("MemoryUsage")
	requirementsAttr      = classad.NameOf("Requirements")
)

// Memory finds the jobs whose own words about memory do them or others harm.
func Memory(state *pool.State) (f Findings) {
	var never, hogs, hoarders []string
	verdicts := map[memoryClause]bool{}
	for _, j := range state.Jobs {
		request := j.Request(state.Now)
		used := pool.MiB(pool.Amount(classad.Context{My: j.Ad, Now: state.Now}.Attr(usageAttr)))
		describe := func() string { return fmt.Sprintf("%s (%s, %g of %g MiB)", j.ID, j.Owner, used, request.Memory) }
		switch {
		case j.Status == pool.Idle && j.WantsSlot(state.Now):
			key := memoryClause{j.Ad.Lookup(requirementsAttr), request}
			if _, known := verdicts[key]; !known {
				verdicts[key] = key.requirements != nil && key.neverHolds(j, state)
			}
			if verdicts[key] {
				never = append(never, j.ID)
			}
		case j.Status != pool.Running || used == 0 || j.StandIn:
		case used > 2*request.Memory:
			hogs = append(hogs, describe())
		case request.Memory >= 1024 && used < request.Memory/4 && state.Now.Sub(j.Started) > 30*time.Minute:
			hoarders = append(hoarders, describe())
		}
	}
	report := func(jobs []string, what, fix string) {
		if len(jobs) > 0 {
			f = append(f, Finding{"job memory", Warning, fmt.Sprintf("%d %s: %s", len(jobs), what, words.Some(jobs)), fix, jobs})
		}
	}
	report(
		never,
		"idle jobs can never start, because of a clause on Memory in their requirements",
		"Have their owners drop the clause, and use request_memory.",
	)
	report(
		hogs,
		"jobs use more than twice the memory that they ask for",
		"Have their owners raise request_memory; these are the first to be stopped.",
	)
	report(
		hoarders,
		"jobs have so far used less than a quarter of the memory that they ask for",
		"They may yet grow. `condor-balancer advise` says what would fit, once some have finished.",
	)
	return f
}

type memoryClause struct {
	requirements *classad.Expr
	request      pool.Resources
}

// neverHolds tries the job's clauses on Memory against each slot when it is empty, and when it has just enough left.
func (c memoryClause) neverHolds(j *pool.Job, state *pool.State) bool {
	clauses := slices.DeleteFunc(c.requirements.Conjuncts(), func(e *classad.Expr) bool {
		return !slices.ContainsFunc(
			e.References(),
			func(r classad.Reference) bool { return r.Name == memoryAttr && r.Side != classad.MySide },
		)
	})
	with := func(memory pool.MiB) *classad.Ad {
		return classad.NewAd(pool.SetInt("Memory", memory))
	}
	all := classad.All(clauses...)
	return len(clauses) > 0 && len(state.Roots) > 0 && !slices.ContainsFunc(state.Roots, func(root *pool.Slot) bool {
		holds := func(slot *classad.Ad) bool {
			return classad.Context{My: j.Ad, Target: slot, Now: state.Now}.Eval(all).IsTrue()
		}
		return holds(with(root.Total().Memory).Over(root.Ad)) ||
			root.Kind == pool.Partitionable && holds(with(c.request.Rounded().Memory).Over(root.Ad))
	})
}
