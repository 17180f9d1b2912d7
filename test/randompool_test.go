package test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
)

// slotKinds are on each node of the pool that the model is judged on. A trial hides all but a few from the negotiator.
var slotKinds = []struct {
	count, cores  int
	partitionable bool
	consumption   bool
}{
	{count: 1, cores: 16, partitionable: true},
	{count: 3, cores: 8, partitionable: true},
	{count: 2, cores: 4, partitionable: true},
	{count: 1, cores: 8, partitionable: true, consumption: true},
	{count: 3, cores: 4},
	{count: 4, cores: 2},
	{count: 24, cores: 1},
}

// nodeOfAllKinds returns a startd's config, and its cores. A slot has 1 GiB for each core.
func nodeOfAllKinds() (config string, cores int) {
	for i, kind := range slotKinds {
		name := fmt.Sprint("SLOT_TYPE_", i+1)
		config += fmt.Sprintf("%[1]s = cpus=%[2]d, memory=%[3]d\n%[1]s_PARTITIONABLE = %[4]v\nNUM_SLOTS_TYPE_%[5]d = %[6]d\n",
			name, kind.cores, 1024*kind.cores, kind.partitionable, i+1, kind.count)
		if kind.consumption {
			config += name + "_CONSUMPTION_POLICY = true\n"
		}
		cores += kind.count * kind.cores
	}
	return config, cores
}

// trial is a random pool: a negotiator's config, its users, and their jobs.
type trial struct {
	config string
	users  []trialUser
	// waves have a submit file for each cluster. The model is asked about the last, once the negotiator has dealt
	// with any before it.
	waves [][]string
}

// trialUser has no ceiling or floor where that is 0.
type trialUser struct {
	name, group            string
	factor, ceiling, floor int
}

func (u trialUser) submitter() string { return strings.TrimPrefix(u.group+"."+u.name, ".") }

// dice draws a trial.
type dice struct{ *rand.Rand }

func (d dice) chance(percent int) bool { return d.IntN(100) < percent }

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

// newTrial gives each seed names of its own, so that no trial inherits another's priorities or limits.
func newTrial(seed uint64) trial {
	d := dice{rand.New(rand.NewPCG(seed, 0))}
	groups, config := d.groups()
	limit := fmt.Sprint("licence", seed)
	t := trial{config: config + d.slots() + d.knobs() + fmt.Sprintf("%s_LIMIT = %d\n", limit, 2+d.IntN(8))}
	// Equal priorities are served in an order that is left to chance.
	for i, step := range d.Perm(30)[:2+d.IntN(5)] {
		u := trialUser{name: fmt.Sprintf("s%du%d", seed, i), group: pick(d, groups...), factor: 1000 + 137*step}
		if d.chance(20) {
			u.ceiling = 1 + d.IntN(10)
		} else if d.chance(15) {
			u.floor = 1 + d.IntN(8)
		}
		t.users = append(t.users, u)
	}
	if d.chance(35) {
		t.waves = append(t.waves, d.jobs(t.users[:1+d.IntN(2)], limit, 5))
	}
	t.waves = append(t.waves, d.jobs(t.users, limit, 30))
	return t
}

// groups returns those that a user may be in, with "" for none.
func (d dice) groups() (names []string, config string) {
	if d.chance(20) {
		return []string{""}, ""
	}
	for _, top := range []string{"astro", "bio", "chem", "geo"}[:2+d.IntN(3)] {
		names = append(names, top)
		for _, sub := range []string{"prod", "test", "user"}[:pick(d, 0, 0, 2, 3)] {
			names = append(names, top+"."+sub)
		}
	}
	config = fmt.Sprintf("GROUP_NAMES = %s\nGROUP_ACCEPT_SURPLUS = %v\n", strings.Join(names, ", "), d.chance(65))
	for _, name := range names {
		if d.chance(30) {
			config += fmt.Sprintf("GROUP_QUOTA_%s = %d\n", name, 1+d.IntN(16))
		} else {
			config += fmt.Sprintf("GROUP_QUOTA_DYNAMIC_%s = %g\n", name, pick(d, 0.1, 0.2, 0.25, 0.3, 0.4, 0.5, 0.7))
		}
		if d.chance(25) {
			config += fmt.Sprintf("GROUP_ACCEPT_SURPLUS_%s = %v\n", name, d.chance(40))
		}
		if d.chance(8) {
			config += "GROUP_AUTOREGROUP_" + name + " = true\n"
		}
	}
	return append(names, ""), config
}

// slots picks partitionable ones, static ones, or both.
func (d dice) slots() string {
	type percents struct{ partitionable, static int }
	mix := pick(d, percents{70, 0}, percents{0, 85}, percents{45, 45})
	ids := []string{"2"}
	id := 0
	for _, kind := range slotKinds {
		for range kind.count {
			id++
			percent := mix.static
			if kind.partitionable {
				percent = mix.partitionable
			}
			if d.chance(percent) {
				ids = append(ids, strconv.Itoa(id))
			}
		}
	}
	if len(ids) > 1 {
		ids = ids[1:]
	}
	return "NEGOTIATOR_SLOT_CONSTRAINT = member(SlotID, {" + strings.Join(ids, ", ") + "})\n"
}

func (d dice) knobs() (config string) {
	for _, knob := range []struct {
		percent int
		line    string
	}{
		{45, "NEGOTIATOR_ALLOW_QUOTA_OVERSUBSCRIPTION = false"},
		{40, "NEGOTIATOR_CONSIDER_PREEMPTION = false"},
		{25, "NEGOTIATOR_DEPTH_FIRST = true"},
		{15, `GROUP_SORT_EXPR = ifThenElse(AccountingGroup =?= "<none>", 1e9, -GroupQuota)`},
		{10, "GROUP_QUOTA_ROUND_ROBIN_RATE = 2"},
		{10, "GROUP_QUOTA_MAX_ALLOCATION_ROUNDS = 1"},
	} {
		if d.chance(knob.percent) {
			config += knob.line + "\n"
		}
	}
	return config
}

// jobs returns a submit file for each of a user's few clusters, of up to most jobs.
func (d dice) jobs(users []trialUser, limit string, most int) (clusters []string) {
	for _, u := range users {
		for range pick(d, 1, 1, 2) {
			cores := pick(d, 1, 1, 1, 1, 2, 2, 4, 8)
			lines := []string{
				"accounting_group_user = " + u.name,
				fmt.Sprint("request_cpus = ", cores),
				fmt.Sprint("request_memory = ", cores*pick(d, 128, 128, 512, 1024)),
				fmt.Sprint("priority = ", pick(d, 0, 0, 0, 1, -1)),
			}
			if u.group != "" {
				lines = append(lines, "accounting_group = "+u.group)
			}
			if d.chance(15) {
				lines = append(lines, "concurrency_limits = "+limit)
			}
			if d.chance(5) {
				lines = append(lines, "requirements = HasWhatNoNodeHas")
			}
			clusters = append(clusters, sleeper(3000, 1+d.IntN(most), lines...))
		}
	}
	return clusters
}
