package classad

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/ncruces/go-strftime"
)

func formatTime(s *scope, args []Value) Value {
	t := s.run.now.Local()
	layout := "%c"
	if len(args) > 0 {
		switch args[0].kind {
		case AbsTime:
			t = args[0].time()
		case Integer, Real:
			t = time.Unix(toInteger(args[0]).integer(), 0)
		case Record:
			t = joinTime(args[0].record())
		default:
			return errorValue
		}
	}
	if len(args) == 2 {
		var ok bool
		layout, ok = args[1].Text()
		if !ok || !s.run.spend(len(layout)) {
			return errorValue
		}
	}
	return StringValue(directive.ReplaceAllStringFunc(layout, func(d string) string { return formatDirective(d, t) }))
}

// joinTime is the inverse of splitTime.
func joinTime(parts *scope) time.Time {
	part := func(name string) int {
		e, home := parts.find(NameOf(name))
		if e == nil {
			return 0
		}
		number, _ := home.attribute(e).Float()
		return int(number)
	}
	zone := time.FixedZone("", part("Offset"))
	return time.Date(
		part("Year"),
		time.Month(part("Month")),
		part("Day"),
		part("Hours"),
		part("Minutes"),
		part("Seconds"),
		0,
		zone,
	)
}

// directive has the flags and the width that HTCondor's C library allows, and the library that we use does not.
var directive = regexp.MustCompile(`(?s)%([-_0^#]*)(\d{0,3})[EO]?(.)`)

const (
	numericDirectives = "CdegGHIjklmMsSuUVwWyY"
	textDirectives    = "aAbBcDFhnpPrRtTxXzZ%"
)

func formatDirective(whole string, t time.Time) string {
	parts := directive.FindStringSubmatch(whole)
	flags := parts[1]
	width, _ := strconv.Atoi(parts[2]) // none is 0
	letter := parts[3]
	isAny := func(letters string) bool { return strings.ContainsAny(letter, letters) }
	if !isAny(numericDirectives + textDirectives) {
		return whole
	}
	text := strftime.Format("%"+letter, t)
	padding := " "
	if isAny(numericDirectives) {
		if !isAny("ekls") {
			padding = "0"
		}
		if !strings.Contains(flags, "-") {
			width = max(width, len(text))
		}
		text = strings.TrimLeft(text[:len(text)-1], "0 ") + text[len(text)-1:]
	}
	for _, flag := range flags {
		switch {
		case flag == '_', flag == '-':
			padding = " "
		case flag == '0':
			padding = "0"
		case flag == '#' && isAny("pZ"):
			text = strings.ToLower(text)
		case flag == '^' && letter != "P", isAny("aAbBh"):
			text = strings.ToUpper(text)
		}
	}
	return strings.Repeat(padding, max(width-len(text), 0)) + text
}
