package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"condor-balancer/internal/act/gate"
	"condor-balancer/internal/classad"
	"condor-balancer/internal/daemon"
	"condor-balancer/internal/daemon/control"
	"condor-balancer/internal/plan"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/view/report"
	"condor-balancer/internal/view/words"
)

// usualMaintenance is how long nodes stay closed after the deadline, unless --until says otherwise.
const usualMaintenance = 24 * time.Hour

var countsFromNow = regexp.MustCompile(`(?i)^\s*(\+|today|tomorrow)`)

type draining struct {
	*app
	nodes                    []string
	constraint, by, until    string
	apply, list, cancel, all bool

	selection *classad.Expr // the constraint, or nil
}

func (a *app) drainCommand() *cobra.Command {
	d := &draining{app: a}
	command := &cobra.Command{
		Use:   "drain (--nodes A,B | --constraint EXPR) --by TIME [--until TIME] [SNAPSHOT]",
		Short: "Have nodes empty by a deadline, with the least work lost",
		Long: "Have nodes empty by a deadline. Until then they take only jobs that should end before it. Jobs that\n" +
			"have opted in are moved if they would not; the others are listed, and never killed.\n" +
			"It only shows what would happen, unless you give --apply.",
		Example: "  condor-balancer drain --constraint 'Rack == \"r7\"' --by 'friday 17:00' --until 'saturday 09:00'\n" +
			"  condor-balancer drain --list\n  condor-balancer drain --cancel ID",
		Args:    cobra.MaximumNArgs(1),
		PreRunE: d.checkCall,
		RunE:    does(d.run),
	}
	flags := command.Flags()
	flags.Func("nodes", "the nodes, by their `NAMES`, between commas, spaces or lines", listFlag(&d.nodes))
	flags.StringVar(&d.constraint, "constraint", "", "the nodes with a slot for which `EXPR` is true")
	flags.StringVar(&d.by, "by", "", "the deadline, a `TIME` such as +6h, friday 17:00 or 2027-01-08 09:00")
	flags.StringVar(&d.until, "until", "", "the `TIME` at which the nodes open again (default a day after the deadline)")
	flags.BoolVar(&d.apply, "apply", false, "order the drain")
	flags.BoolVar(&d.list, "list", false, "show the drains in force")
	flags.BoolVar(
		&d.cancel,
		"cancel",
		false,
		"cancel the drain with the given ID, those of the given nodes, or the only one",
	)
	flags.BoolVar(&d.all, "all", false, allUsage)
	command.MarkFlagsMutuallyExclusive("nodes", "constraint")
	command.MarkFlagsMutuallyExclusive("list", "cancel", "by")
	return command
}

func (d *draining) checkCall(_ *cobra.Command, arguments []string) (err error) {
	if d.constraint != "" {
		d.selection, err = policy.ParseCondition(d.constraint)
		if err != nil {
			return fmt.Errorf("--constraint: %w", err)
		}
	}
	switch {
	case d.list || d.cancel:
		return nil
	case len(d.nodes) == 0 && d.selection == nil || d.by == "":
		return errors.New("give --nodes or --constraint, and --by; or else --list or --cancel")
	case d.apply && len(arguments) > 0:
		return errors.New("--apply is for the live pool, and not for a snapshot")
	}
	_, _, err = d.times(time.Now())
	return err
}

func (d *draining) times(now time.Time) (by, until time.Time, err error) {
	by, err = policy.ParseTime(d.by, now.Local())
	if err != nil {
		return by, until, fmt.Errorf("--by: %w", err)
	}
	if d.until == "" {
		return by, by.Add(usualMaintenance), nil
	}
	// "saturday" means the one after the deadline.
	from := by
	if countsFromNow.MatchString(d.until) {
		from = now
	}
	until, err = policy.ParseTime(d.until, from.Local())
	if err != nil {
		err = fmt.Errorf("--until: %w", err)
	}
	return by, until, err
}

