package words_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"condor-balancer/internal/groupcount"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/pool/reason"
	"condor-balancer/internal/view/words"
)

func TestEveryCodeHasWords(t *testing.T) {
	t.Parallel()
	source, err := os.ReadFile("../../pool/reason/codes.go")
	if err != nil {
		t.Fatal(err)
	}
	// The codes after this comment are worded with more than a Reason.
	simple, _, _ := strings.Cut(string(source), "// Why a job is moved or a node is reserved")
	codes := regexp.MustCompile(`Code = "(.*)"`).FindAllStringSubmatch(simple, -1)
	for _, code := range codes {
		r := reason.Reason{Code: reason.Code(code[1]), Name: "{detail}", Detail: "d"}
		said := strings.ReplaceAll(words.Reason(r), r.Name, "n")
		if r.Code != reason.JobsMustStay && (said == "" || strings.Contains(said, "{")) {
			t.Errorf("%s is worded %q", r.Code, said)
		}
	}
	if len(codes) < 80 {
		t.Errorf("only %d codes were found", len(codes))
	}
}

func TestAViolationIsASentence(t *testing.T) {
	t.Parallel()
	pair := action.Pair{Rule: "spread", Item: "node3", Group: "alice"}
	for want, v := range map[string]action.Violation{
		"alice runs 6 jobs on node3; rule spread wants at most 3": {Count: 6, Limit: 3},
		"alice runs 1 job on node3; rule spread wants at least 2": {
			Count: 1, Limit: 2, Bound: groupcount.Min,
		},
		"alice runs jobs with 9 RequestCpus on node3; rule spread wants at most 8": {
			Count: 9, Limit: 8, Dimension: "RequestCpus",
		},
	} {
		v.Pair = pair
		if got := words.Violation(v); got != want {
			t.Errorf("got %q, not %q", got, want)
		}
	}
}
