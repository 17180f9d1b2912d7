package config

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

// DefaultVersion is what "if version" compares with where HTCondor is not installed.
const DefaultVersion = "25.7.2"

const (
	maxIncludeDepth = 20
	maxSources      = 10_000
	maxSourceBytes  = 64 << 20
	commandTimeout  = 30 * time.Second
)

// Options say how to load a config.
type Options struct {
	Environ       []string // as os.Environ gives it
	Version       string   // of HTCondor; DefaultVersion if empty
	Subsystem     string   // SUBSYSTEM.NAME overrides NAME; TOOL if empty
	AllowCommands bool     // run the commands that the config names
	// Text, if set, stands for the contents of the root file.
	Text string
	// SkipFrom and SkipTo are comment lines. What lies between them is not read.
	SkipFrom, SkipTo string
	// SkipErrors reads on after a line or a file that is wrong.
	SkipErrors bool
}

func (o Options) getenv(name string) (string, bool) {
	for _, setting := range slices.Backward(o.Environ) {
		if value, ok := strings.CutPrefix(setting, name+"="); ok {
			return value, true
		}
	}
	return "", false
}

type loader struct {
	*Config
	depth, sources int
	dump           bool // only definitions are allowed
}

// Load reads a root file, the local files and folders that it names, and the _CONDOR_ variables of the
// environment. With an empty root it reads only the environment.
func Load(root string, options Options) (*Config, error) {
	options.Version = cmp.Or(options.Version, DefaultVersion)
	options.Subsystem = cmp.Or(options.Subsystem, "TOOL")
	l := &loader{Config: &Config{options: options, macros: map[string]Macro{}, builtIn: builtIns(root, options)}}
	if root != "" {
		if err := l.root(root); err != nil && !options.SkipErrors {
			return nil, err
		}
	}
	const prefix = "_CONDOR_"
	for _, setting := range options.Environ {
		name, value, _ := strings.Cut(setting, "=")
		if strings.HasPrefix(strings.ToUpper(name), prefix) && isMacroName(name[len(prefix):]) {
			if err := l.define(name[len(prefix):], strings.TrimSpace(value), Position{File: "$" + name}); err != nil {
				return nil, err
			}
		}
	}
	return l.Config, nil
}

func (l *loader) warn(at Position, cause string) { l.Warnings = append(l.Warnings, problem(at, cause)) }

func (l *loader) root(path string) (err error) {
	text := l.options.Text
	if text == "" {
		l.Sources = append(l.Sources, path)
		text, err = readFile(path)
		if err != nil {
			return fmt.Errorf("cannot read the config: %w", err)
		}
	}
	if err := l.parse(path, text); err != nil {
		return err
	}
	folders := map[string]bool{}
	if err := l.each("LOCAL_CONFIG_DIR", folders, l.localFolder); err != nil {
		return err
	}
	if err := l.each("LOCAL_CONFIG_FILE", map[string]bool{}, l.localFile); err != nil {
		return err
	}
	// A local file may name further folders.
	return l.each("LOCAL_CONFIG_DIR", folders, l.localFolder)
}

// each reads every entry of a list once, including entries that reading adds.
func (l *loader) each(knob string, done map[string]bool, read func(entry string, at Position) error) error {
	for {
		value, err := l.Get(knob)
		if err != nil {
			return err
		}
		entries := List(value)
		if strings.HasSuffix(value, "|") {
			entries = []string{value}
		}
		i := slices.IndexFunc(entries, func(entry string) bool { return !done[entry] })
		if i < 0 {
			return nil
		}
		done[entries[i]] = true
		if err := read(entries[i], l.lookup(knob).Position); err != nil {
			return err
		}
	}
}

func (l *loader) localFile(path string, at Position) error {
	if command, ok := strings.CutSuffix(path, "|"); ok {
		return l.command(command, at)
	}
	value, err := l.Get("REQUIRE_LOCAL_CONFIG_FILE")
	if err != nil {
		return err
	}
	required, isBool := Bool(value)
	return l.file(path, at, isBool && !required)
}

func (l *loader) localFolder(path string, at Position) error {
	const knob = "LOCAL_CONFIG_DIR_EXCLUDE_REGEXP"
	pattern, err := l.Get(knob)
	if err != nil {
		return err
	}
	excluded, err := regexp.Compile(cmp.Or(pattern, "^$"))
	if err != nil {
		return problem(l.lookup(knob).Position, knob+": "+err.Error())
	}
	l.Sources = append(l.Sources, path)
	entries, err := os.ReadDir(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return problem(at, err.Error())
	}
	for _, entry := range entries {
		file := filepath.Join(path, entry.Name())
		if info, err := os.Stat(file); excluded.MatchString(entry.Name()) || err == nil && info.IsDir() {
			continue
		}
		if err := l.file(file, at, false); err != nil {
			return err
		}
	}
	return nil
}

func readFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxSourceBytes+1))
	if len(data) > maxSourceBytes {
		return "", fmt.Errorf("%s is larger than %d MiB", path, maxSourceBytes>>20)
	}
	return string(data), err
}

func (l *loader) file(path string, at Position, optional bool) error {
	l.Sources = append(l.Sources, path)
	text, err := readFile(path)
	switch {
	case err == nil:
		return l.nested(path, text, at)
	case optional && errors.Is(err, fs.ErrNotExist):
		return nil
	}
	return problem(at, err.Error())
}

func (l *loader) command(line string, at Position) error {
	words := strings.Fields(line)
	if len(words) == 0 {
		return problem(at, "the command is empty")
	}
	if !l.options.AllowCommands {
		l.warn(at, fmt.Sprintf("did not run %q, so what it would set is missing; --allow-config-commands runs it", words[0]))
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), commandTimeout)
	defer cancel()
	command := exec.CommandContext(ctx, words[0], words[1:]...)
	command.Env = l.options.Environ
	command.WaitDelay = time.Second
	output, err := command.Output()
	if err != nil {
		return problem(at, fmt.Sprintf("%s: %v", words[0], err))
	}
	return l.nested("the output of "+words[0], string(output), at)
}

func (l *loader) nested(name, text string, at Position) error {
	l.depth++
	defer func() { l.depth-- }()
	l.sources++
	if l.depth > maxIncludeDepth || l.sources > maxSources {
		return problem(
			at,
			fmt.Sprintf("files include one another more than %d deep, or %d times", maxIncludeDepth, maxSources),
		)
	}
	return l.parse(name, text)
}
