package main

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the outputs in the manual")

const repository = "../.."

var (
	consoleBlock = regexp.MustCompile("(?s)```console\n.*?```")
	prompt       = regexp.MustCompile(`(?m)^\$ (.*)$`)
)

// Each console block of the manual is run in the repository's root, and must show what is printed.
func TestTheManualShowsRealOutput(t *testing.T) {
	t.Parallel()
	pages, _ := filepath.Glob(repository + "/docs/*.md")
	blocks := 0
	for _, path := range append(pages, repository+"/README.md") {
		page, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		current := consoleBlock.ReplaceAllStringFunc(string(page), func(block string) string {
			blocks++
			session := "```console\n"
			for _, command := range prompt.FindAllStringSubmatch(block, -1) {
				session += command[0] + "\n" + outputOf(t, strings.Fields(command[1]))
			}
			return session + "```"
		})
		if *update {
			err = os.WriteFile(path, []byte(current), 0o600)
		}
		if err != nil || !*update && current != string(page) {
			t.Errorf("%s is out of date (%v); run go test ./cmd/condor-balancer -run Manual -update", path, err)
		}
	}
	if blocks == 0 {
		t.Error("the manual has no worked case")
	}
}

func outputOf(t *testing.T, words []string) string {
	t.Helper()
	command := exec.Command(words[0], words[1:]...)
	command.Dir = repository
	command.Env = []string{"CONDOR_BALANCER_CONFIG=" + os.DevNull, "CONDOR_CONFIG=" + os.DevNull}
	output, err := command.CombinedOutput()
	if err != nil {
		t.Errorf("%v: %v\n%s", words, err, output)
	}
	return string(output)
}
