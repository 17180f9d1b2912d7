package policy_test

import (
	"strings"
	"testing"
	"time"
	_ "time/tzdata" // a test machine may have no zones

	"condor-balancer/internal/policy"
)

func TestTimesAsPeopleTypeThem(t *testing.T) {
	t.Parallel()
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	wednesday := time.Date(2027, time.January, 6, 10, 0, 0, 0, berlin)
	for typed, want := range map[string]string{
		"+6h":                       "2027-01-06T16:00:00+01:00",
		" +1d 12h ":                 "2027-01-07T22:00:00+01:00",
		"2h":                        "2027-01-06T12:00:00+01:00",
		"in 90m":                    "2027-01-06T11:30:00+01:00",
		"tomorrow 6am":              "2027-01-07T06:00:00+01:00",
		"tomorrow at 12 AM":         "2027-01-07T00:00:00+01:00",
		"friday 5:30pm":             "2027-01-08T17:30:00+01:00",
		"12pm":                      "2027-01-06T12:00:00+01:00",
		"18:00 UTC":                 "2027-01-06T18:00:00Z",
		"9:30Z":                     "2027-01-06T09:30:00Z",
		"18:00 CET":                 "2027-01-06T18:00:00+01:00",
		"thu 6am America/Chicago":   "2027-01-07T06:00:00-06:00",
		"2027-01-08 6pm utc":        "2027-01-08T18:00:00Z",
		"+1w":                       "2027-01-13T10:00:00+01:00",
		"17:00":                     "2027-01-06T17:00:00+01:00",
		"9:00":                      "2027-01-07T09:00:00+01:00",
		"tomorrow 9:30":             "2027-01-07T09:30:00+01:00",
		"Friday 17:00":              "2027-01-08T17:00:00+01:00",
		"wed 09:00":                 "2027-01-13T09:00:00+01:00",
		"2027-01-08":                "2027-01-08T00:00:00+01:00",
		"2027-07-08 09:00":          "2027-07-08T09:00:00+02:00",
		"2027-01-08T09:00:30":       "2027-01-08T09:00:30+01:00",
		"2027-01-08 09:00 UTC":      "2027-01-08T09:00:00Z",
		"2027-01-08T09:00:00.5Z":    "2027-01-08T09:00:00Z",
		"2027-01-08T09:00:00-05:00": "2027-01-08T09:00:00-05:00",
		"2027-01-08 09:00 +0530":    "2027-01-08T09:00:00+05:30",

		"2027-03-28 02:30": "the clocks change",
		"2027-10-31 02:30": "the clocks change",
		"01/08/2027":       "is not a time",
		"6":                "is not a time",
		"13pm":             "is not a time",
		"6:75am":           "is not a time",
		"18:00 IST":        "not a clear time zone",
		"18:00 CEST":       "not a clear time zone",
		"+6":               "is not a time",
		"+-6h":             "is not a time",
		"25:00":            "is not a time",
		"someday 9:00":     "is not a time",
		"":                 "is not a time",
	} {
		parsed, err := policy.ParseTime(typed, wednesday)
		got := parsed.Format(time.RFC3339)
		if err != nil {
			got = err.Error()
		}
		if got != want && (err == nil || strings.HasPrefix(want, "20") || !strings.Contains(got, want)) {
			t.Errorf("%q gives %s, not %s", typed, got, want)
		}
	}
}
