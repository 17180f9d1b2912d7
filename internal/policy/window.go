package policy

import (
	"errors"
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

var errWindow = errors.New("list days, hours or both, as in Mon-Fri 22:00-06:00, Sat-Sun")

func (ws *Windows) parse(value string) error {
	for entry := range strings.SplitSeq(value, ",") {
		w := window{close: 24 * time.Hour}
		fields := strings.Fields(entry)
		if len(fields) == 0 {
			return errWindow
		}
		if w.parseDays(fields[0]) {
			fields = fields[1:]
		} else {
			w.parseDays("sun-sat")
		}
		if len(fields) > 1 || len(fields) == 1 && !w.parseHours(fields[0]) {
			return errWindow
		}
		*ws = append(*ws, w)
	}
	return nil
}

func (w *window) parseDays(text string) bool {
	days := []string{"sun", "mon", "tue", "wed", "thu", "fri", "sat"}
	from, to, ranged := strings.Cut(strings.ToLower(text), "-")
	if !ranged {
		to = from
	}
	first := slices.Index(days, from)
	last := slices.Index(days, to)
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
