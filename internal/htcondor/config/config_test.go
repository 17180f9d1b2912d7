package config

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// recordedCase is an answer recorded from condor_config_val 25.7.2.
type recordedCase struct {
	ID, Name, Want string
	Files, Env     map[string]string
	Error          bool
}

func recordedCases(t testing.TB) (cases []recordedCase) {
	t.Helper()
	data, err := os.ReadFile("testdata/cases.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	for line := range bytes.Lines(data) {
		var c recordedCase
		if err := json.Unmarshal(line, &c); err != nil {
			t.Fatal(err)
		}
		cases = append(cases, c)
	}
	return cases
}

func get(t *testing.T, files map[string]string, name string, options Options) (string, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	for path, text := range files {
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	c, err := Load("condor_config", options)
	if err != nil {
		return "", err
	}
	return c.Get(name)
}

func getR(t *testing.T, text string, options Options) (string, error) {
	t.Helper()
	return get(t, map[string]string{"condor_config": text}, "R", options)
}

func TestRecordedAnswers(t *testing.T) {
	for _, c := range recordedCases(t) {
		t.Run(c.ID, func(t *testing.T) {
			var options Options
			for name, value := range c.Env {
				options.Environ = append(options.Environ, name+"="+value)
			}
			if got, err := get(t, c.Files, c.Name, options); got != c.Want || (err != nil) != c.Error {
				t.Errorf("got %q, %v; want %q, error %t", got, err, c.Want, c.Error)
			}
		})
	}
}

func TestFileNameFunctions(t *testing.T) {
	got, err := getR(
		t,
		"P = /a/b/c/d.e.f\nR = $Fdd(P) $Fdb(P) $Fpb(P) $Fxb(P) $Fqa(P) $DIRNAME(P) $BASENAME(P,.e.f) $Fdnx(P)",
		Options{},
	)
	if want := "b/c/ c /a/b/c f '/a/b/c/d.e.f' /a/b/c/ d c/d.e.f"; got != want {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestErrorsNameThePlaceAndCause(t *testing.T) {
	doubling := "A0 = x\nR = $(A40)\n"
	for i := 1; i <= 40; i++ {
		doubling += fmt.Sprintf("A%d = $(A%[2]d)$(A%[2]d)\n", i, i-1)
	}
	for text, want := range map[string]string{
		"R = $(A)\nA = $(B)\nB = $(A)\n": "condor_config:3: macros refer to one another in a loop: A -> B -> A",
		"R = $INT(A)\nA = $INT(R)\n":     "in a loop: R -> A -> R",
		"\ninclude : condor_config\n":    "condor_config:2: files include one another",
		"else\n":                         "condor_config:1: else has no if",
		"use NOPE : x\n":                 "condor_config:1: use NOPE",
		"R = $REAL(2,%d)\n":              `condor_config:1: $REAL(2,%d): "%d" is not a format`,
		"error : stop here\n":            "condor_config:1: stop here",
		doubling:                         "expand",
	} {
		if _, err := getR(t, text, Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %s", text, err, want)
		}
	}
}

func TestCommandsRunOnlyWhenAllowed(t *testing.T) {
	for _, text := range []string{
		"include command : echo R = ran", "include : echo R = ran |", "LOCAL_CONFIG_FILE = echo R = ran |",
		"include command into cache : echo R = ran",
	} {
		for allowed, want := range map[bool]string{false: "", true: "ran"} {
			if got, err := getR(t, text, Options{AllowCommands: allowed}); got != want || err != nil {
				t.Errorf("%s, allowed %t: got %q, %v", text, allowed, got, err)
			}
		}
	}
}

func TestSkippedPartsAreNotRead(t *testing.T) {
	got, err := getR(t, "R = a\n# from\nR = $(R) b\n# to\nR = $(R) c\n", Options{SkipFrom: "# from", SkipTo: "# to"})
	if got != "a c" {
		t.Errorf("got %q, %v", got, err)
	}
}

func FuzzConfig(f *testing.F) {
	for _, c := range recordedCases(f) {
		f.Add(c.Files["condor_config"])
	}
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(strings.ToLower(text), "include") {
			return // it would open files of this machine
		}
		l := &loader{Config: &Config{macros: map[string]Macro{}}}
		err := l.parse("fuzzed", text)
		if err == nil {
			_, err = l.Get("R")
		}
		if err != nil && !strings.HasPrefix(err.Error(), "fuzzed:") {
			t.Errorf("the error has no position: %v", err)
		}
	})
}
