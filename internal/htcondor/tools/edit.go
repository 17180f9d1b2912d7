package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/htcondor/command"
	"condor-balancer/internal/plan/action"
)

// jobsPerEdit keeps a transaction short, since a schedd serves nobody else during one.
const jobsPerEdit = 1000

// editByNumber costs a schedd a lookup for each job. A constraint would cost it a pass over its queue.
func (c *Client) editByNumber(ctx context.Context, schedd string, numbers []string, edits []classad.Attribute) error {
	arguments, err := assignments(edits)
	if err := errors.Join(err, command.CheckName(schedd)); err != nil {
		return err
	}
	return c.Do(ctx, "condor_qedit", slices.Concat([]string{"-name", schedd}, numbers, arguments)...)
}

// Edit puts an admission verdict on jobs, in one transaction for each batch.
func (c *Client) Edit(ctx context.Context, edit action.Edit) error {
	s := c.schedd(edit.Schedd)
	if edit.CanWait && !s.budget.hasTimeToSpare() {
		return nil
	}
	if until := edit.Verdict.Until; !until.IsZero() {
		s.noteRenewal(until)
	}
	defer s.budget.spend()()
	var failure error
	for batch := range slices.Chunk(edit.Jobs, jobsPerEdit) {
		numbers := make([]string, len(batch))
		for i := range batch {
			numbers[i] = batch[i].Number()
		}
		err := c.editThoseLeft(ctx, edit.Schedd, numbers, edit.Attributes())
		if err != nil && refusedJob(err) == "" {
			return err
		}
		failure = cmp.Or(failure, err)
	}
	return failure
}

// maxRefusals is how often one batch is tried.
const maxRefusals = 6

// editThoseLeft goes on without a job that has left the queue, since that fails its whole batch. If another of its
// cluster has too, the rest of that cluster is left to the next cycle.
func (c *Client) editThoseLeft(ctx context.Context, schedd string, numbers []string, edits []classad.Attribute) error {
	var err error
	var lastCluster string
	for range maxRefusals {
		err = c.editByNumber(ctx, schedd, numbers, edits)
		gone := refusedJob(err)
		if gone == "" {
			return err
		}
		cluster, _, _ := strings.Cut(gone, ".")
		numbers = slices.DeleteFunc(numbers, func(number string) bool {
			return number == gone || cluster == lastCluster && strings.HasPrefix(number, cluster+".")
		})
		if len(numbers) == 0 {
			break
		}
		lastCluster = cluster
	}
	return err
}

var refusal = regexp.MustCompile(`Failed to set attribute "\w+" for job (\d+\.\d+)`)

// refusedJob returns the number of the job at which condor_qedit gave up, or "".
func refusedJob(err error) string {
	if failed, ok := errors.AsType[*command.Error](err); ok {
		if found := refusal.FindStringSubmatch(failed.Said); found != nil {
			return found[1]
		}
	}
	return ""
}

// Rewrite edits jobs, or whole clusters, by their numbers.
func (c *Client) Rewrite(ctx context.Context, schedd string, numbers []string, edits []classad.Attribute) (err error) {
	for batch := range slices.Chunk(numbers, jobsPerEdit) {
		// A job that has left the queue meanwhile fails an edit by its number, but not one by a constraint.
		if byNumber := c.editByNumber(ctx, schedd, batch, edits); byNumber != nil {
			constraint := fmt.Sprintf(`stringListMember(strcat(ClusterId, ".", ProcId), "%s")`, strings.Join(batch, ","))
			if c.onJobs(ctx, "condor_qedit", schedd, classad.MustParse(constraint), edits...) != nil {
				err = byNumber
			}
		}
	}
	return err
}
