package config

import "strings"

// lines yields logical lines: trimmed, joined where they end in a backslash, without comments or blanks.
type lines struct {
	rest             string
	number           int
	skipFrom, skipTo string
}

func (ls *lines) physical() (line string, ended bool) {
	line, ls.rest, ended = strings.Cut(ls.rest, "\n")
	ls.number++
	return strings.Trim(line, " \t\r\f\v"), ended
}

// next returns a line and the number of its first part, or 0 at the end.
func (ls *lines) next() (string, int) {
	for ls.rest != "" {
		line, ended := ls.physical()
		if ls.skipFrom != "" && line == ls.skipFrom {
			for ls.rest != "" && line != ls.skipTo {
				line, _ = ls.physical()
			}
			continue
		}
		if line == "" || line[0] == '#' {
			continue
		}
		first := ls.number
		var joined strings.Builder
		for {
			part, continued := strings.CutSuffix(line, `\`)
			if !ended {
				part = line
			}
			if !strings.HasPrefix(line, "#") {
				joined.WriteString(part)
			}
			if !continued || !ended {
				return joined.String(), first
			}
			line, ended = ls.physical()
		}
	}
	return "", 0
}
