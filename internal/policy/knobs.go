package policy

import "time"

const (
	prefix     = "BALANCER_"
	rulePrefix = prefix + "RULE_"
	rulesKnob  = prefix + "RULES"
)

// Knob declares a setting. Its name is what follows the prefix of its section.
type Knob struct {
	Name, Default, Help string

	set func(text string) error
}

// Section is a group of knobs on the reference page.
type Section struct {
	Title, Prefix string
	Knobs         []Knob
}

// Sections describes every knob.
func Sections() []Section {
	return append(
		new(Policy).sections(),
		Section{"Each rule", rulePrefix + "name_", new(Rule).knobs()},
		Section{
			"Each profile",
			profilePrefix + "name_",
			new(Profile).knobs(),
		},
		Section{"Each quota", quotaPrefix + "group_", new(Quota).knobs(nil)},
	)
}

func (p *Policy) sections() []Section {
	return []Section{
		{"Policy", prefix, p.policyKnobs()},
		{"Staged rollout", prefix, p.Rollout.knobs()},
		{"Black holes", prefix, p.BlackHoles.knobs()},
		{"Admission", prefix, p.Admission.knobs()},
		{"Quotas", prefix, p.Quotas.knobs()},
		{"Wide jobs", prefix, p.Wide.knobs()},
		{"Execute nodes", prefix, p.Node.knobs()},
		{"Solver", prefix, p.Solver.knobs()},
		{"Budgets", prefix, p.Budget.knobs()},
		{"Moves", prefix, p.moveKnobs()},
		{"Service", prefix, p.Service.knobs()},
	}
}

func (p *Policy) policyKnobs() []Knob {
	return []Knob{
		{
			"MODE",
			"observe",
			"`observe` changes nothing in the pool. `act` makes moves and prevents violations.",
			choice(&p.Mode, Observe, Act),
		},
		{
			"RANK", "pack",
			"`pack`, `gpu`, `atlas`, `none` to leave the ranks alone, " +
				"or an expression over the slot (`MY`) and the job (`TARGET`).",
			p.Rank.parse,
		},
		{
			"RANK_CPUS_PER_GPU", "",
			"The cores that `gpu` keeps beside each free GPU. By default, what the pool's GPU jobs ask for.",
			number((*float64)(&p.Rank.PerGPU.Cpus), 0),
		},
		{"RANK_MEMORY_PER_GPU", "", "The same for memory, in MiB.", memory(&p.Rank.PerGPU.Memory)},
		{
			"RANK_REPLACES_SITE",
			"false",
			"Let `pack` and `gpu` replace the site's own negotiator ranks, which they otherwise keep.",
			boolean(&p.Rank.ReplaceSite),
		},
		{"RULES", "", "The names of the rules in force.", ruleNames(&p.Rules)},
		{"SCHEDDS", "", "The schedds whose jobs may be moved and admitted. By default, all.", names(&p.Schedds)},
		{
			"ACCEPTED_CHANGES", "",
			"Knobs of yours that may change because they build on one that we set. Any other such change stops `setup`.",
			names(&p.AcceptedChanges),
		},
		{
			"WATCH_TIME", "24h",
			"For how long after its move a job that is removed, held or fails raises an alarm.", duration(&p.WatchTime, 0),
		},
		{
			"MOVABLE", "AllowPreemption ?: (JobUniverse == 1 || SuccessCheckpointExitCode =!= undefined)",
			"True for a job whose owner has opted in to moves.", condition(&p.Movable),
		},
		{
			"WAIVE_RETIREMENT",
			"false",
			"Let opting in waive the retirement time that a slot promised.",
			boolean(&p.WaiveRetirement),
		},
		{
			"RUN_TIME",
			// AllowedExecuteDuration starts again at each checkpoint.
			"MaxRuntime ?: ifThenElse(SuccessCheckpointExitCode =?= undefined, AllowedExecuteDuration, undefined) ?: " +
				"AllowedJobDuration",
			"A job's declared run time in seconds. [Forecasts](forecasts.md) weigh it against what the owner's jobs took.",
			expression(&p.RunTime),
		},
		{
			"WAIT_TIME",
			"10m",
			"Wait for a job that should end within this time, and move none in its place. 0 never waits.",
			duration(&p.WaitTime, 0),
		},
		{
			"STALE_AFTER",
			"11m",
			"A slot ad older than this is unknown. Keep it above the startds' `UPDATE_INTERVAL`.",
			duration(&p.StaleAfter, time.Second),
		},
	}
}

