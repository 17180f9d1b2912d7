package advice_test

import (
	"encoding/csv"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"condor-balancer/internal/advise/usage"
	. "condor-balancer/internal/plan/plantest"
	"condor-balancer/internal/view/advice"
	"condor-balancer/internal/view/terminal"
)

func TestNamesStayTextInEachFormOfTheReport(t *testing.T) {
	t.Parallel()
	names := []string{`=cmd|"/c calc"!A1`, " +1", "@x", "-2;=3", "a,b\n\"c\"", "\t=1", "ab\u202ecd", "\u009b2J", "zoë"}
	c := new(usage.Record).Compare(nil, time.Unix(0, 0), time.Unix(3600, 0))
	for _, name := range names {
		c.Period.Users = append(c.Period.Users, usage.Party{Name: name})
	}
	gains := advice.NewGains(c)
	gains.All = true
	var text, asJSON, asCSV strings.Builder
	Expect(t, "text", terminal.Write(&text, gains, false), nil)
	Expect(t, "JSON", terminal.Write(&asJSON, gains, true), nil)
	Expect(t, "CSV", gains.WriteCSV(&asCSV), nil)
	for _, output := range []string{text.String(), asJSON.String(), asCSV.String()} {
		if strings.ContainsAny(output, "\u202e\u009b") || !strings.Contains(output, "zoë") {
			t.Errorf("the output is %q", output)
		}
	}

	var again advice.Gains
	Expect(t, "reading the JSON", json.Unmarshal([]byte(asJSON.String()), &again), nil)
	Expect(
		t,
		"its names",
		Spell(again.Period.Users, func(p usage.Party) string { return p.Name }),
		strings.Join(names, " "),
	)

	rows, err := csv.NewReader(strings.NewReader(asCSV.String())).ReadAll()
	Expect(t, "reading the CSV", err, nil)
	Expect(t, "its rows", len(rows), len(names)+3)
	for _, row := range rows {
		for cell := range strings.SplitSeq(row[3], ";") {
			if strings.IndexAny(strings.TrimSpace(cell), "=+-@") == 0 {
				t.Errorf("a spreadsheet would run %q", row[3])
			}
		}
	}
}
