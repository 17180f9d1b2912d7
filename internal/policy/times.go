package policy

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

const timeForms = "use 6h, +2d, 17:00, 18:00 UTC, tomorrow 6am, friday 17:00, " +
	"2027-01-08 09:00 or 2027-01-08T09:00:00+01:00"

var (
	dayOfWeek = regexp.MustCompile(`^([a-z]*) ?(?:at )?(\d{1,2}:\d\d(?::\d\d)?)?$`)
	dated     = regexp.MustCompile(`^(\d{4}-\d\d-\d\d)(?:[t ](\d{1,2}:\d\d(?::\d\d)?)(?:\.\d+)?)?$`)
	halfDay   = regexp.MustCompile(`\b(1[0-2]|0?[1-9])(:\d\d)? ?([ap])m$`)
	// A zone follows the time of day.
	zoned = regexp.MustCompile(
		`(?i)^(.*(?::\d\d(?:\.\d+)?(?: ?[ap]m)?|\d ?[ap]m)) ?(z|[+-]\d\d:?\d\d|\b[a-z]{3,}[\w/+-]*)$`,
	)
)

// CountsFromNow reports whether a typed time means the same whatever other time it is given beside.
func CountsFromNow(text string) bool {
	_, isSpan := spanAhead(text)
	day := strings.ToLower(strings.TrimSpace(text))
	return isSpan || strings.HasPrefix(day, "today") || strings.HasPrefix(day, "tomorrow")
}

func spanAhead(text string) (time.Duration, bool) {
	d, ok := ParseSpan(strings.TrimPrefix(strings.TrimPrefix(strings.TrimSpace(text), "+"), "in "))
	return d, ok && d > 0
}

// ParseTime reads a time as people type it. One without a zone is in that of now, and one without a date is the next.
func ParseTime(text string, now time.Time) (time.Time, error) {
	if d, isSpan := spanAhead(text); isSpan {
		return now.Add(d).Truncate(time.Second), nil
	}
	typed := strings.Join(strings.Fields(text), " ")
	if parts := zoned.FindStringSubmatch(typed); parts != nil {
		zone, err := parseZone(parts[2], now)
		if err != nil {
			return time.Time{}, err
		}
		typed, now = parts[1], now.In(zone)
	}
	typed = halfDay.ReplaceAllStringFunc(strings.ToLower(typed), inWholeDay)
	if parts := dayOfWeek.FindStringSubmatch(typed); parts != nil && typed != "" {
		if t, known, err := nextSuch(parts[1], withSeconds(parts[2]), now); known {
			return t, err
		}
	}
	if parts := dated.FindStringSubmatch(typed); parts != nil {
		if wall, err := time.Parse(time.DateTime, parts[1]+" "+withSeconds(parts[2])); err == nil {
			return inZone(wall, now.Location())
		}
	}
	return time.Time{}, fmt.Errorf("%.60q is not a time; %s", text, timeForms)
}

// inWholeDay turns a match of halfDay, such as 6pm, into 18:00.
func inWholeDay(clock string) string {
	parts := halfDay.FindStringSubmatch(clock)
	t, _ := time.Parse("3:04pm", parts[1]+cmp.Or(parts[2], ":00")+parts[3]+"m")
	if t.IsZero() {
		return clock
	}
	return t.Format("15:04")
}

func withSeconds(clock string) string {
	if clock = cmp.Or(clock, "00:00"); strings.Count(clock, ":") == 1 {
		return clock + ":00"
	}
	return clock
}

// parseZone takes an abbreviation only for the zone of now, since many stand for several.
func parseZone(text string, now time.Time) (*time.Location, error) {
	if own, offset := now.Zone(); strings.EqualFold(text, own) {
		return time.FixedZone(own, offset), nil
	}
	if slices.Contains([]string{"z", "utc", "gmt"}, strings.ToLower(text)) {
		return time.UTC, nil
	}
	if t, err := time.Parse("-0700", strings.ReplaceAll(text, ":", "")); err == nil {
		_, offset := t.Zone()
		return time.FixedZone("", offset), nil
	}
	if zone, err := time.LoadLocation(text); err == nil && strings.Contains(text, "/") {
		return zone, nil
	}
	return nil, fmt.Errorf(
		"%.40q is not a clear time zone; use UTC, an offset such as +01:00, or a name such as Europe/Berlin",
		text,
	)
}

// nextSuch finds the first time after now with that time of day, on a day of that name.
func nextSuch(day, clock string, now time.Time) (t time.Time, known bool, err error) {
	for ahead := range 8 {
		date := now.AddDate(0, 0, ahead)
		weekday := strings.ToLower(date.Weekday().String())
		byName := day == "today" && ahead == 0 || day == "tomorrow" && ahead == 1
		if !byName && day != "" && day != weekday && day != weekday[:3] {
			continue
		}
		wall, err := time.Parse(time.DateTime, date.Format(time.DateOnly)+" "+clock)
		if err != nil {
			break
		}
		if t, err := inZone(wall, now.Location()); byName || t.After(now) {
			return t, true, err
		}
	}
	return t, false, nil
}

// inZone refuses a time that a change of the clocks skips or repeats.
func inZone(wall time.Time, zone *time.Location) (time.Time, error) {
	t := time.Date(wall.Year(), wall.Month(), wall.Day(), wall.Hour(), wall.Minute(), wall.Second(), 0, zone)
	shows := func(t time.Time) bool { return t.Format(time.DateTime) == wall.Format(time.DateTime) }
	if !shows(t) || shows(t.Add(time.Hour)) || shows(t.Add(-time.Hour)) {
		return t, fmt.Errorf("the clocks change around %s here; give it with its offset, as in %s",
			wall.Format("2006-01-02 15:04"), t.Format(time.RFC3339))
	}
	return t, nil
}
