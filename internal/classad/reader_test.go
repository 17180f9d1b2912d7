package classad

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

const (
	longDump = `Name = "a;]\"b"
Cpus = 4
Load = 0.5
Gpus = { [ Mem = 16 ] }
Start = Owner =!= "x" && Cpus > 1

Name = "c"
Cpus = 1
Load = undefined
Gpus = {  }
Start = true

`
	newDump = `{
[ Name = "a;]\"b"; Cpus = 4; Load = 0.5; // a ; comment ]
  Gpus = { [ Mem = 16 ] }; Start = Owner isnt "x" /* ; */ && Cpus > 1 ]
,
[ 'Name' = "c"; Cpus = 1; Load = undefined; Gpus = {}; Start = true; ]
}
`
	jsonDump = `[
{
  "Name": "a;]\"b",
  "Cpus": 4,
  "Load": 0.5,
  "Gpus": [ { "Mem": 16 } ],
  "Start": "\/Expr(Owner isnt \"x\" && Cpus > 1)\/"
}
]
-- Schedd: submit2
[{"Name": "c", "Cpus": 1, "Load": null, "Gpus": [], "Start": true}]
`
)

func describe(t *testing.T, input io.Reader) string {
	t.Helper()
	ads, err := ReadAll(input, "dump")
	if err != nil {
		t.Fatal(err)
	}
	var text strings.Builder
	for _, ad := range ads {
		fmt.Fprintln(&text, Fold(ad.String()))
	}
	return text.String()
}

func TestEveryFormGivesTheSameAds(t *testing.T) {
	want := describe(t, strings.NewReader(longDump))
	if strings.Count(want, "\n") != 2 {
		t.Fatalf("read %s", want)
	}
	ads, _ := ReadAll(strings.NewReader(longDump), "dump")
	var written bytes.Buffer
	if err := WriteJSON(&written, ads, nil); err != nil {
		t.Fatal(err)
	}
	dumps := map[string]string{
		"long": longDump, "new": newDump, "json": jsonDump, "written": written.String(),
		"history":   strings.ReplaceAll(longDump, "\n\n", "\n*** Offset = 0 ClusterId = 1\n"),
		"upper":     strings.ToUpper(longDump),
		"unpadded":  strings.TrimSpace(strings.ReplaceAll(longDump, " = ", "=")),
		"commented": strings.ReplaceAll(longDump, "Load", "# note\nLoad"),
	}
	for name, dump := range dumps {
		for variant, text := range map[string]string{
			"clean": dump, "crlf": strings.ReplaceAll(dump, "\n", "\r\n"), "bom": byteOrderMark + dump,
			"banner": "\n\n-- Schedd: submit1 : <127.0.0.1:9618?a=b>\n" + dump,
		} {
			if got := describe(t, iotest.OneByteReader(strings.NewReader(text))); got != want {
				t.Errorf("%s, %s: got\n%swant\n%s", name, variant, got, want)
			}
		}
	}
}

func TestValuesMayStraddleTheBuffer(t *testing.T) {
	long := strings.Repeat("x", 700_000)
	for _, dump := range []string{`A = "%s"`, `[A = "%s"]`, `{"A": "%s"}`} {
		if got, _ := (Context{My: mustRead(t, fmt.Sprintf(dump, long))}).Attr(NameOf("A")).Text(); got != long {
			t.Errorf("%s: read %d bytes", dump, len(got))
		}
	}
}

func TestBadDumpsNameTheLineAndCause(t *testing.T) {
	for dump, want := range map[string]string{
		"A = 1\nB = (2 +\nC = 3\n": `dump:2: the value of "B" is not an expression: expected a value but ` +
			`found the end`,
		"{\"A\": \"\\u0000\"}":                "a string holds a zero byte",
		"A = 1\nnonsense\n":                   `dump:2: expected NAME = VALUE but found "nonsense"`,
		"A = 1\nB = \"unfini":                 "dump:2: the file seems cut off",
		"A = 1\rB = 2\r":                      "dump:1: its lines end in a carriage return alone",
		"A = 1\nRequirem":                     "dump:2: the file is cut off",
		"A = 1\nZ = 2\n\nA = 12":              "dump:4: the file is cut off: its last ad stops before Z",
		"[\n{\"A\": 1}\n,\n{\"A\": 2":         "dump:4: the file is cut off",
		"[\n{\"A\": 1}\n":                     "dump:3: the file is cut off",
		"[\n{\n\"A\": nope\n}]":               `dump:3: the value of "A" is not an expression`,
		"{\n[ A = 1; B ]\n}":                  `dump:2: expected a name and a value but found "B"`,
		"\x7fELF\x00":                         "dump:1: this is not a file of ClassAds",
		"A = " + strings.Repeat("(", 100_000): "nests more than",
		"A = 1" + strings.Repeat("+1", 99999): "chains more than",
	} {
		if _, err := ReadAll(strings.NewReader(dump), "dump"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %s", dump, err, want)
		}
	}
}

