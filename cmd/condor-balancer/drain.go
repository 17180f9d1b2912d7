package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"condor-balancer/internal/act/gate"
	"condor-balancer/internal/classad"
	"condor-balancer/internal/daemon"
	"condor-balancer/internal/daemon/control"
	"condor-balancer/internal/plan"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/view/report"
	"condor-balancer/internal/view/words"
)

type draining struct {
	*app
	nodes                                   []string
	constraint, by, until, reopenWhen, rack string
	maxDown, maxDownPerRack                 policy.Limit
	apply, evict, wait, all                 bool
	list, cancel, release                   bool

	// These are the flags' expressions, or nil.
	selection, condition, rackOf *classad.Expr
}

func (a *app) drainCommand() *cobra.Command {
	d := &draining{app: a}
	command := &cobra.Command{
		Use:   "drain (--nodes A,B | --constraint EXPR) (--by TIME | --max-down N) [SNAPSHOT]",
		Short: "Empty nodes by a deadline, or a few at a time, with the least work lost",
		Long: "Empty nodes by a deadline, or a few at a time. Meanwhile they take only jobs that should end in time.\n" +
			"Jobs that have opted in are moved if they would outlast a deadline. The others are listed, and not killed\n" +
			"without --evict. A new drain is only shown, unless you give --apply; --cancel and --release act at once.",
		Example: "  condor-balancer drain --constraint 'Rack == \"r7\"' --by 'friday 17:00' --until 'saturday 09:00'\n" +
			"  condor-balancer drain --constraint true --max-down 10% --apply --wait\n" +
			"  condor-balancer drain --list\n  condor-balancer drain --release node3\n  condor-balancer drain --cancel ID",
		PreRunE: d.checkCall,
		RunE:    does(d.run),
	}
	d.addFlags(command.Flags())
	command.MarkFlagsMutuallyExclusive("nodes", "constraint")
	command.MarkFlagsMutuallyExclusive("list", "cancel", "release", "wait")
	for _, ordering := range []string{"by", "max-down", "max-down-per-rack", "reopen-when", "evict"} {
		command.MarkFlagsMutuallyExclusive("list", "cancel", "release", ordering)
	}
	return command
}

func (d *draining) addFlags(flags *pflag.FlagSet) {
	flags.Func("nodes", "the nodes' `NAMES`, such as node[01-03], between commas, spaces or lines", listFlag(&d.nodes))
	flags.StringVar(&d.constraint, "constraint", "", "the nodes with a slot for which `EXPR` is true")
	flags.StringVar(
		&d.by,
		"by",
		"",
		"the deadline, a `TIME` such as 6h, tomorrow 6am, friday 17:00 or 2027-01-08 09:00 UTC",
	)
	const untilUsage = "the `TIME` at which all nodes open again (default a day after the deadline, or 30 days for a roll)"
	flags.StringVar(&d.until, "until", "", untilUsage)
	flags.Func("max-down", "close no more than `N` nodes at once, or a share such as 10%", countFlag(&d.maxDown))
	flags.Func(
		"max-down-per-rack",
		"close no more than `N` nodes of a rack at once, or a share",
		countFlag(&d.maxDownPerRack),
	)
	flags.StringVar(&d.rack, "rack", "Rack", "the `EXPR` that names a slot's rack")
	flags.StringVar(&d.reopenWhen, "reopen-when", "", "open a node once it has rebooted, and `EXPR` is true of its slots")
	flags.BoolVar(&d.evict, "evict", false, "vacate every job that still runs at the deadline, opted in or not")
	flags.BoolVar(&d.apply, "apply", false, "order the drain")
	flags.BoolVar(
		&d.wait,
		"wait",
		false,
		"print each node's name once it is empty: of this drain, the given ID or the only one",
	)
	flags.BoolVar(&d.list, "list", false, "show the drains in force")
	flags.BoolVar(&d.release, "release", false, "open the given nodes, and leave the rest of their drain as it is")
	flags.BoolVar(
		&d.cancel,
		"cancel",
		false,
		"cancel the drain with the given ID, those of the given nodes, or the only one",
	)
	flags.BoolVar(&d.all, "all", false, allUsage)
}

func countFlag(limit *policy.Limit) func(string) error {
	return func(text string) (err error) {
		if *limit, err = policy.ParseCount(text); err == nil && (limit.Number == 0 || limit.Relative && limit.Number > 1) {
			return errors.New("use a number above 0, or a share of up to 100%")
		}
		return err
	}
}

func (d *draining) namesNodes() bool { return len(d.nodes) > 0 || d.selection != nil }
func (d *draining) rolls() bool      { return d.maxDown.Number > 0 || d.maxDownPerRack.Number > 0 }
func (d *draining) orders() bool     { return d.by != "" || d.rolls() }

