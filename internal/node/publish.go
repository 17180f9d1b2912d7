package node

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"syscall"
	"time"

	"github.com/google/renameio/v2"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/steer"
)

// AdFile is what the agent leaves for the startd.
const AdFile = "node.ad"

// troubleLasts is how long the startd believes in trouble that is not renewed.
const troubleLasts = 10 * time.Minute

var troubleTemplate = classad.MustParse(`ifThenElse(time() < Until, Trouble, "")`)

func (a *Agent) publish(now time.Time) error {
	h := &a.health
	lends := int64(0)
	if a.Policy.EnforcesMemory() && a.problem() == "" && !a.released {
		lends = now.Add(3 * heartbeat).Unix()
	}
	attributes := []classad.Attribute{
		pool.SetInt(steer.LendsUntilAttr, lends),
		pool.SetText(steer.ProblemAttr, notForAnAd.ReplaceAllString(a.problem(), "'")),
		{
			Name: steer.TroubleAttr,
			Expr: troubleTemplate.Fill(pool.SetInt("Until", now.Add(troubleLasts).Unix()), pool.SetText("Trouble", h.Trouble)),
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
	for _, attribute := range append(attributes, a.loans.attributes(now)...) {
		text, _ := attribute.Expr.OldSyntax()
		fmt.Fprintf(&ad, "%s = %s\n", attribute.Name, text)
	}
	return writeAd(a.Policy.Node.RunDir, ad.Bytes())
}

var notForAnAd = regexp.MustCompile(`["\\\pC]`)

func writeAd(folder string, ad []byte) error {
	return renameio.WriteFile(filepath.Join(folder, AdFile), ad, 0o644, renameio.IgnoreUmask())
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

// Publish is the startd's cron job. It prints the agent's ad whenever that changes, and until there is one, no loans.
func Publish(ctx context.Context, folder string, startd io.Writer) error {
	var last []byte
	for parent := os.Getppid(); os.Getppid() == parent; {
		ad, err := os.ReadFile(filepath.Join(folder, AdFile))
		if err != nil {
			ad = []byte(steer.LentAttr + " = 0\n")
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
		case <-time.After(100 * time.Millisecond):
		}
	}
	return nil
}