func (s *Solver) knobs() []Knob {
	return []Knob{
		{"GOAL_PRICE", "1", "The core-hours of lost work that one unit of a goal is worth.", number(&s.GoalPrice, 1e-6)},
		{"SOLVER_EFFORT", "1", "Multiplies the search's budget of work.", number(&s.Effort, 1e-6)},
		{"MIP_SOLVER", "", "`highs` or `cbc`, or a path to one, to finish what the search could not prove.", text(&s.MIP)},
		{"MIP_TIME_LIMIT", "30s", "The time for each call of the MIP solver.", duration(&s.MIPTimeLimit, time.Second)},
	}
}

func (b *Budget) knobs() []Knob {
	return []Knob{
		{"MAX_MOVES_PER_CYCLE", "10", "Moves begun in one cycle.", integer(&b.PerCycle, 0)},
		{"MAX_MOVES_PER_HOUR", "60", "Moves in any hour.", integer(&b.PerHour, 0)},
		{"MAX_MOVES_PER_HOST", "10", "Moves off one host in any hour.", integer(&b.PerHost, 0)},
		{"MAX_MOVES_PER_GROUP", "30", "Moves for one group of one rule in any hour.", integer(&b.PerGroup, 0)},
		{"MAX_MOVES_IN_FLIGHT", "20", "Moves begun and not yet ended.", integer(&b.InFlight, 0)},
		{"MAX_MOVES_PER_JOB", "3", "Moves in one job's life.", integer(&b.PerJob, 0)},
		{"MAX_LOST_CORE_HOURS_PER_DAY", "500", "Work thrown away in any 24 hours.", number(&b.LostCoreHours, 0)},
		{"MIN_JOB_AGE", "0", "A job that has run for less is not moved.", duration(&b.MinJobAge, 0)},
		{
			"COOL_DOWN",
			"6h",
			"How long a moved job is left alone, and a host that failed to start one is avoided.",
			duration(&b.CoolDown, 0),
		},
		{
			"WINDOWS",
			"",
			"When moves may begin, in local time, such as `Mon-Fri 22:00-06:00, Sat-Sun`. Empty means always.",
			b.Windows.parse,
		},
		{"BREAKER_FAILURES", "3", "This many failed moves in a row stop all further moves.", integer(&b.BreakerFailures, 1)},
		{
			"BREAKER_TIME",
			"12h",
			"How long the breaker stays open, unless `resume` closes it.",
			duration(&b.BreakerTime, time.Second),
		},
	}
}

func (p *Policy) moveKnobs() []Knob {
	return []Knob{
		{
			"VACATE",
			"auto",
			"`slot` uses `condor_vacate`, and `job` uses `condor_vacate_job`. `auto` prefers the first where it is safe.",
			choice(&p.Vacate, VacateAuto, VacateSlot, VacateJob),
		},
		{
			"MOVE_TIMEOUT",
			"10m",
			"How long a job has to start again, on top of its vacate time. Then its steering and hold expire.",
			duration(&p.MoveTimeout, 10*time.Second),
		},
		{
			"FENCE_TIME",
			"1h",
			"How long a group is kept from refilling a source. It is renewed while the group is at its limit there.",
			duration(&p.FenceTime, 0),
		},
	}
}

func (s *Service) knobs() []Knob {
	return []Knob{
		{"INTERVAL", "60s", "The time between cycles.", duration(&s.Interval, time.Second)},
		{
			"TOOL_TIMEOUT",
			"60s",
			"The time that one call of an HTCondor tool may take.",
			duration(&s.ToolTimeout, time.Second),
		},
		{
			"SCHEDD_LOAD",
			"0.2",
			"The share of the time that the daemon may spend reading and editing one schedd's queue. 1 sets no limit.",
			share(&s.ScheddLoad),
		},
		{
			"LEASE_TIME",
			"10m",
			"How long a daemon that has gone silent keeps others from acting.",
			duration(&s.LeaseTime, time.Second),
		},
		{
			"STATE_DIR",
			"/var/lib/condor-balancer",
			"The folder of the journal and the control socket. A change needs a restart.",
			text(&s.StateDir),
		},
		{
			"JOURNAL_MOVES",
			"50000",
			"How many moves the journal keeps. It never drops one that a budget or cool-down still counts.",
			integer(&s.JournalMoves, 100),
		},
		{
			"NEGOTIATOR_CONFIG",
			"",
			"A file of HTCondor's config that is kept equal to `config condor --role manager` while the balancer acts.",
			text(&s.NegotiatorConfig),
		},
		{
			"LISTEN",
			"127.0.0.1:9717",
			"The address of the status page, `/metrics`, `/healthz` and `/readyz`, or `none`. A change needs a restart.",
			address(&s.Listen),
		},
		{"LOG_FORMAT", "text", "`text` or `json`. A change needs a restart.", choice(&s.LogFormat, "text", "json")},
		{"LOG_LEVEL", "info", "`debug`, `info`, `warn` or `error`.", choice(&s.LogLevel, "debug", "info", "warn", "error")},
	}
}
