package test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"condor-balancer/internal/classad"
)

var (
	expressionCount = flag.Int("expressions", 100_000, "how many random expressions to compare with HTCondor")
	expressionSeed  = flag.Uint64("expression-seed", 1, "the seed of those expressions")
)

const sharedAttributes = `Cpus = 4; Load = 0.75; Owner = "ada"; Twice = Cpus * 2; Gpus = {[Mem = 16], [Mem = 80; ` +
	`Up = Cpus]}`

// In a template, each $ and letter stands for an expression that usually has that type:
// Number, String, List, Time, or anything (X).
var templates = map[byte][]string{
	'N': {
		"$N + $N",
		"$N - $N",
		"$N * $N",
		"$N / $N",
		"$N % $N",
		"($N)",
		"- $N",
		"+$N",
		"~$N",
		"!$N",
		"$N & $N",
		"$N | $N",
		"$N ^ $N",
		"($N << 3)",
		"($N >> 2)",
		"($N >>> 1)",
		"$N && $N",
		"$N || $N",
		"$N < $N",
		"$N >= $N",
		"$N == $N",
		"$S != $S",
		"$S <= $S",
		"$X is 1",
		"$X =!= \"a\"",
		"$X is undefined",
		"$N * 1 is $X",
		"$T > $T",
		"($N ? $N : $X)",
		"($X) ?: ($N)",
		"$N * NoSuch ?: -2",
		"ifThenElse($N, $X, $N)",
		"int($X)",
		"real($X)",
		"bool($X)",
		"floor($N)",
		"ceiling($X)",
		"round($N)",
		"pow($N, 2)",
		"quantize($N, $N)",
		"quantize($N, $L)",
		"size($X)",
		"sum($L)",
		"avg($L)",
		"min($L)",
		"max($L)",
		"member($X, $L)",
		"identicalMember($X, $L)",
		`anyCompare("<", $L, $N)`,
		`allCompare("!=", $L, $X)`,
		"$L[$N]",
		"strcmp($S, $S) < 0",
		"stricmp($S, $S) > 0",
		"versioncmp($S, $S) < 0",
		"versionGE($S, $S)",
		"versionLT($S, $S)",
		"version_in_range($S, $S, $S)",
		"isUndefined($X)",
		"isError($X)",
		"isInteger($X)",
		"isReal($X)",
		"isString($X)",
		"isList($X)",
		"isBoolean($X)",
		"regexp($P, $S)",
		`regexp($P, $S, "i")`,
		"regexpMember($P, $L)",
		"stringList_regexpMember($P, $S)",
		"stringListSize($S)",
		"stringListSum($S)",
		"stringListAvg($S)",
		"stringListMin($S)",
		"stringListMax($S)",
		"stringListMember($S, $S)",
		`stringListIMember($S, $S, ".")`,
		"stringListSubsetMatch($S, $S)",
		"stringListISubsetMatch($S, $S)",
		"stringListsIntersect($S, $S)",
		"countMatches(Mem > $N, Gpus)",
		"getHours($T)",
		"getDays($T)",
		"getSeconds($T)",
		"getDayOfWeek($T)",
		"getDayOfMonth($T)",
		"[a = $N; b = a].b",
	},
	'S': {
		"string($X)", "strcat($X, $S)", "join($S, $L)", "join($S, $X, $X)", "join($L)", "toUpper($X)", "toLower($S)",
		"substr($S, $N)", "substr($S, $N, $N)", `regexps($P, $S, "<\\0>")`, `replace($P, $S, "_")`,
		`replaceAll($P, $S, "_")`, "interval($N)", "listToArgs($L)", "mergeEnvironment($S, $S)", "$L[0]",
		`formatTime($T, "%Y %j %H:%M")`,
	},
	'L': {
		"{$N, $N}", "{$S, $S}", "{$X}", "{$N, $X, $N}", "split($S)", `split($S, ".@")`, "splitUserName($S)",
		"splitSlotName($S)", "argsToList($S)", "evalInEachContext(Mem + $N, Gpus)",
	},
	'T': {"$T + $T", "$T - $T", "$T * 2.5", "($T)"},
}

