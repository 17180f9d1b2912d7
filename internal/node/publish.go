package node

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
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

func (s *softLimits) verdicts(now time.Time) *classad.Expr {
	all := classad.Literal(classad.Value{})
	byName := func(a, b *tenant) int { return strings.Compare(a.Name, b.Name) }
	for _, t := range slices.SortedFunc(maps.Values(s.tenants), byName) {
		if t.verdict == "" {
			continue
		}
		verdict := verdictTemplate.Fill(
			pool.SetInt("Until", now.Add(verdictLasts).Unix()),
			pool.SetText("Slot", t.slot.Name),
			pool.SetText("Job", t.slot.JobID),
			pool.SetInt("Start", t.slot.JobStart().Unix()),
			pool.SetText("Reason", t.verdict),
			classad.Attribute{Name: "Other", Expr: all},
		)
		if _, ok := verdict.OldSyntax(); ok {
			all = verdict
		}
	}
	return all
}

func (a *Agent) publish(now time.Time) error {
	h := &a.health
	verdicts := classad.Literal(classad.Value{})
	if a.memory != nil && a.Policy.EnforcesMemory() {
		verdicts = a.memory.verdicts(now)
	}
	// HTCondor makes its cgroup only for the first job, so the agent lends before it has found one.
	lends := int64(0)
	ceiling, err := a.currentCeiling()
	if err == nil && a.Policy.EnforcesMemory() && a.sight.problem == "" {
		lends = now.Add(3 * heartbeat).Unix()
	}
	attributes := []classad.Attribute{
		{Name: steer.VerdictAttr, Expr: verdicts},
		pool.SetInt(steer.LendsUntilAttr, lends),
		pool.SetInt(steer.CeilingAttr, ceiling/cgroup.MiB),
		pool.SetText(steer.ProblemAttr, notForAnAd.ReplaceAllString(a.sight.problem, "'")),
		{
			Name: steer.TroubleAttr,
			Expr: troubleTemplate.Fill(pool.SetInt("Until", now.Add(verdictLasts).Unix()), pool.SetText("Trouble", h.Trouble)),
		},
		pool.Set("BalancerMemoryPressure", classad.RealValue(h.MemoryPressure)),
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

var notForAnAd = regexp.MustCompile(`["\\\pC]`)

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

// routine matches what changes in every ad of a node on which nothing happens: deadlines and readings.
var routine = regexp.MustCompile(`(?m)\b\d{10}\b|^Balancer(MemoryPressure|SwapUsedMiB) = .*$`)

// endOfAd returns the line after an ad. It keeps routine changes from making the startd update the collector.
func endOfAd(ad, last []byte) string {
	if bytes.Equal(routine.ReplaceAll(ad, nil), routine.ReplaceAll(last, nil)) {
		return "- update:false\n"
	}
	return "- update:true\n"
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
			if _, err := fmt.Fprintf(startd, "%s%s", ad, endOfAd(ad, last)); err != nil {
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
