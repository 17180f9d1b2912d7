// Package config reads the condor_config language. It knows the meaning of no knob, except the few that
// say which further files to read.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Position is a place in a config source. Line is 0 for the environment and for built-in values.
type Position struct {
	File string
	Line int
}

func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

// Problem is an error or a warning, with its place.
type Problem struct {
	Position Position
	Cause    string
	Loop     bool // the macros refer to one another without end
}

func (p *Problem) Error() string { return p.Position.String() + ": " + p.Cause }

func problem(at Position, cause string) *Problem { return &Problem{Position: at, Cause: cause} }

// Macro is the last definition of a name, with other macros not yet expanded.
type Macro struct {
	Name     string
	Raw      string
	Position Position
}

// Config is a loaded configuration.
type Config struct {
	Warnings []*Problem
	Sources  []string // the files and folders that were read, or would have been if they existed
	options  Options
	macros   map[string]Macro // by upper-case name
	builtIn  map[string]string
	copied   int // bytes, by definitions that mention themselves
}

// Definition returns the macro of that name, if a file or the environment defines it.
func (c *Config) Definition(name string) (Macro, bool) {
	m, ok := c.macros[strings.ToUpper(name)]
	return m, ok
}

// Macros returns every definition, ordered by name.
func (c *Config) Macros() []Macro {
	var macros []Macro
	for _, key := range slices.Sorted(maps.Keys(c.macros)) {
		macros = append(macros, c.macros[key])
	}
	return macros
}

// Get returns the expanded value of a name. It is empty if the name is undefined, as in HTCondor.
func (c *Config) Get(name string) (string, error) {
	return (&expansion{config: c}).macro(name)
}

func (c *Config) lookup(name string) Macro {
	key := strings.ToUpper(name)
	for _, candidate := range []string{c.options.Subsystem + "." + key, key} {
		if m, ok := c.macros[candidate]; ok {
			return m
		}
	}
	return Macro{Name: name, Raw: c.builtIn[key], Position: Position{File: "built-in default"}}
}

// define replaces a macro's mentions of itself at once, which is how a file adds to an earlier value. As in HTCondor,
// the plain name counts as such a mention in a definition for this subsystem.
func (c *Config) define(name, raw string, at Position) error {
	plain := name
	if subsystem, rest, _ := strings.Cut(name, "."); strings.EqualFold(subsystem, c.options.Subsystem) {
		plain = rest
	}
	previous := c.builtIn[strings.ToUpper(plain)]
	for _, earlier := range []string{plain, name} {
		if m, ok := c.Definition(earlier); ok {
			previous = m.Raw
		}
	}
	var value strings.Builder
	for i := 0; i < len(raw); {
		if use, ok := macroUseAt(raw, i); ok && (strings.EqualFold(use.name, name) || strings.EqualFold(use.name, plain)) {
			value.WriteString(cmp.Or(previous, use.fallback))
			c.copied += len(previous)
			i = use.end
		} else {
			value.WriteByte(raw[i])
			i++
		}
		if value.Len() > maxValueBytes {
			return problem(at, fmt.Sprintf("%s grows past %d MiB", name, maxValueBytes>>20))
		}
	}
	if c.copied > maxCopiedBytes {
		return problem(at, tooMuchCopied)
	}
	c.macros[strings.ToUpper(name)] = Macro{Name: name, Raw: value.String(), Position: at}
	return nil
}

// List splits a value at commas and white space.
func List(value string) []string {
	return strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(", \t\r\n", r) })
}

// Bool reads the words that HTCondor takes for true and false.
func Bool(value string) (truth, ok bool) {
	switch strings.ToLower(value) {
	case "true", "t", "yes":
		return true, true
	case "false", "f", "no":
		return false, true
	}
	return false, false
}

// Loops fails if any macro cannot be expanded because it leads back to itself, or if they are too many to tell.
func (c *Config) Loops() error {
	var uses, copied int
	for _, macro := range c.Macros() {
		x := &expansion{config: c}
		_, err := x.macro(macro.Name)
		if problem, ok := errors.AsType[*Problem](err); ok && problem.Loop {
			return err
		}
		uses += x.uses
		copied += x.copied
		if uses > 2*maxMacroUses || copied > 2*maxCopiedBytes {
			return problem(macro.Position, fmt.Sprintf("all macros together expand more than %d times, or to over %d MiB",
				2*maxMacroUses, 2*maxCopiedBytes>>20))
		}
	}
	return nil
}