func TestReadingGoesOnAfterABadAd(t *testing.T) {
	r := NewReader(strings.NewReader(`[{"Id": 1, "X": "\/Expr(1 +)\/"}, {"Id": 2}]`), "dump")
	var fault *ReadError
	if _, err := r.Next(); !errors.As(err, &fault) || fault.Ad.Lookup(NameOf("Id")).String() != "1" {
		t.Fatalf("got %v, want a fault in the first ad", err)
	}
	if ad, err := r.Next(); err != nil || ad.Lookup(NameOf("Id")).String() != "2" {
		t.Fatalf("got %v, want the second ad", err)
	}
}

func TestAdsShareLayoutsAndUnparsedExpressions(t *testing.T) {
	ads, err := ReadAll(strings.NewReader(longDump+longDump), "dump")
	if err != nil {
		t.Fatal(err)
	}
	start := ads[0].Lookup(NameOf("Start"))
	if ads[2].layout != ads[3].layout || start != ads[2].Lookup(NameOf("Start")) || start.formula.parsed.Load() != nil {
		t.Error("equal ads were stored twice, or parsed before use")
	}
}

// A reader takes shortcuts where an ad repeats an earlier one, so each ad must come out as it does when read alone.
func TestEarlierAdsDoNotChangeLaterOnes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	values := []string{
		"1",
		"10",
		"1.0",
		"0",
		`"1"`,
		`"a"`,
		`"a\\b"`,
		"true",
		"-1",
		"9223372036854775807",
		"99999999999999999999",
	}
	for form, layout := range map[string][4]string{
		"long": {"", "%s = %s\n", "", "\n"},
		"new":  {"[", "\n %s = %s", ";", "]\n"},
		"json": {"{", "\n  %q: %s", ",", "\n}\n"},
	} {
		var dump, want strings.Builder
		var lines []int
		for range 3000 {
			var attributes []string
			for _, name := range []string{"A", "AB", "a", "B", "C"} {
				if value := values[random.IntN(1+random.IntN(len(values)))]; name == "C" || random.IntN(8) > 0 {
					attributes = append(attributes, fmt.Sprintf(layout[1], name, value))
				}
			}
			ad := layout[0] + strings.Join(attributes, layout[2]) + layout[3]
			lines = append(lines, 1+strings.Count(dump.String(), "\n"))
			dump.WriteString(ad)
			want.WriteString(describe(t, strings.NewReader(ad)))
		}
		if describe(t, strings.NewReader(dump.String())) != want.String() {
			t.Errorf("%s: the ads differ", form)
		}
		ads, _ := ReadAll(strings.NewReader(dump.String()), "dump")
		if !slices.EqualFunc(ads, lines, func(ad *Ad, line int) bool { return ad.Line() == line }) {
			t.Errorf("%s: the lines differ", form)
		}
	}
}

func FuzzReader(f *testing.F) {
	for _, dump := range []string{longDump, newDump, jsonDump} {
		f.Add(dump)
		f.Add(dump + dump)
	}
	f.Fuzz(func(t *testing.T, dump string) {
		ads, err := ReadAll(strings.NewReader(dump), "dump")
		if err != nil {
			return
		}
		var written bytes.Buffer
		if err := WriteJSON(&written, ads, nil); err != nil {
			t.Fatal(err)
		}
		if again, err := ReadAll(bytes.NewReader(written.Bytes()), "written"); err != nil || len(again) != len(ads) {
			t.Fatalf("%d ads came back as %d: %v\n%s", len(ads), len(again), err, &written)
		}
	})
}
