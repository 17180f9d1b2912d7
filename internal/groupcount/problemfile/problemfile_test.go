package problemfile

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"condor-balancer/internal/groupcount"
)

func recordedProblems(t testing.TB) map[string][]byte {
	t.Helper()
	files, err := filepath.Glob("testdata/*.json")
	if err != nil || len(files) == 0 {
		t.Fatal("no problems", err)
	}
	problems := map[string][]byte{}
	for _, file := range files {
		problems[file], err = os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
	}
	return problems
}

func TestRecordedProblemsAreSolvedToTheirOptimum(t *testing.T) {
	for file, data := range recordedProblems(t) {
		t.Run(filepath.Base(file), func(t *testing.T) {
			named, err := Read(file, data)
			if err != nil {
				t.Fatal(err)
			}
			var recorded struct{ Expect groupcount.Score }
			if err := json.Unmarshal(data, &recorded); err != nil {
				t.Fatal(err)
			}
			got, err := groupcount.Solve(t.Context(), named.Problem, groupcount.Options{})
			want := recorded.Expect
			off := math.Abs(got.Violation-want.Violation) + math.Abs(got.Goal-want.Goal) + math.Abs(got.Cost-want.Cost)
			if off > 1e-6 || !got.Optimal {
				t.Errorf("got %+v, optimal %t, %v; want %+v", got.Score, got.Optimal, err, want)
			}
		})
	}
}

func TestMistakesAreNamed(t *testing.T) {
	const start = `{"containerName": "host", "assignment": {"h0": ["a", "b"], "h1": []}, ` +
		`"partitions": {"job": {"a": "j"}},` + "\n"
	rule := func(rest string) string {
		return start + `"constraints": [{"scope": "host", "partitionName": "job", ` + rest + `}]}`
	}
	for text, want := range map[string]string{
		start + `"pined": []}`:                `p.json:2: unknown key "pined"`,
		rule(`"limit": {"global": 1}`):        `p.json:2: unknown key "global"`,
		rule(`"scope": "rack"`):               `p.json:2: constraints: unknown scope "rack"`,
		rule(`"partitionName": "team"`):       `p.json:2: constraints: unknown partition "team"`,
		rule(`"dimension": "ram"`):            `p.json:2: constraints: unknown dimension "ram"`,
		rule(`"bound": "MXA"`):                `p.json:2: bound is "MXA"; use MAX, MIN, EXACT, MULTIPLE`,
		rule(`"limit": {"globalLimit": -1}`):  `p.json:2: constraints.globalLimit is -1`,
		rule(`"limit": {"globalLimit": NaN}`): `p.json:2: "globalLimit" is NaN`,
		rule(`"limit": {"globalLimit": "NaN"}`): `p.json:2: constraints.limit.globalLimit cannot be ` +
			`this string`,
		rule(`"limit": {"groupLimits": {"j": -2}}`): `p.json:2: constraints.groupLimits.j is -2`,
		rule(`"filter": {"itemsBlacklist": ["h9"]}`): `p.json:2: constraints.itemsBlacklist names the ` +
			`unknown item "h9"`,
		start + `"moveCost": {"z": 1}}`:      `p.json:2: moveCost names the unknown object "z"`,
		start + `"eligible": {"a": ["h7"]}}`: `p.json:2: eligible.a names the unknown container "h7"`,
		"{\"assignment\": {\"h0\": [\"a\"],\n\"h1\": [\"a\"]}}": `p.json:2: the object "a" is placed twice, ` +
			`in "h0" and in "h1"`,
		"{\"assignment\": {\"h0\": [\"a\"],\n\"h0\": [\"b\"]}}": `p.json:2: assignment lists the container "h0" twice`,
		start:                   `p.json:2: the file is empty or cut off`,
		`{}`:                    `p.json:1: the key "assignment" is required`,
		`{"assignment": {}} {}`: `p.json:1: there is more after`,
	} {
		if _, err := Read("p.json", []byte(text)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func FuzzProblem(f *testing.F) {
	for _, data := range recordedProblems(f) {
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		named, err := Read("fuzzed", data)
		if err != nil {
			return
		}
		result, err := groupcount.Solve(t.Context(), named.Problem, groupcount.Options{Effort: 0.01})
		if err != nil || result.LowerBound > result.Cost {
			t.Fatalf("%+v, %v", result, err)
		}
		if _, err := json.Marshal(named.Answer(result)); err != nil {
			t.Fatal(err)
		}
	})
}
