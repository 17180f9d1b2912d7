package main

import (
	"fmt"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// A command says nothing of its progress unless it takes longer than quietFor. After that it reports every so often.
const (
	quietFor    = 2 * time.Second
	reportEvery = 10 * time.Second
)

// showProgress returns what is told how much of some work is done. On a terminal that draws a bar; a log gets lines.
func showProgress(doing string) func(done float64) {
	if term.IsTerminal(int(os.Stderr.Fd())) {
		const steps = 1000
		bar := progressbar.NewOptions(steps,
			progressbar.OptionSetWriter(os.Stderr),
			progressbar.OptionSetDescription(doing),
			progressbar.OptionThrottle(time.Second),
			progressbar.OptionClearOnFinish(),
		)
		return func(done float64) { _ = bar.Set(int(steps * done)) } // progress that cannot be shown is no reason to stop
	}
	next := time.Now().Add(quietFor)
	return func(done float64) {
		if done < 1 && time.Now().After(next) {
			next = time.Now().Add(reportEvery)
			fmt.Fprintf(stderr, "condor-balancer: %s: %.0f%%\n", doing, 100*done)
		}
	}
}

// announce says what a command is doing, if that takes long. Its result must be called when that is done.
func announce(doing string) (done func() bool) {
	return time.AfterFunc(quietFor, func() { fmt.Fprintf(stderr, "condor-balancer: %s ...\n", doing) }).Stop
}
