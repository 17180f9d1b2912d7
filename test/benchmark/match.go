package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/snapshot"
)

const (
	matchTime   = time.Second
	matchRounds = 3
)

// matchTable matches each job against each slot in full, with no classes. Both sides must give the same answers.
func matchTable(ctx context.Context, s settings) error {
	peer := filepath.Join(s.folder, "match")
	lib := filepath.Join(s.classads, "lib")
	utils, _ := filepath.Glob(filepath.Join(lib, "libcondor_utils*.so"))
	if len(utils) == 0 {
		return fmt.Errorf("%s has no libcondor_utils; docs/performance.md says how to get what -classads names", lib)
	}
	compile := exec.CommandContext(
		ctx,
		"c++",
		"-std=c++20",
		"-O2",
		"-o",
		peer,
		"test/benchmark/testdata/match.cpp",
		"-I"+filepath.Join(s.classads, "include"),
		"-L"+lib,
		"-Wl,-rpath,"+lib,
		"-Wl,--allow-shlib-undefined",
		"-rdynamic",
		"-lclassad",
		utils[0],
	)
	if output, err := compile.CombinedOutput(); err != nil {
		return fmt.Errorf("c++: %w: %s", err, output)
	}
	recorded, err := readAll(filepath.SplitList(s.ads))
	if err != nil {
		return err
	}
	container, err := readAll([]string{"test/benchmark/testdata/container-job.ad"})
	if err != nil {
		return err
	}
	now := (&pool.Ads{Slots: recorded.Slots}).Now()
	fmt.Printf(
		"| One match, against %d slots | Pairs that match | Ours | libclassad | Times faster |\n|---|---|---|---|---|\n",
		len(recorded.Slots),
	)
	for i, jobs := range [][]*classad.Ad{recorded.Jobs, container.Jobs} {
		fmt.Printf("| %s ", []string{fmt.Sprint(len(jobs), " recorded jobs"), "A container job"}[i])
		if err := (matches{recorded.Slots, jobs, now}).compare(ctx, peer); err != nil {
			return err
		}
	}
	return nil
}

func readAll(paths []string) (*pool.Ads, error) {
	all := &pool.Ads{}
	for _, path := range paths {
		ads, err := snapshot.Read(path)
		if err != nil {
			return nil, err
		}
		all.Slots = append(all.Slots, ads.Slots...)
		all.Jobs = append(all.Jobs, ads.Jobs...)
	}
	return all, nil
}

type matches struct {
	slots, jobs []*classad.Ad
	now         time.Time
}

func (m matches) compare(ctx context.Context, peer string) error {
	var ours, theirs []float64
	answers := m.answers(nil)
	for range matchRounds {
		count := 0
		began := time.Now()
		for ; time.Since(began) < matchTime; count += len(answers) {
			answers = m.answers(answers[:0])
		}
		ours = append(ours, float64(time.Since(began))/float64(count))
		took, err := m.ask(ctx, peer, string(answers))
		if err != nil {
			return err
		}
		theirs = append(theirs, took)
	}
	fmt.Printf(
		"| %d of %d | %.0f ns | %.0f ns | %.1f |\n",
		bytes.Count(answers, []byte("1")),
		len(answers),
		median(ours),
		median(theirs),
		median(theirs)/median(ours),
	)
	return nil
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func (m matches) answers(answers []byte) []byte {
	for _, job := range m.jobs {
		for _, slot := range m.slots {
			// libclassad asks the slot first.
			answers = append(answers, '0')
			if (classad.Context{My: slot, Target: job, Now: m.now}).Matches() {
				answers[len(answers)-1] = '1'
			}
		}
	}
	return answers
}

// ask returns the nanoseconds that the peer takes for one match.
func (m matches) ask(ctx context.Context, peer, ours string) (float64, error) {
	arguments := []string{
		strconv.FormatInt(m.now.Unix(), 10),
		fmt.Sprint(matchTime.Seconds()),
		peer + ".slots",
		peer + ".jobs",
	}
	for i, ads := range [][]*classad.Ad{m.slots, m.jobs} {
		var text strings.Builder
		for _, ad := range ads {
			fmt.Fprintln(&text, ad)
		}
		if err := os.WriteFile(arguments[2+i], []byte(text.String()), 0o600); err != nil {
			return 0, err
		}
	}
	command := exec.CommandContext(ctx, peer, arguments...)
	command.Env = []string{"CONDOR_CONFIG=ONLY_ENV"}
	command.Stderr = os.Stderr
	output, err := command.Output()
	if err != nil {
		return 0, fmt.Errorf("%s: %w", peer, err)
	}
	theirs, took, _ := strings.Cut(strings.TrimSpace(string(output)), " ")
	if theirs != ours {
		return 0, fmt.Errorf("libclassad answers\n%s\nand we\n%s", theirs, ours)
	}
	return strconv.ParseFloat(took, 64)
}
