package policy

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Windows are the times of the week in which moves may begin. None means always.
type Windows []window

// A window that passes midnight belongs to the day on which it opens.
type window struct {
	days        [7]bool
	open, close time.Duration
}

// Contains reports whether t, on its own clock, is in a window.
func (ws Windows) Contains(t time.Time) bool {
	hour, minute, _ := t.Clock()
	clock := time.Duration(hour)*time.Hour + time.Duration(minute)*time.Minute
	today := t.Weekday()
	yesterday := (t.Weekday() + 6) % 7
	return len(ws) == 0 || slices.ContainsFunc(ws, func(w window) bool {
		if w.open < w.close {
			return w.days[today] && clock >= w.open && clock < w.close
		}
		return w.days[today] && clock >= w.open || w.days[yesterday] && clock < w.close
	})
}

var (
	dayNames = []string{"Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"}
	everyDay = [7]bool{true, true, true, true, true, true, true}
)

// String spells out each window's days and hours.
func (ws Windows) String() string {
	clock := func(d time.Duration) string { return fmt.Sprintf("%02d:%02d", int(d.Hours()), int(d.Minutes())%60) }
	var all []string
	for _, w := range ws {
		var days []string
		for i := range dayNames {
			if day := (i + 1) % len(dayNames); w.days[day] {
				days = append(days, dayNames[day])
			}
		}
		text := strings.Join(days, " ") + " from " + clock(w.open) + " to " + clock(w.close)
		if w.close < w.open {
			text += " of the next day"
		}
		all = append(all, text)
	}
	return strings.Join(all, "; ")
}

// typedWindow is one entry between commas. Either part may be missing.
type typedWindow struct {
	window
	text              string
	hasDays, hasHours bool
}

var errWindow = errors.New("list days, hours or both, as in Mon-Fri 22:00-06:00, Sat-Sun")

func parseWindow(entry string) (typedWindow, error) {
	w := typedWindow{window: window{close: 24 * time.Hour}, text: entry}
	fields := strings.Fields(entry)
	w.hasDays = len(fields) > 0 && w.parseDays(fields[0])
	if w.hasDays {
		fields = fields[1:]
	} else {
		w.days = everyDay
	}
	w.hasHours = len(fields) == 1 && w.parseHours(fields[0])
	if !w.hasHours && (len(fields) > 0 || !w.hasDays) {
		return w, errWindow
	}
	return w, nil
}

// parse refuses what could mean less time than it would be read as, since a window permits evictions.
func (ws *Windows) parse(value string) error {
	var typed []typedWindow
	for entry := range strings.SplitSeq(value, ",") {
		w, err := parseWindow(entry)
		if err != nil {
			return err
		}
		typed = append(typed, w)
	}
	anyHasDays := slices.ContainsFunc(typed, func(w typedWindow) bool { return w.hasDays })
	for i := range typed {
		if !typed[i].hasDays && anyHasDays {
			return fmt.Errorf("it is not clear on which days %s holds; put them before it with no comma, as in Mon-Fri %[1]s",
				strings.TrimSpace(typed[i].text))
		}
	}
	for len(typed) > 0 {
		// The entries up to the next one with hours may be one list of days.
		count := slices.IndexFunc(typed, func(w typedWindow) bool { return w.hasHours }) + 1
		if err := shareHours(typed[:count]); err != nil {
			return err
		}
		count = max(count, 1)
		for _, w := range typed[:count] {
			*ws = append(*ws, w.window)
		}
		typed = typed[count:]
	}
	return nil
}

// shareHours gives the last entry's hours to all, in a list such as Fri,Sat 22:00-06:00.
func shareHours(typed []typedWindow) error {
	timed := len(typed) - 1
	if timed <= 0 {
		return nil
	}
	var days [7]bool
	isOneWord := true
	for i, w := range typed {
		for day := range days {
			days[day] = days[day] || w.days[day]
		}
		isOneWord = isOneWord && (i == 0 || w.text == strings.TrimLeft(w.text, " \t"))
	}
	switch {
	case days == everyDay: // nobody lists the whole week to give it the same hours
	case isOneWord:
		for i := range typed {
			typed[i].open, typed[i].close = typed[timed].open, typed[timed].close
		}
	default:
		return fmt.Errorf("it is not clear whether %s is open all day; give it hours, such as 00:00-24:00",
			strings.TrimSpace(typed[0].text))
	}
	return nil
}

func (w *window) parseDays(text string) bool {
	from, to, ranged := strings.Cut(text, "-")
	if !ranged {
		to = from
	}
	dayOf := func(name string) int {
		return slices.IndexFunc(dayNames, func(day string) bool { return strings.EqualFold(day, name) })
	}
	first, last := dayOf(from), dayOf(to)
	if first < 0 || last < 0 {
		return false
	}
	for i := range (last-first+7)%7 + 1 {
		w.days[(first+i)%7] = true
	}
	return true
}

func (w *window) parseHours(text string) bool {
	from, to, _ := strings.Cut(text, "-")
	var openOK, closeOK bool
	w.open, openOK = timeOfDay(from)
	w.close, closeOK = timeOfDay(to)
	return openOK && closeOK && w.open != w.close
}

func timeOfDay(text string) (time.Duration, bool) {
	if text == "24:00" {
		return 24 * time.Hour, true
	}
	t, err := time.Parse("15:04", text)
	return time.Duration(t.Hour())*time.Hour + time.Duration(t.Minute())*time.Minute, err == nil
}
