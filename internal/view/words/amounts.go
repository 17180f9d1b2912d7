package words

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// Number rounds to three decimals.
func Number[T ~float64](f T) string {
	if math.Abs(float64(f)) > 1e15 {
		return strconv.FormatFloat(float64(f), 'g', 6, 64)
	}
	return strings.TrimSuffix(strings.TrimRight(strconv.FormatFloat(float64(f), 'f', 3, 64), "0"), ".")
}

// Count words a number of things.
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return strconv.Itoa(n) + " " + noun + "s"
}

// are starts a sentence about some things.
func are(n int, noun string) string {
	if n == 1 {
		return Count(n, noun) + " is"
	}
	return Count(n, noun) + " are"
}

// Work words core-seconds.
func Work(coreSeconds float64) string {
	switch {
	case coreSeconds < 120:
		return fmt.Sprintf("%.0f core-seconds", coreSeconds)
	case coreSeconds < 3600:
		return fmt.Sprintf("%.0f core-minutes", coreSeconds/60)
	}
	return fmt.Sprintf("%.1f core-hours", coreSeconds/3600)
}

// Moment words a time.
func Moment(t time.Time) string { return t.UTC().Format(time.DateTime) + " UTC" }

// Span words a length of time, roughly.
func Span(d time.Duration) string {
	switch {
	case d < 2*time.Minute:
		return Count(int(d.Seconds()), "second")
	case d < 2*time.Hour:
		return Count(int(math.Round(d.Minutes())), "minute")
	case d < 48*time.Hour:
		return Number(math.Round(10*d.Hours())/10) + " hours"
	}
	return Number(math.Round(10*d.Hours()/24)/10) + " days"
}

// Some lists the first few names, and counts the rest.
func Some(names []string) string {
	const shown = 5
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}

// Zoned words a time in its own zone, which it names.
func Zoned(t time.Time) string { return t.Format("Mon 2006-01-02 15:04:05 MST (-07:00)") }

// Share words an amount of slot weight.
func Share(weight float64) string { return Number(math.Round(10*weight) / 10) }
