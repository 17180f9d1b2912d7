package policy

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"
)

const timeForms = "use +6h, +2d, 17:00, friday 17:00, 2027-01-08 09:00 or 2027-01-08T09:00:00+01:00"

var dayOfWeek = regexp.MustCompile(`^([a-z]*) ?(\d{1,2}:\d\d(?::\d\d)?)?$`)

// ParseTime reads a time as people type it. One without a zone is in that of now, and one without a date is the next.
func ParseTime(text string, now time.Time) (time.Time, error) {
	typed := strings.Join(strings.Fields(strings.ToLower(text)), " ")
	if later, isRelative := strings.CutPrefix(strings.TrimSpace(text), "+"); isRelative {
		if d, ok := ParseSpan(later); ok && d > 0 {
			return now.Add(d).Truncate(time.Second), nil
		}
	}
	if parts := dayOfWeek.FindStringSubmatch(typed); parts != nil && typed != "" {
		if t, known, err := nextSuch(parts[1], cmp.Or(parts[2], "00:00"), now); known {
			return t, err
		}
	}
	typed = strings.NewReplacer(" utc", "Z", "t", " ", "z", "Z", " +", "+", " -", "-").Replace(typed)
	for _, layout := range []string{time.DateTime, "2006-01-02 15:04", time.DateOnly} {
		for _, zone := range []string{"Z07:00", "Z0700"} {
			if t, err := time.Parse(layout+zone, typed); err == nil {
				return t, nil
			}
		}
		if wall, err := time.Parse(layout, typed); err == nil {
			return inZone(wall, now.Location())
		}
	}
	return time.Time{}, fmt.Errorf("%.60q is not a time; %s", text, timeForms)
}

// nextSuch finds the first time after now with that time of day, on a day of that name.
func nextSuch(day, clock string, now time.Time) (t time.Time, known bool, err error) {
	if strings.Count(clock, ":") == 1 {
		clock += ":00"
	}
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