func (d *draining) run(ctx context.Context, arguments []string) error {
	id := ""
	if d.cancel && len(arguments) > 0 {
		id = arguments[0]
		arguments = nil
	}
	v, err := d.look(ctx, arguments, d.selection)
	if err != nil {
		return err
	}
	g, unread := v.gate(ctx)
	inForce := slices.ContainsFunc(g.Controls.Drains, func(drain action.Drain) bool { return drain.InForce(v.state.Now) })
	switch {
	case (d.list || d.cancel) && unread != nil && !inForce:
		return fmt.Errorf("whether a drain is in force is unknown: %w", unread)
	case d.list:
		all, err := d.progress(ctx, v, g)
		if err != nil {
			return err
		}
		return d.print(&report.Drains{Drains: all})
	case d.cancel:
		return d.cancelDrains(ctx, v, g, id)
	}
	return d.order(ctx, v, g)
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
		if shut := g.Shut(); shut.Applies() && v.live {
			r.Warn("it has no effect now: " + words.Reason(shut))
		}
		for _, doubt := range words.Reasons(slices.Concat(made.Prerequisites, made.Gaps)) {
			r.Warn(doubt)
		}
		all = append(all, r)
	}
	return all, nil
}

func (d *draining) newDrain(state *pool.State) (drain action.Drain, err error) {
	drain.By, drain.Until, err = d.times(state.Now)
	switch {
	case err != nil:
		return drain, err
	case !drain.By.After(state.Now):
		return drain, fmt.Errorf("--by is %s, and it is already %s", words.Zoned(drain.By), words.Zoned(state.Now.Local()))
	case !drain.Until.After(drain.By):
		return drain, fmt.Errorf("--until is %s, which is not after %s", words.Zoned(drain.Until), words.Zoned(drain.By))
	}
	drain.Nodes, err = d.selected(state)
	sum := sha256.Sum256(fmt.Append(nil, drain.Nodes, drain.By.Unix(), drain.Until.Unix(), state.Now.Unix()))
	drain.ID = fmt.Sprintf("d%x", sum[:3])
	return drain, err
}

func (d *draining) selected(state *pool.State) (names []string, err error) {
	for _, typed := range d.nodes {
		node, err := state.FindNode(typed)
		if err != nil {
			return nil, err
		}
		names = append(names, node.Name)
	}
	for _, root := range state.Roots {
		if (classad.Context{My: root.Ad, Now: state.Now}).Eval(d.selection).IsTrue() {
			names = append(names, root.Machine)
		}
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("no node matches %q", d.constraint)
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

func (d *draining) order(ctx context.Context, v view, g *gate.Gate) error {
	drain, err := d.newDrain(v.state)
	if err != nil {
		return err
	}
	if d.apply && v.Policy.Mode != policy.Act {
		return errors.New("BALANCER_MODE is observe, so no drain can be applied; without --apply it is only shown")
	}
	// A preview shows what acting would do.
	acting := *v.Policy
	acting.Mode = policy.Act
	g.Policy = &acting
	g.Controls.Drains = action.MergeDrains(g.Controls.Drains, []action.Drain{drain}, v.state.Now)
	all, err := d.progress(ctx, v, g)
	if err != nil {
		return err
	}
	at := slices.IndexFunc(all, func(r *report.Drain) bool { return r.ID == drain.ID })
	if at < 0 {
		return fmt.Errorf("drain %s has only just been cancelled; try again", drain.ID)
	}
	r := all[at]
	r.Applied = d.apply
	if d.apply {
		if err := d.send(ctx, drain, r.Warn); err != nil {
			return err
		}
	}
	return d.print(r)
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

func (d *draining) cancelDrains(ctx context.Context, v view, g *gate.Gate, id string) error {
	drains := slices.DeleteFunc(slices.Clone(g.Controls.Drains), func(drain action.Drain) bool {
		return !drain.InForce(v.state.Now) || id != "" && drain.ID != id
	})
	if len(d.nodes) > 0 || d.selection != nil {
		names, err := d.selected(v.state)
		if err != nil {
			return err
		}
		drains = slices.DeleteFunc(drains, func(drain action.Drain) bool {
			return !slices.ContainsFunc(drain.Nodes, func(node string) bool { return slices.Contains(names, node) })
		})
		for _, drain := range drains {
			if slices.ContainsFunc(drain.Nodes, func(node string) bool { return !slices.Contains(names, node) }) {
				return fmt.Errorf("drain %s has other nodes too; cancel it by its ID, and order the rest again", drain.ID)
			}
		}
	} else if len(drains) > 1 {
		return errors.New("several drains are in force; give the ID that `condor-balancer drain --list` shows")
	}
	if len(drains) == 0 {
		return errors.New("no such drain is in force; see `condor-balancer drain --list`")
	}
	r := &report.Drains{Drains: []*report.Drain{}}
	for _, drain := range drains {
		drain.Cancelled = true
		if err := d.send(ctx, drain, warn); err != nil {
			return err
		}
		r.Cancelled = append(r.Cancelled, drain.ID)
	}
	return d.print(r)
}
