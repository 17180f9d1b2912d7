package tools

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/htcondor/command"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/steer"
)

var (
	sameRun = classad.MustParse(
		`ClusterId == Cluster && ProcId == Proc && GlobalJobId =?= ID && JobStatus == 2 && NumShadowStarts == Starts`,
	)
	// The schedd tests and edits in one step, so two balancers can never steer one job.
	unsteered = classad.MustParse(`(BalancerMove ?: "") == "" || BalancerUntil <= time()`)
	steeredBy = classad.MustParse(`ClusterId == Cluster && ProcId == Proc && BalancerMove =?= Token`)
)

func about(template *classad.Expr, run pool.Run, token string) *classad.Expr {
	return template.Fill(
		pool.SetInt("Cluster", run.Cluster),
		pool.SetInt("Proc", run.Proc),
		pool.SetInt("Starts", run.Starts),
		pool.SetText("ID", run.ID),
		pool.SetText("Token", token),
	)
}

func written(e *classad.Expr) (string, error) {
	text, ok := e.OldSyntax()
	if !ok {
		return "", fmt.Errorf("%s cannot be passed to a tool", e)
	}
	return text, nil
}

func assignments(attributes []classad.Attribute) (lines []string, err error) {
	for _, a := range attributes {
		value, err := written(a.Expr)
		if err != nil {
			return nil, err
		}
		lines = append(lines, a.Name+"="+value)
	}
	return lines, nil
}

// onJobs runs a tool on the jobs of a schedd that a constraint picks. It fails if there are none.
func (c *Client) onJobs(
	ctx context.Context,
	tool, schedd string,
	constraint *classad.Expr,
	edits ...classad.Attribute,
) error {
	text, constraintErr := written(constraint)
	arguments, editErr := assignments(edits)
	if err := errors.Join(command.CheckName(schedd), constraintErr, editErr); err != nil {
		return err
	}
	return c.Do(ctx, tool, append([]string{"-name", schedd, "-constraint", text}, arguments...)...)
}

// Steer edits a job, if it is still in the same run and no other move has it.
func (c *Client) Steer(ctx context.Context, run pool.Run, s steer.Steering) error {
	return c.onJobs(ctx, "condor_qedit", run.Schedd, classad.All(about(sameRun, run, ""), unsteered), s.Attributes()...)
}

// Release takes one move's steering off a job.
func (c *Client) Release(ctx context.Context, run pool.Run, token string) error {
	return c.onJobs(ctx, "condor_qedit", run.Schedd, about(steeredBy, run, token), steer.Steering{}.Attributes()...)
}

// Factories returns the cluster ads from which a schedd has yet to make jobs.
func (c *Client) Factories(ctx context.Context, schedd string) ([]*classad.Ad, error) {
	return command.Whole(c.queue(ctx, schedd, nil, "-factory"))
}

// VacateJob evicts a job through its schedd, if it is still in the same run and still steered.
func (c *Client) VacateJob(ctx context.Context, run pool.Run, token string) error {
	return c.onJobs(
		ctx,
		"condor_vacate_job",
		run.Schedd,
		classad.All(about(sameRun, run, ""), about(steeredBy, run, token)),
	)
}

var amongRuns = classad.MustParse(`JobStatus == 2 && identicalMember(strcat(GlobalJobId, " ", NumShadowStarts), Runs)`)

// VacateRuns evicts those of a schedd's jobs that are still in the same run.
func (c *Client) VacateRuns(ctx context.Context, schedd string, runs []pool.Run) error {
	list := make([]*classad.Expr, len(runs))
	for i, run := range runs {
		list[i] = classad.Literal(classad.StringValue(fmt.Sprint(run.ID, " ", run.Starts)))
	}
	constraint := amongRuns.Fill(classad.Attribute{Name: "Runs", Expr: classad.ListOf(list...)})
	return c.onJobs(ctx, "condor_vacate_job", schedd, constraint)
}

// VacateSlot evicts what runs in one slot. Success means only that the command was sent.
func (c *Client) VacateSlot(ctx context.Context, slot string) error {
	if err := command.CheckName(slot); err != nil {
		return err
	}
	// A name without a slot's part would evict every job on the host.
	if !strings.Contains(slot, "@") {
		return fmt.Errorf("%q names a host, not a slot", slot)
	}
	return c.Do(ctx, "condor_vacate", "-name", slot)
}

// Authorized fails unless the daemon at an address grants us a level, such as WRITE. It returns who we are to it.
func (c *Client) Authorized(ctx context.Context, address, level string) (identity string, err error) {
	if err := command.CheckAddress(address); err != nil {
		return "", err
	}
	said, err := c.Text(ctx, "condor_ping", "-address", address, level)
	if _, rest, found := strings.Cut(said, " succeeded as "); err == nil && found {
		identity, _, _ = strings.Cut(rest, " ")
		return identity, nil
	}
	return "", errors.Join(fmt.Errorf("%s is refused", level), err)
}

// KnowsUser reports whether a schedd has a record of a user. Without one it takes no command from a superuser either.
func (c *Client) KnowsUser(ctx context.Context, schedd, identity string) (bool, error) {
	if err := command.CheckName(schedd); err != nil {
		return false, err
	}
	users, err := c.Text(ctx, "condor_qusers", "-name", schedd, "-af", "User")
	return slices.Contains(strings.Fields(users), identity), err
}

// Setting returns the value of a knob in the daemon at an address. It is "" if not defined.
func (c *Client) Setting(ctx context.Context, address, knob string) (string, error) {
	if err := command.CheckAddress(address); err != nil {
		return "", err
	}
	value, err := c.Text(ctx, "condor_config_val", "-address", address, knob)
	if value == "Not defined" {
		return "", err
	}
	return value, err
}

// FindsSlots reports whether a collector of that version lets condor_vacate find a slot by its name.
func FindsSlots(version string) bool {
	within := func(from, before string) bool {
		return classad.CompareVersions(version, from) >= 0 && classad.CompareVersions(version, before) < 0
	}
	return within("24.12.19", "25") || within("25.0.9", "25.1") || within("25.8.2", "999")
}
