package node

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"
	"time"

	"github.com/google/renameio/v2"

	"condor-balancer/internal/cgroup"
	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/steer"
)

// AdFile is what the agent leaves for the startd.
const AdFile = "node.ad"

// verdictLasts is how long the startd believes a verdict that is not renewed.
const verdictLasts = 10 * time.Minute

// A verdict names one run of one job, so it cannot hit the slot's next job, or the same job after its release.
var (
	verdictTemplate = classad.MustParse(
		`ifThenElse(time() < Until && MY.Name =?= Slot && MY.GlobalJobId =?= Job && MY.JobStart =?= Start, Reason, Other)`,
	)
	troubleTemplate = classad.MustParse(`ifThenElse(time() < Until, Trouble, "")`)
)

// awaitsFirstJob reports whether HTCondor's cgroup is missing only because no job has run. If one runs and the cgroup
// is not found, nothing watches it, and later jobs must get hard limits.
func (a *Agent) awaitsFirstJob(ctx context.Context) bool {
	slots, err := a.Startd.LocalSlots(ctx)
	return err == nil &&
		!slices.ContainsFunc(slots, func(slot *classad.Ad) bool { return steer.Text(slot, "GlobalJobId") != "" })
}

func (a *Agent) publish(ctx context.Context, now time.Time) error {
	h := &a.health
	until := now.Add(3 * heartbeat).Unix()
	verdicts := classad.Literal(classad.Value{})
	lends := int64(0)
	ceiling := cgroup.Bytes(0)
	if a.memory != nil && a.Policy.EnforcesMemory() {
		lends = until
		ceiling = a.memory.ceiling
		for _, t := range a.memory.tenants {
			if t.verdict == "" {
				continue
			}
			verdict := verdictTemplate.Fill(
				pool.SetInt("Until", now.Add(verdictLasts).Unix()),
				pool.SetText("Slot", t.slot.Name),
				pool.SetText("Job", t.slot.JobID),
				pool.SetInt(
					"Start",
					t.slot.JobStart().Unix(),
				),
				pool.SetText("Reason", t.verdict),
				classad.Attribute{Name: "Other", Expr: verdicts},
			)
			if _, ok := verdict.OldSyntax(); ok {
				verdicts = verdict
			}
		}
	} else if a.Policy.EnforcesMemory() {
		if first, err := ceilingOf(&a.Policy.Node); err == nil && a.awaitsFirstJob(ctx) {
			lends = until
			ceiling = first
		}
	}
	attributes := []classad.Attribute{
		{
			Name: steer.VerdictAttr,
			Expr: verdicts,
		},
		pool.SetInt(steer.LendsUntilAttr, lends),
		pool.SetInt(steer.CeilingAttr, ceiling/cgroup.MiB),
		{
			Name: steer.TroubleAttr,
			Expr: troubleTemplate.Fill(pool.SetInt("Until", now.Add(verdictLasts).Unix()), pool.SetText("Trouble", h.Trouble)),
		},
		pool.Set(
			"BalancerMemoryPressure",
			classad.RealValue(h.MemoryPressure),
		),
		pool.SetInt("BalancerSwapMiB", h.SwapMiB),
		pool.SetInt("BalancerSwapUsedMiB", h.SwapUsedMiB),
		pool.SetText("BalancerGPUState", string(h.GPUs.State)),
		pool.SetInt("BalancerGPUsFailed", len(h.GPUs.Faulty())),
	}
	if h.Bogomips > 0 {
		attributes = append(attributes, pool.Set("cpuinfo_bogomips", classad.RealValue(h.Bogomips)))
	}
	var ad bytes.Buffer
	for _, attribute := range attributes {
		text, _ := attribute.Expr.OldSyntax()
		fmt.Fprintf(&ad, "%s = %s\n", attribute.Name, text)
	}
	return writeAd(a.Policy.Node.RunDir, ad.Bytes())
}

func writeAd(folder string, ad []byte) error {
	return renameio.WriteFile(filepath.Join(folder, AdFile), ad, 0o644, renameio.IgnoreUmask())
}

var lendingLine = regexp.MustCompile(`(?m)^` + steer.LendsUntilAttr + ` = .*$`)

func stopLending(folder string) error {
	ad, err := os.ReadFile(filepath.Join(folder, AdFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return writeAd(folder, lendingLine.ReplaceAll(ad, []byte(steer.LendsUntilAttr+" = 0")))
}

func ownerOf(info fs.FileInfo) int {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		return int(stat.Uid)
	}
	return -1
}

// Publish is the startd's cron job. It prints the agent's ad whenever that changes, and until there is one, no verdict.
func Publish(ctx context.Context, folder string, startd io.Writer) error {
	var last []byte
	for parent := os.Getppid(); os.Getppid() == parent; {
		ad, err := os.ReadFile(filepath.Join(folder, AdFile))
		if err != nil {
			ad = []byte(steer.VerdictAttr + " = undefined\n")
		}
		if !bytes.Equal(ad, last) {
			if _, err := fmt.Fprintf(startd, "%s-\n", ad); err != nil {
				return err
			}
		}
		last = ad
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(250 * time.Millisecond):
		}
	}
	return nil
}