func (d *draining) parseExpressions() (err error) {
	for _, flag := range []struct {
		name, text string
		parsed     **classad.Expr
	}{
		{"constraint", d.constraint, &d.selection},
		{"reopen-when", d.reopenWhen, &d.condition},
		{"rack", d.rack, &d.rackOf},
	} {
		if flag.text == "" {
			continue
		}
		if *flag.parsed, err = policy.ParseCondition(flag.text); err != nil {
			return fmt.Errorf("--%s: %w", flag.name, err)
		}
	}
	return nil
}

func (d *draining) checkCall(command *cobra.Command, arguments []string) error {
	if err := d.parseExpressions(); err != nil {
		return err
	}
	if d.release {
		return d.checkRelease(arguments)
	}
	attaches := d.wait && !d.namesNodes() && !d.orders() && !d.evict && d.condition == nil
	switch {
	case len(arguments) > 1:
		return fmt.Errorf("%q is one argument too many", arguments[1])
	case d.list || d.cancel || attaches:
		return nil
	case !d.namesNodes() || !d.orders():
		return errors.New(
			"give --nodes or --constraint, and --by or --max-down; or else --list, --wait, --release or --cancel",
		)
	case d.evict && d.by == "":
		return errors.New("--evict needs a deadline; give --by")
	case d.wait && !d.apply:
		return errors.New("--wait needs --apply, since a preview empties no node")
	case d.apply && len(arguments) > 0:
		return errors.New("--apply is for the live pool, and not for a snapshot")
	case d.rackOf == nil || command.Flags().Changed("rack") && d.maxDownPerRack.Number == 0:
		return errors.New("--rack names the racks for --max-down-per-rack; give both")
	}
	_, _, err := d.times(time.Now())
	return err
}

func (d *draining) checkRelease(names []string) error {
	for _, name := range names {
		if err := listFlag(&d.nodes)(name); err != nil {
			return err
		}
	}
	if !d.namesNodes() {
		return errors.New("--release needs the names of nodes, or --constraint")
	}
	return nil
}

func (d *draining) run(ctx context.Context, arguments []string) error {
	id := ""
	if len(arguments) > 0 && (d.cancel || d.release || d.wait) {
		id = arguments[0]
		arguments = nil
	}
	v, err := d.lookAtNodes(ctx, arguments)
	if err != nil {
		return err
	}
	g, unread := v.gate(ctx)
	inForce := slices.DeleteFunc(slices.Clone(g.Controls.Drains), func(drain action.Drain) bool {
		return !drain.InForce(v.state.Now)
	})
	switch {
	case d.orders():
		return d.order(ctx, v, g)
	case unread != nil && len(inForce) == 0:
		return fmt.Errorf("whether a drain is in force is unknown: %w", unread)
	case d.cancel:
		return d.cancelDrains(ctx, v.state, inForce, id)
	case d.release:
		return d.releaseNodes(ctx, v.state, inForce)
	case d.wait:
		return d.attach(ctx, v, inForce, id)
	}
	all, err := d.progress(ctx, v, g)
	if err != nil {
		return err
	}
	return d.print(&report.Drains{Drains: all})
}

// lookAtNodes also reads the attributes that the flags, and the drains in force, name.
func (d *draining) lookAtNodes(ctx context.Context, arguments []string) (view, error) {
	settings, err := d.load(len(arguments) == 0)
	if err != nil {
		return view{}, err
	}
	named := []*classad.Expr{d.selection, d.condition, d.rackOf}
	if d.list && len(arguments) == 0 {
		posted, _ := connect(settings).Drains(ctx) // the gate warns of a failure
		for i := range posted {
			named = append(named, posted[i].Condition())
		}
	}
	return readPool(ctx, settings, arguments, named...)
}

// progress reports each drain that the gate's journal has in force.
func (d *draining) progress(ctx context.Context, v view, g *gate.Gate) ([]*report.Drain, error) {
	made, err := plan.Make(ctx, daemon.PlanInput(v.Settings, v.state, g))
	if err != nil {
		return nil, err
	}
	all := []*report.Drain{}
	for i := range made.Drains {
		r := report.NewDrain(&made.Drains[i], g.Decide(made).Refused, time.Local)
		r.All = d.all
		r.Applied = true
		if v.live {
			r.WarnOfStop(g.Shut())
		}
		for _, doubt := range words.Reasons(slices.Concat(made.Prerequisites, made.Gaps)) {
			r.Warn(doubt)
		}
		all = append(all, r)
	}
	return all, nil
}

func (d *draining) send(ctx context.Context, drain action.Drain, warn func(string)) error {
	return d.command(
		ctx,
		func(c control.Client) error { return c.Order(ctx, drain) },
		func(local *daemon.Daemon) error {
			warn("no daemon runs on this host, and the order takes effect only through one")
			return local.Order(ctx, drain)
		},
	)
}
