// Package cli is the command seatrial. It turns its arguments into the flags of the suite, which go test shares.
package cli

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/suite"
)

// The exit codes.
const (
	exitPassed = 0
	exitFailed = 1
	exitWrong  = 2
)

// exit ends a command with a code, when all that there is to say has been printed.
type exit int

func (e exit) Error() string { return fmt.Sprint("exit code ", int(e)) }

// Main runs the command, and returns its exit code.
func Main(args []string) int {
	if takesTestFlags(args) {
		testing.Init()
		var binary suite.TestBinary
		return binary.Main(suite.Inputs{}, func() int { return binary.RunAlone(suite.Inputs{}) })
	}
	root := newRoot()
	root.SetArgs(args)
	err := root.Execute()
	if code, isExit := errors.AsType[exit](err); isExit {
		return int(code)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "seatrial:", err)
		return exitWrong
	}
	return exitPassed
}

// takesTestFlags reports whether the program is used as a compiled test: with flags and no command, or by a script with nothing.
func takesTestFlags(args []string) bool {
	if len(args) == 0 {
		return !term.IsTerminal(int(os.Stdout.Fd()))
	}
	return strings.HasPrefix(args[0], "-") && !slices.Contains([]string{"-h", "-help", "--help", "--version"}, args[0])
}

func newRoot() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "seatrial",
		Short: "Test Kubernetes batch and AI stacks: admission, quotas, gangs, upgrades and restarts",
		Long: `Seatrial tests Kubernetes batch and AI stacks, on real controllers and without Docker.

It exits with 0 for passed, 1 for failed, and 2 for input or a set-up that is wrong.`,
		Example: `  seatrial check queues/        # what does each team really get?
  seatrial new mine && seatrial run mine`,
		Version: version(), SilenceUsage: true, SilenceErrors: true,
	}
	root.SetVersionTemplate("seatrial {{.Version}}\n")
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return errors.Join(fmt.Errorf("%w; see %s --help", err, command.CommandPath()), spoilReport(command))
	})
	root.AddCommand(checkCommand(), runCommand(), newCommand(), listCommand(), lintCommand(), upCommand(), exploreCommand(), sweepCommand(), mergeCommand())
	root.AddCommand(&cobra.Command{
		Use: "version", Short: "Print the version", Args: cobra.NoArgs,
		Run: func(command *cobra.Command, _ []string) { fmt.Fprintln(command.OutOrStdout(), "seatrial", version()) },
	})
	return root
}

func version() string {
	info, _ := debug.ReadBuildInfo()
	return fmt.Sprintf("%s, built with %s", info.Main.Version, info.GoVersion)
}

// spoilReport keeps an earlier run's report from passing for that of a command which never began.
func spoilReport(command *cobra.Command) error {
	if command.Flags().Lookup("artifacts") == nil {
		return nil
	}
	return new(suite.Flags).ReportFlagError(errors.New("the command line has an unknown flag, or a bad value"), os.Args[1:])
}

// exitOf tells a failed check from a run that could not be carried out.
func exitOf(result report.Report) error {
	switch {
	case result.Count(report.Failed) > 0:
		return exit(exitFailed)
	case result.Verdict() == report.Failed:
		return exit(exitWrong)
	}
	return nil
}
