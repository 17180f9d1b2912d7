package repair_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	. "condor-balancer/internal/plan/plantest"
	"condor-balancer/internal/pool"
	. "condor-balancer/internal/pool/pooltest"
	"condor-balancer/internal/pool/snapshot"
)

// The eleven examples of the solver's cases, as an administrator would write them.
var exampleKnobs = [][]string{
	{"LIMIT = 3"},
	{"LIMIT = 70%"},
	{"LIMIT = 5", "ITEM_LIMITS = host0=3"},
	{"LIMIT = 100%", "ITEM_LIMITS = host1=50%"},
	{"LIMIT = 4", "GROUP_LIMITS = job1=3"},
	{"LIMIT = 100%", "GROUP_LIMITS = job0=60%, job1=50%"},
	{"LIMIT = 5", "PAIR_LIMITS = host0/job0=2, host0/job1=1, host1/job0=4"},
	{"LIMIT = 80%", "PAIR_LIMITS = host0/job0=50%"},
	{"LIMIT = 1", "BOUND = MIN"},
	{"LIMIT = 0", "KIND = goal", "SQUARES = true"},
	{"LIMIT = 100%", "PAIR_LIMITS = host0/job0=50%", "RELATIVE_TO = SCOPE_ITEM_UTIL"},
}

// The last example also keeps host0 from being emptied.
const occupied = `BALANCER_RULES = spread occupied
BALANCER_RULE_occupied_SCOPE = Machine
BALANCER_RULE_occupied_PARTITION = "all"
BALANCER_RULE_occupied_BOUND = MIN
BALANCER_RULE_occupied_LIMIT = 1
BALANCER_RULE_occupied_ONLY = host0
`

func throughSnapshot(t *testing.T, ads *pool.Ads) *pool.Ads {
	t.Helper()
	path := filepath.Join(t.TempDir(), "pool.tar.zst")
	if err := snapshot.Write(path, ads, ""); err != nil {
		t.Fatal(err)
	}
	ads, err := snapshot.Read(path)
	if err != nil {
		t.Fatal(err)
	}
	return ads
}

func TestTheElevenExamplesAsPools(t *testing.T) {
	t.Parallel()
	files, _ := filepath.Glob("../../groupcount/problemfile/testdata/example-*.json")
	if len(files) != len(exampleKnobs) {
		t.Fatalf("there are %d examples", len(files))
	}
	for i, file := range files {
		var example struct {
			Assignment map[string][]string
			Partitions struct{ Job map[string]string }
			Expect     struct {
				Cost   int
				Counts map[string]map[string]int
			}
		}
		if data, err := os.ReadFile(file); err != nil || json.Unmarshal(data, &example) != nil {
			t.Fatal(file, err)
		}
		p := new(Pool)
		config := Spread
		counts := map[string]map[string]int{}
		for _, host := range slices.Sorted(maps.Keys(example.Assignment)) {
			p.Node(host, 16)
			counts[host] = map[string]int{"job0": 0, "job1": 0}
			for _, task := range example.Assignment[host] {
				p.Run(1, example.Partitions.Job[task], host).Last(1, Fresh)
				counts[host][example.Partitions.Job[task]]++
			}
		}
		for _, knob := range exampleKnobs[i] {
			config += "BALANCER_RULE_spread_" + knob + "\n"
		}
		if i == 10 {
			config += occupied
		}
		made := Scenario{Ads: throughSnapshot(t, p.Ads(t)), Config: config}.Plan(t)
		for _, m := range made.Moves {
			counts[m.From.Machine][m.Owner]--
			counts[m.To.Machine][m.Owner]++
		}
		rightCounts := example.Expect.Counts == nil || reflect.DeepEqual(counts, example.Expect.Counts)
		onlyAGoal := i == 9
		if len(made.Moves) != example.Expect.Cost || !rightCounts || !onlyAGoal && len(made.Unfixed) > 0 {
			t.Error(fmt.Sprint("example ", i+1), Moves(made), counts, Unfixed(made))
		}
	}
}
