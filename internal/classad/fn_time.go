package classad

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const secondsPerDay = 24 * 60 * 60

func localTime(unix int64) Value {
	_, zone := time.Unix(unix, 0).Zone()
	return absTimeValue(unix, int32(zone))
}

func (v Value) time() time.Time {
	return time.Unix(v.integer(), 0).In(time.FixedZone("", int(v.zone)))
}

func unixTime(s *scope, _ []Value) Value { return IntValue(s.run.now.Unix()) }

func timeZoneOffset(s *scope, _ []Value) Value {
	return relTimeValue(float64(localTime(s.run.now.Unix()).zone))
}

func dayTime(s *scope, _ []Value) Value {
	hour, minute, second := s.run.now.Local().Clock()
	return relTimeValue(float64(hour*3600 + minute*60 + second))
}

func absTime(s *scope, args []Value) Value {
	var t Value
	switch {
	case len(args) == 0:
		return localTime(s.run.now.Unix())
	case args[0].kind == AbsTime:
		t = args[0]
	case args[0].kind == String:
		t = parseAbsTime(args[0].text())
	case args[0].kind == Integer, args[0].kind == Real, args[0].kind == RelTime:
		t = localTime(toInteger(args[0]).integer())
	default:
		return errorValue
	}
	if len(args) == 2 && t.kind == AbsTime {
		zone := relTime(args[1])
		if zone.exceptional() || args[1].kind == String {
			return errorValue
		}
		t.zone = int32(truncate(zone.real()))
	}
	return t
}

var absTimePattern = regexp.MustCompile(
	`^\D*(\d{4})(?:\D*(\d\d)(?:\D*(\d\d)(?:\D*?(\d\d)(?:\D??(\d\d)(?:\D??(\d\d))??)??)??)?)?` +
		`\s*(?:([zZ])|([+-])(\d\d):?(\d\d))?\s*$`,
)

func parseAbsTime(text string) Value {
	parts := absTimePattern.FindStringSubmatch(text)
	if parts == nil {
		return errorValue
	}
	number := func(i int) int {
		n, _ := strconv.Atoi(parts[i]) // a missing part is 0
		return n
	}
	location := time.Local
	if parts[7]+parts[8] != "" {
		offset := number(9)*3600 + number(10)*60
		if parts[8] == "-" {
			offset = -offset
		}
		location = time.FixedZone("", offset)
	}
	t := time.Date(
		number(1),
		time.Month(max(number(2), 1)),
		max(number(3), 1),
		number(4),
		number(5),
		number(6),
		0,
		location,
	)
	_, zone := t.Zone()
	return absTimeValue(t.Unix(), int32(zone))
}

func formatAbsTime(v Value) string {
	return strings.Replace(v.time().Format("2006-01-02T15:04:05-07:00"), "+00:00", "-00:00", 1)
}

var relTimePattern = regexp.MustCompile(
	`^(-?)(?:(\d+)[+dD])?(?:(\d+)[:hH])??(?:(\d+)[:mM])?(?:(\d+\.?\d*|\.\d+)[sS]?)?$`)

func relTime(v Value) Value {
	switch v.kind {
	case Boolean:
		return errorValue
	case RelTime:
		return v
	default:
	}
	if v.kind != String {
		v = toReal(v)
		if v.kind == Real {
			v.kind = RelTime
		}
		return v
	}
	parts := relTimePattern.FindStringSubmatch(strings.ReplaceAll(v.text(), " ", ""))
	if parts == nil {
		return errorValue
	}
	var seconds float64
	for i, unit := range []float64{secondsPerDay, 3600, 60, 1} {
		n, _ := strconv.ParseFloat(parts[i+2], 64) // a missing part is 0
		seconds += n * unit
	}
	if parts[1] == "-" {
		seconds = -seconds
	}
	return RealValue(seconds) // as in HTCondor, though its manual promises a time
}

// formatInterval writes [days+][hours:][minutes:]seconds, with the first part padded to width.
func formatInterval(total int64, width int) string {
	days := total / secondsPerDay
	hours := total / 3600 % 24
	minutes := total / 60 % 60
	seconds := total % 60
	switch {
	case days != 0:
		return fmt.Sprintf("%d+%02d:%02d:%02d", days, abs(hours), abs(minutes), abs(seconds))
	case hours != 0:
		return fmt.Sprintf("%0*d:%02d:%02d", width, hours, abs(minutes), abs(seconds))
	case minutes != 0:
		return fmt.Sprintf("%0*d:%02d", width, minutes, abs(seconds))
	}
	return fmt.Sprintf("%0*d", width, seconds)
}

func abs(n int64) int64 { return max(n, -n) }

func formatRelTime(seconds float64) string {
	if seconds < 0 {
		return "-" + formatRelTime(-seconds)
	}
	return formatInterval(truncate(seconds), 2)
}

func interval(v Value) Value {
	v = toInteger(v)
	if v.kind != Integer {
		return errorValue
	}
	return StringValue(formatInterval(int64(int32(v.integer())), 1))
}

// timeParts returns nil for a value that is no time.
func timeParts(v Value) *Ad {
	part := func(name string, n int) Attribute { return Attribute{name, Literal(IntValue(int64(n)))} }
	kind := func(name string) Attribute { return Attribute{"Type", Literal(StringValue(name))} }
	switch v.kind {
	case AbsTime:
		t := v.time()
		return NewAd(kind("AbsoluteTime"), part("Year", t.Year()), part("Month", int(t.Month())), part("Day", t.Day()),
			part("Hours", t.Hour()), part("Minutes", t.Minute()), part("Seconds", t.Second()), part("Offset", int(v.zone)))
	case RelTime:
		n := int(truncate(v.real()))
		return NewAd(kind("RelativeTime"), part("Days", n/secondsPerDay), part("Hours", n/3600%24),
			part("Minutes", n/60%60), Attribute{"Seconds", Literal(RealValue(math.Mod(v.real(), 60)))})
	default:
		return nil
	}
}

func splitTime(s *scope, args []Value) Value {
	v := args[0]
	if v.kind == Undefined {
		return v
	}
	if v.kind == Integer || v.kind == Real {
		v = absTime(s, args)
	}
	if parts := timeParts(v); parts != nil {
		return s.child(parts).value()
	}
	return errorValue
}

func timeField(name string) function {
	part := NameOf(name)
	return ofOne(func(v Value) Value {
		if v.kind == AbsTime {
			v = localTime(v.integer()) // HTCondor ignores the time's own zone here
		}
		switch {
		case v.kind == AbsTime && name == "DayOfYear":
			return IntValue(int64(v.time().YearDay() - 1))
		case v.kind == AbsTime && name == "DayOfWeek":
			return IntValue(int64(v.time().Weekday()))
		}
		if e := timeParts(v).Lookup(part); e != nil {
			return toInteger(e.literal.value)
		}
		return errorValue
	})
}
