package policy_test

import (
	"fmt"
	"testing"
	"time"

	"condor-balancer/internal/classad"
	. "condor-balancer/internal/plan/plantest"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool"
)

func mustRead(t *testing.T, text string) *policy.Policy {
	t.Helper()
	p, err := read(text)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestWindowsAreReadAsMeant(t *testing.T) {
	t.Parallel()
	const nights, allDay = " from 22:00 to 06:00 of the next day", " from 00:00 to 24:00"
	for typed, want := range map[string]string{
		"Fri,Sat 22:00-06:00":          "Fri" + nights + "; Sat" + nights,
		"Mon-Fri 22:00-06:00, Sat-Sun": "Mon Tue Wed Thu Fri" + nights + "; Sat Sun" + allDay,
		"Sat-Sun, Mon-Fri 22:00-06:00": "Sat Sun" + allDay + "; Mon Tue Wed Thu Fri" + nights,
		"sat,sun":                      "Sat" + allDay + "; Sun" + allDay,
		"22:00-06:00":                  "Mon Tue Wed Thu Fri Sat Sun" + nights,
	} {
		Expect(t, typed, mustRead(t, "BALANCER_WINDOWS = "+typed).Budget.Windows.String(), want)
	}
	fridayNoon := time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC)
	windows := mustRead(t, "BALANCER_WINDOWS = Fri,Sat 22:00-06:00").Budget.Windows
	Expect(t, "at noon", windows.Contains(fridayNoon), false)
	Expect(t, "at night", windows.Contains(fridayNoon.Add(11*time.Hour)), true)
}

func TestTimesAndSizesTakeUnits(t *testing.T) {
	t.Parallel()
	p := mustRead(t, `BALANCER_COOL_DOWN = 1d12h
BALANCER_WATCH_TIME = 2w
BALANCER_ACCEPTED_CHANGES = KILL, IS_OWNER
BALANCER_MEMORY_RESERVE = 2G
BALANCER_MEMORY_OVERHEAD = 64 MiB
BALANCER_SCHEDD_LOAD = 50%
BALANCER_QUOTAS = a
BALANCER_QUOTA_a_MIN_MEMORY = 1.5TB
BALANCER_QUOTA_a_USERS = alice@test bob`)
	Expect(t, "times", fmt.Sprint(p.Budget.CoolDown, p.WatchTime), "36h0m0s 336h0m0s")
	Expect(t, "sizes", [3]pool.MiB{p.Node.Reserve, p.Node.Overhead, p.Quotas.Groups[0].Minimum.Memory},
		[3]pool.MiB{2048, 64, 1536 << 10})
	Expect(t, "knobs", fmt.Sprint(p.AcceptedChanges), "[KILL IS_OWNER]")
	Expect(t, "a share", p.Service.ScheddLoad, 0.5)
	Expect(t, "owners", fmt.Sprint(p.Quotas.Groups[0].Users), "[alice bob]")
}

func TestANameMeansTheSameToAPlanAndToHTCondor(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		naming       policy.Naming
		typed, value string
		means        bool
	}{
		{policy.ByHost, "node3", "NODE3.test", true},
		{policy.ByHost, "node3", "node30.test", false},
		{policy.ByHost, "node3.a", "node3.a.org", false},
		{policy.ByHost, "node3.test", "node3.test", true},
		{policy.ByHost, "node3.test", "node3xtest", false},
		{policy.ByHost, "node*", "node3.test", true},
		{policy.ByHost, "*3", "node3.test", true},
		{policy.ByHost, "n*3", "n1.rack3.test", false},
		{policy.ByHost, "*.test", "node3.test", true},
		{policy.ByHost, "node[3]*", "node3.test", false},
		{policy.ByOwner, "alice@test", "alice", true},
		{policy.ByOwner, "alice", "alice2", false},
		{policy.ByUser, "alice", "alice@test", true},
		{policy.ByUser, "alice@other", "alice@test", false},
		{policy.ByValue, "r1", "r1.a", false},
		{policy.ByValue, "a", "a/b", false},
		{policy.ByValue, "deep space", "Deep Space", true},
	} {
		test := classad.MustParse(`regexp(Pattern, strcat(Value, "/"), "i")`).
			Fill(pool.SetText("Pattern", c.naming.Pattern(c.typed)), pool.SetText("Value", c.value))
		Expect(t, c.typed+" for "+c.value, c.naming.Means(c.typed, c.value), c.means)
		Expect(t, test.String(), classad.Context{}.Eval(test).IsTrue(), c.means)
	}
}
