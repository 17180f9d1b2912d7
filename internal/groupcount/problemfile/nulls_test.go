package problemfile_test

import (
	"strings"
	"testing"

	"condor-balancer/internal/groupcount/problemfile"
)

func TestNullIsNeverTakenForANumber(t *testing.T) {
	t.Parallel()
	for part, path := range map[string]string{
		`"moveCost": {"x": null}`:                                               "moveCost.x",
		`"dimensions": {"cpu": {"x": null}}`:                                    "dimensions.cpu.x",
		`"capacities": [{"limit": null}]`:                                       "capacities.limit",
		`"capacities": [{"limits": {"a": null}}]`:                               "capacities.limits.a",
		`"goals": [{"weight": null}]`:                                           "goals.weight",
		`"constraints": [{"limit": {"globalLimit": null}}]`:                     "constraints.limit.globalLimit",
		`"goals": [{"limit": {"groupLimits": {"g": null}}}]`:                    "goals.limit.groupLimits.g",
		`"goals": [{"limit": {"scopeItemToGroupLimits": {"a": {"g": null}}}}]`:  "Limits.a.g",
		`"moveCost": null, "dimensions": null, "description": {"weight": null}`: "",
	} {
		_, err := problemfile.Read("p.json", []byte(`{"assignment": {"a": ["x"]},`+"\n"+part+"}"))
		named := err != nil && strings.HasPrefix(err.Error(), "p.json:2:") && strings.Contains(err.Error(), path+" is null")
		if path == "" && err != nil || path != "" && !named {
			t.Errorf("%s gave %v", part, err)
		}
	}
}
