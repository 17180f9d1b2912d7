package policy

import (
	"time"

	"condor-balancer/internal/classad"
)

// Rollout limits acting to a part of the pool. A nil expression is true.
type Rollout struct{ Nodes, Jobs *classad.Expr }

func (r *Rollout) knobs() []Knob {
	return []Knob{
		{
			"ACT_ON_NODES", "",
			"An expression over the slot. Other nodes get no guard and no limit, and no job is moved to or from them.",
			condition(&r.Nodes),
		},
		{
			"ACT_ON_JOBS", "",
			"An expression over the job. Other jobs are never moved, limited or kept waiting, and get no node cleared.",
			condition(&r.Jobs),
		},
	}
}

func holds(e *classad.Expr, ad *classad.Ad, now time.Time) bool {
	return e == nil || classad.Context{My: ad, Now: now}.Eval(e).IsTrue()
}

// HasNode reports whether we may act on a slot's node.
func (r *Rollout) HasNode(slot *classad.Ad, now time.Time) bool { return holds(r.Nodes, slot, now) }

// HasJob reports whether we may act on a job.
func (r *Rollout) HasJob(job *classad.Ad, now time.Time) bool { return holds(r.Jobs, job, now) }

// BlackHoles is what is done about a node on which jobs fail at once.
type BlackHoles struct {
	Fence bool
	Time  time.Duration
	Most  Limit
}

func (b *BlackHoles) knobs() []Knob {
	return []Knob{
		{
			"FENCE_BLACK_HOLES", "false", "Keep new jobs off a node where jobs fail fast that succeed elsewhere.",
			boolean(&b.Fence),
		},
		{
			"BLACK_HOLE_TIME", "1h", "How long after its last failure such a node is tried again.",
			duration(&b.Time, 10*time.Second),
		},
		{
			"MAX_BLACK_HOLES", "5%",
			"How many are fenced at once, as a number or a share of the nodes. A share allows at least one.", b.Most.parseCount,
		},
	}
}
