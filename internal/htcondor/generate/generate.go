// Package generate writes the HTCondor config that a policy needs.
package generate

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool/site"
	"condor-balancer/internal/pool/steer"
	"condor-balancer/internal/rank"
)

// Role is a kind of host in a pool.
type Role string

// The roles.
const (
	Manager Role = "manager"
	Schedd  Role = "schedd"
	Execute Role = "execute"
)

// Roles lists them all.
var Roles = []Role{Manager, Schedd, Execute}

// Daemon returns the subsystem that reads a role's config.
func (r Role) Daemon() string {
	return map[Role]string{Manager: "NEGOTIATOR", Schedd: "SCHEDD", Execute: "STARTD"}[r]
}

// These lines enclose generated config, so that it is not later mistaken for the site's own.
const (
	Begin = "# BEGIN condor-balancer"
	End   = "# END condor-balancer"
)

// File is the config of one role.
type File struct {
	Role Role   `json:"role"`
	Text string `json:"config"`
	// Fingerprint is published by each daemon that has loaded the file.
	Fingerprint string   `json:"fingerprint"`
	Notes       []string `json:"notes"` // what it keeps and replaces of the site's config
}

// Input is all that generated config depends on.
type Input struct {
	Policy *policy.Policy
	Ranks  rank.Ranks
	Site   *site.Policy
}

// Config writes a role's config.
func Config(role Role, in Input) File {
	p := in.Policy
	w := &writer{notes: []string{}}
	switch role {
	case Manager:
		w.manager(in)
	case Schedd:
		w.schedd(p)
	case Execute:
		w.execute(p)
	}
	fingerprint := fmt.Sprintf("%x", sha256.Sum256([]byte(w.settings.String())))[:12]
	w.section("`condor-balancer doctor` looks for this in the daemon's ad.")
	w.set(role.Daemon()+"."+steer.ConfigAttr, `"`+fingerprint+`"`)
	w.extend(role.Daemon()+"_ATTRS", steer.ConfigAttr)
	head := fmt.Sprintf(
		"%s\n# Written by `condor-balancer config condor --role %s`. HTCondor must read it after the site's own config.\n",
		Begin,
		role,
	)
	return File{role, head + w.text.String() + End + "\n", fingerprint, w.notes}
}

type writer struct {
	text     strings.Builder
	settings strings.Builder // the text without its comments
	notes    []string
}

// section starts a group of settings with a comment.
func (w *writer) section(comments ...string) {
	w.text.WriteString("\n")
	for _, comment := range comments {
		// A backslash at the end would swallow the next line.
		w.text.WriteString("# " + strings.TrimRight(strings.Join(strings.Fields(comment), " "), `\`) + "\n")
	}
}

// change is a section that tells the administrator what becomes of the site's config.
func (w *writer) change(notes ...string) {
	w.notes = append(w.notes, notes...)
	w.section(notes...)
}

func (w *writer) line(line string) {
	w.text.WriteString(line + "\n")
	w.settings.WriteString(line + "\n")
}

func (w *writer) set(knob, value string) { w.line(knob + " = " + value) }

// when writes settings that HTCondor reads only if a condition of its config language holds.
func (w *writer) when(condition string, write func()) {
	w.line("if " + condition)
	write()
	w.line("endif")
}

// fallback sets a knob unless the site has.
func (w *writer) fallback(knob, value string) { w.set(knob, "$("+knob+":"+value+")") }

func (w *writer) extend(knob string, values ...string) {
	w.set(knob, "$("+knob+") "+strings.Join(values, " "))
}

// Escape keeps HTCondor from expanding macros in a value.
func Escape(value string) string { return strings.ReplaceAll(value, "$", "$(DOLLAR)") }

// text writes an expression that came from a config file, and so can be written in one.
func text(e *classad.Expr) string {
	written, _ := e.OldSyntax()
	return Escape(written)
}

// IsOurs reports whether a file's text has nothing of the site's in it, and so may be replaced.
func IsOurs(text string) bool {
	return text == "" || strings.HasPrefix(text, Begin) && strings.HasSuffix(text, End+"\n")
}

var definition = regexp.MustCompile(`(?m)^ *(?:(?:NEGOTIATOR|SCHEDD|STARTD)\.)?([\w.]+) @?=`)

// Announced lists, in upper case, the knobs that generated text sets.
func Announced(text string) (knobs []string) {
	for _, match := range definition.FindAllStringSubmatch(text, -1) {
		knobs = append(knobs, strings.ToUpper(match[1]))
	}
	if strings.Contains(text, useGPUs) {
		knobs = append(knobs, gpuTemplate...)
	}
	return knobs
}