var leaves = map[byte][]string{
	'N': {
		"0",
		"1",
		"2",
		"-3",
		"7",
		"128",
		"90061",
		"0.0",
		"2.5",
		"-0.5",
		"1e3",
		"true",
		"false",
		"Cpus",
		"MY.Load",
		"Twice",
	},
	'S': {
		`""`, `"a"`, `"A"`, `"b, a"`, `"a,,B c"`, `"1,2.5"`, `"3 4"`, `"12"`, `"true"`, `"9.0.10"`, `"9.0.9"`,
		`"slot1@n1.x"`, `"A=1 B=2"`, `"aB\n"`, "Owner",
	},
	'P': {
		`"a"`,
		`"^[a-z]+"`,
		`"\\d+"`,
		`"(a|9)\\.?"`,
		`"B$"`,
		`"a(?=,)"`,
		`"a*"`,
		`"^"`,
		`"\\b"`,
		`"(?<![a-z])\\d*?"`,
		`"(.)\\1|$"`,
	},
	'L': {"{}", "{1, 2, 8}", `{"a", "B"}`, "{2.5, undefined}", "Gpus.Mem"},
	'T': {`absTime("2024-03-05T14:07:09+02:00")`, "absTime(1709600000, 0)", "relTime(200000)", "relTime(3723)"},
	'X': {"undefined", "error", "NoSuch"},
}

func randomExpression(random *rand.Rand, kind byte, depth int) string {
	if kind != 'P' && (kind == 'X' || random.IntN(8) == 0) {
		kind = "NNNSSLTX"[random.IntN(8)]
	}
	choices := templates[kind]
	if depth == 0 || choices == nil || random.IntN(4) == 0 {
		choices = leaves[kind]
	}
	template := choices[random.IntN(len(choices))]
	var text strings.Builder
	for i := 0; i < len(template); i++ {
		if template[i] == '$' && leaves[template[i+1]] != nil {
			i++
			text.WriteString(randomExpression(random, template[i], depth-1))
		} else {
			text.WriteByte(template[i])
		}
	}
	return text.String()
}

func TestRandomExpressionsAgreeWithHTCondor(t *testing.T) {
	prefix := htcondor(t, "25")
	random := rand.New(rand.NewPCG(*expressionSeed, 0))
	var dump strings.Builder
	for i := range *expressionCount {
		// string() of a list makes both sides print the value, with its type, on one line.
		fmt.Fprintf(&dump, "[Name = \"%09d\"; %s; X = %s; Shown = isError(X) ? \"error\" : isUndefined(X) ? \"undefined\" : "+
			"isString(X) ? strcat(\"s\", X) : isList(X) ? strcat(size(X), \" from \", "+
			"isUndefined(X[0]) || isError(X[0]) ? \"none\" : X[0]) : string(X)]\n",
			i, sharedAttributes, randomExpression(random, 'X', 1+i%4))
	}
	file := filepath.Join(t.TempDir(), "ads")
	if err := os.WriteFile(file, []byte(dump.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	oracle := exec.Command(prefix+"/bin/condor_status", "-ads:new", file, "-af", "Name", "Shown")
	oracle.Env = []string{"CONDOR_CONFIG=ONLY_ENV", "TZ=" + os.Getenv("TZ")}
	output, err := oracle.CombinedOutput()
	// A value may have line breaks of its own, so each answer is found by the name before it.
	answers := regexp.MustCompile(`\n\d{9} `).Split("\n"+strings.TrimSuffix(string(output), "\n"), -1)[1:]
	if err != nil || len(answers) != *expressionCount {
		t.Fatalf("condor_status stopped at %s: %v", strings.Split(dump.String(), "\n")[len(answers)], err)
	}
	ads, err := classad.ReadAll(strings.NewReader(dump.String()), file)
	if err != nil {
		t.Fatal(err)
	}
	differences := 0
	for i, ad := range ads {
		theirs := answers[i]
		shown := classad.Context{My: ad, Now: time.Now()}.Attr(classad.NameOf("Shown"))
		if ours, _ := shown.Text(); ours != theirs {
			differences++
			if differences <= 3000 {
				t.Errorf("%s is %s, but HTCondor says %s", ad.Lookup(classad.NameOf("X")), ours, theirs)
			}
		}
	}
	t.Logf("%d of %d expressions differ", differences, len(ads))
}
