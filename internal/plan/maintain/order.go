package maintain

import (
	"fmt"
	"maps"
	"slices"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool"
)

// Racks groups some nodes by the value of an expression, and gives each group a limit.
func Racks(state *pool.State, nodes []string, rackOf *classad.Expr, limit policy.Limit) ([]action.Rack, error) {
	labels := map[string]string{} // by node
	for _, root := range state.Roots {
		if label, has := pool.Label(pool.ViewOf(root.Ad, state.Now).Eval(rackOf)); has {
			labels[root.Machine] = classad.Fold(label)
		}
	}
	members := map[string][]string{}
	for _, node := range nodes {
		label, has := labels[node]
		if !has {
			return nil, fmt.Errorf("%s is undefined on %s", rackOf, node)
		}
		members[label] = append(members[label], node)
	}
	var racks []action.Rack
	for _, label := range slices.Sorted(maps.Keys(members)) {
		racks = append(racks, action.Rack{Nodes: members[label], MaxDown: limit.Of(len(members[label]))})
	}
	return racks, nil
}
