package config

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

func (l *loader) parse(file, saved string) error {
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), saved)
	if err != nil {
		return problem(Position{file, 1}, err.Error())
	}
	if text != saved {
		l.warn(Position{file, 1}, "the file starts with a byte order mark, which HTCondor itself refuses")
	}
	if zero := strings.IndexByte(text, 0); zero >= 0 {
		return problem(Position{file, 1 + strings.Count(text[:zero], "\n")}, "this is not UTF-8 text: it holds a zero byte")
	}
	// The whole file would pass for one line, and after a comment for an empty config.
	if !strings.Contains(text, "\n") && strings.Count(text, "\r") > 1 {
		return problem(Position{file, 1}, "its lines end in a carriage return alone; save it with line feeds")
	}
	source := &lines{rest: text, skipFrom: l.options.SkipFrom, skipTo: l.options.SkipTo}
	var open conditionals
	for line, number := source.next(); number > 0; line, number = source.next() {
		at := Position{file, number}
		word := line[:nameLength(line)]
		rest := strings.TrimLeft(line[len(word):], " \t")
		var err error
		if keyword := strings.ToLower(word); isConditional(keyword) && !strings.HasPrefix(rest, "=") {
			err = open.apply(keyword, at, func() (bool, error) { return l.condition(rest, at) })
		} else if open.active() && !strings.HasPrefix(line, "[") {
			err = l.statement(word, rest, at, source)
		}
		if err != nil && !l.options.SkipErrors {
			return err
		}
	}
	if len(open) > 0 {
		return problem(open[len(open)-1].at, "this if has no endif")
	}
	return nil
}

func (l *loader) statement(word, rest string, at Position, source *lines) error {
	keyword := strings.ToLower(word)
	switch {
	case word == "":
	case strings.HasPrefix(rest, "="):
		return l.define(word, strings.TrimLeft(rest[1:], " \t"), at)
	case strings.HasPrefix(rest, "@="):
		return l.block(word, strings.TrimSpace(rest[2:]), at, source)
	case l.dump:
	case slices.Contains([]string{"include", "use", "error", "warning"}, keyword) && strings.Contains(rest, ":"):
		return l.directive(keyword, rest, at)
	case strings.HasPrefix(rest, ":"):
		return l.define(word, strings.TrimLeft(rest[1:], " \t"), at)
	}
	return problem(at, fmt.Sprintf("expected NAME = VALUE but found %.60q; a name has only letters, digits, _ and .",
		strings.TrimSpace(word+" "+rest)))
}

func (l *loader) block(name, tag string, at Position, source *lines) error {
	var body []string
	for line, number := source.next(); number > 0; line, number = source.next() {
		if line == "@"+tag {
			return l.define(name, strings.Join(body, "\n"), at)
		}
		body = append(body, line)
	}
	return problem(at, fmt.Sprintf("the value of %s has no closing @%s", name, tag))
}

func (l *loader) directive(keyword, rest string, at Position) error {
	rest, err := (&expansion{config: l.Config, at: at}).text(rest)
	if err != nil {
		return err
	}
	options, argument, _ := strings.Cut(rest, ":")
	options = strings.TrimSpace(options)
	argument = strings.TrimSpace(argument)
	switch keyword {
	case "error":
		return problem(at, argument)
	case "warning":
		l.warn(at, argument)
	case "include":
		return l.include(strings.Fields(options), argument, at)
	default:
		// The templates are HTCondor's own and set none of our knobs, so they are accepted but not expanded.
		if !slices.Contains([]string{"ROLE", "POLICY", "FEATURE", "SECURITY"}, strings.ToUpper(options)) {
			return problem(at, fmt.Sprintf("use %s: the categories are ROLE, POLICY, FEATURE and SECURITY", options))
		}
	}
	return nil
}

func (l *loader) include(options []string, argument string, at Position) error {
	argument, isCommand := strings.CutSuffix(argument, "|")
	optional := false
	for i, option := range options {
		option = strings.ToLower(option)
		switch {
		case option == "ifexist" || option == "ifexists":
			optional = true
		case option == "command":
			isCommand = true
		case option == "into" && i == len(options)-2:
			// HTCondor keeps the command's output there, and reads that once it exists.
			if _, err := os.Stat(options[i+1]); err == nil {
				return l.file(options[i+1], at, false)
			}
			return l.command(argument, at)
		default:
			return problem(at, fmt.Sprintf("include %s: the options are ifexist, command and command into FILE", option))
		}
	}
	if isCommand {
		return l.command(argument, at)
	}
	return l.file(argument, at, optional)
}
