package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/rank"
	"condor-balancer/internal/sim/workload"
)

// gpuTable follows Weng et al. (2023): pods are drawn at random until they ask for 130% of the GPUs, and none ends.
func gpuTable(_ context.Context, s settings) error {
	nodes, nodesErr := workload.ReadNodeList(filepath.Join(s.traces, "openb_node_list_gpu_node.csv.gz"))
	pods, podsErr := workload.ReadPods(filepath.Join(s.traces, "openb_pod_list_default.csv.gz"))
	if err := errors.Join(nodesErr, podsErr); err != nil {
		return fmt.Errorf("give Alibaba's GPU trace with -traces: %w", err)
	}
	requests := make([]pool.Resources, len(pods))
	for i := range pods {
		requests[i] = pods[i].Request
	}
	perGPU := rank.ShareOf(requests, pool.Resources{})
	fmt.Printf("| Rank | GPUs allocated, mean of %d seeds | Worst seed |\n|---|---|---|\n", s.seeds)
	for _, c := range []struct {
		name  string
		ranks rank.Ranks
	}{
		{"HTCondor's default", rank.Stock},
		{"`pack`", rank.For(policy.Rank{Name: policy.RankPack}, rank.Site{})},
		{"`gpu`, keeping " + perGPU.String(), rank.For(policy.Rank{Name: policy.RankGPU, PerGPU: perGPU}, rank.Site{})},
	} {
		mean, worst := 0.0, 1.0
		for seed := range s.seeds {
			share := allocate(nodes, requests, &c.ranks, workload.Random(seed+1))
			mean += share / float64(s.seeds)
			worst = min(worst, share)
		}
		fmt.Printf("| %s | %.2f%% | %.2f%% |\n", c.name, 100*mean, 100*worst)
	}
	return nil
}

var (
	nodeLayout = classad.Template("Cpus", "Memory", "GPUs", "TotalGPUs", "Rank")
	podLayout  = classad.Template("RequestCpus", "RequestMemory", "RequestGPUs")
)

func whole[T ~float64](n T) *classad.Expr { return classad.Literal(classad.IntValue(int64(n))) }

// allocate returns the share of the GPUs that are given out, with each pod on the node that ranks highest.
func allocate(nodes []workload.Node, requests []pool.Resources, ranks *rank.Ranks, random *rand.Rand) float64 {
	type placement struct{ free, request pool.Resources }
	scores := map[placement]rank.Score{} // many nodes are alike
	score := func(p placement) rank.Score {
		if _, known := scores[p]; !known {
			slot := nodeLayout.Like(whole(p.free.Cpus), whole(p.free.Memory), whole(p.free.GPUs), whole(1.0), whole(0.0))
			job := podLayout.Like(whole(p.request.Cpus), whole(p.request.Memory), whole(p.request.GPUs))
			scores[p] = ranks.Score(slot, job, time.Time{})
		}
		return scores[p]
	}
	free := make([]pool.Resources, len(nodes))
	var total, asked, given pool.GPUs
	for i := range nodes {
		free[i] = nodes[i].Size
		total += free[i].GPUs
	}
	for asked < 1.3*total {
		request := requests[random.IntN(len(requests))]
		asked += request.GPUs
		best := -1
		for i := range free {
			fits := free[i].Covers(request)
			if fits && (best < 0 || score(placement{free[i], request}).Compare(score(placement{free[best], request})) < 0) {
				best = i
			}
		}
		if best >= 0 {
			free[best] = free[best].Minus(request.Rounded())
			given += request.GPUs
		}
	}
	return float64(given / cmp.Or(total, 1))
}
