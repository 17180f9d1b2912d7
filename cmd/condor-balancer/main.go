// Command condor-balancer keeps an HTCondor pool packed, and its groups of jobs within their limits.
package main

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"condor-balancer/internal/htcondor/tools"
	"condor-balancer/internal/view/terminal"
)

//go:embed VERSION
var released string

// version is set for a package that is given one of its own.
var version string

func main() { os.Exit(run()) }

// failure is an error from a command that was called correctly.
type failure struct{ error }

// errReported ends a command whose output has already said what is wrong.
var errReported = errors.New("reported")

func run() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second signal ends the program at once. Only a signal may cancel ctx, or a slow exit would look like one.
	context.AfterFunc(ctx, stop)
	command, err := newRoot().ExecuteContextC(ctx)
	failed, ok := errors.AsType[failure](err)
	switch {
	case err == nil:
		return 0
	case !ok:
		fmt.Fprintf(stderr, "condor-balancer: %s\nSee `%s --help`.\n", terminal.Abridged(err.Error()), command.CommandPath())
		return 2
	case !errors.Is(failed.error, errReported):
		fmt.Fprintln(stderr, "condor-balancer:", terminal.Abridged(err.Error()))
	}
	return 1
}

var stderr = terminal.PlainWriter{Writer: os.Stderr}

// does marks the errors of a command's work, to tell them from a wrong call.
func does(work func(ctx context.Context, arguments []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, arguments []string) error {
		if err := work(command.Context(), arguments); err != nil {
			return failure{err}
		}
		return nil
	}
}

// tidiesUp marks the commands that have work to do after a signal.
var tidiesUp = map[string]string{"tidies-up": ""}

// exitIfSlowToStop ends a command that has not noticed a signal, as when it waits for input.
func exitIfSlowToStop(command *cobra.Command) {
	if maps.Equal(command.Annotations, tidiesUp) {
		return
	}
	context.AfterFunc(command.Context(), func() {
		time.Sleep(time.Second)
		fmt.Fprintln(stderr, "condor-balancer: interrupted")
		os.Exit(1)
	})
}

func needsCommand(*cobra.Command, []string) error { return errors.New("name a command") }

func newRoot() *cobra.Command {
	a := &app{}
	root := &cobra.Command{
		Use:   "condor-balancer",
		Short: "Keep an HTCondor pool packed, and groups of jobs within their limits",
		Long: "condor-balancer is a companion to HTCondor's negotiator. It packs busy nodes first, " +
			"and keeps groups of jobs\n" +
			"within limits for each host or rack with the least lost work. It changes nothing until BALANCER_MODE is act.",
		Version:           release(),
		RunE:              needsCommand,
		SilenceErrors:     true,
		SilenceUsage:      true,
		DisableAutoGenTag: true,
	}
	root.PersistentPreRun = func(command *cobra.Command, _ []string) {
		exitIfSlowToStop(command)
		a.source.Version = sync.OnceValue(func() string { return tools.New(5 * time.Second).Version(command.Context()) })
	}
	flags := root.PersistentFlags()
	flags.StringVar(
		&a.source.File,
		"config",
		"",
		"the config `FILE` (default $CONDOR_BALANCER_CONFIG, then /etc/condor/balancer.conf)",
	)
	flags.BoolVar(&a.source.AllowCommands, "allow-config-commands", false, "run the commands that a config names")
	flags.BoolVar(&a.json, "json", false, "print JSON")
	root.AddCommand(
		a.snapshotCommand(), a.statusCommand(), a.planCommand(), a.rankCommand(), a.runCommand(), a.doctorCommand(),
		a.setupCommand(), a.adviseCommand(), a.reportCommand(), a.drainCommand(), a.nodeCommand(), a.gpusCommand(),
		a.historyCommand(), a.whyCommand(), a.pauseCommand(), a.resumeCommand(), a.undoCommand(),
		a.configCommand(), a.evalCommand(), a.solveCommand(), a.simulateCommand(), demoCommand(), manCommand(),
	)
	return root
}

func release() string { return cmp.Or(version, strings.TrimSpace(released)) }
