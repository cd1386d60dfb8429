// Package cli is the command seatrial. It turns its arguments into the flags of the suite, which go test shares.
package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/seatrial-k8s/seatrial/internal/redact"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/run"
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
		var binary run.TestBinary
		return binary.Main(run.Inputs{}, func() int { return binary.RunAlone(run.Inputs{}) })
	}
	secrets, stderr := run.HideSecrets(args)
	root := newRoot(secrets)
	root.SetArgs(args)
	root.SetOut(secrets.Writer(os.Stdout))
	root.SetErr(stderr)
	err := execute(root, args, &run.Flags{Secrets: secrets})
	if code, isExit := errors.AsType[exit](err); isExit {
		return int(code)
	}
	if err != nil {
		fmt.Fprintln(stderr, "seatrial:", err)
		return exitWrong
	}
	return exitPassed
}

// execute runs a command. If its command line is wrong, it leaves a failed report, so that an earlier run's cannot pass for this one's.
func execute(root *cobra.Command, args []string, flags *run.Flags) error {
	if len(args) > 0 && args[0] == "" {
		return errors.New("the command's name is empty; see seatrial --help")
	}
	began := false
	root.PersistentPreRunE = func(command *cobra.Command, args []string) error {
		err := checkNames(flags, command, args)
		began = err == nil
		return err
	}
	command, err := root.ExecuteC()
	if err == nil || began || command.Flags().Lookup("artifacts") == nil {
		return err
	}
	return errors.Join(err, flags.ReportFlagError(err, args))
}

// checkNames checks the arguments, and the flags that the suite does not know. Each of them is a path or a name.
func checkNames(flags *run.Flags, command *cobra.Command, args []string) (err error) {
	if command.Name() == cobra.ShellCompRequestCmd {
		// A shell asks to complete an empty word.
		return nil
	}
	for i, arg := range args {
		err = cmp.Or(err, flags.CheckName(fmt.Sprintf("argument %d of %s", i+1, command.Name()), arg))
	}
	command.Flags().Visit(func(given *pflag.Flag) {
		values := []string{given.Value.String()}
		switch value := given.Value.(type) {
		case *forwarded:
			return
		case pflag.SliceValue:
			values = value.GetSlice()
		}
		for _, value := range values {
			err = cmp.Or(err, flags.CheckName("--"+given.Name, value))
		}
	})
	return err
}

// takesTestFlags reports whether the program is used as a compiled test: with flags and no command, or by a script with nothing.
func takesTestFlags(args []string) bool {
	if len(args) == 0 {
		return !term.IsTerminal(int(os.Stdout.Fd()))
	}
	return strings.HasPrefix(args[0], "-") && !slices.Contains([]string{"-h", "-help", "--help", "--version"}, args[0])
}

func newRoot(secrets *redact.Secrets) *cobra.Command {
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
		text := err.Error()
		if errors.As(err, new(*pflag.NotExistError)) || errors.As(err, new(*pflag.InvalidSyntaxError)) {
			// The value of an unknown flag may be a secret.
			text, _, _ = strings.Cut(text, "=")
		}
		return fmt.Errorf("%s; see %s --help", text, command.CommandPath())
	})
	root.AddCommand(checkCommand(secrets), runCommand(secrets), newCommand(), listCommand(secrets), lintCommand(secrets),
		upCommand(secrets), exploreCommand(secrets), sweepCommand(secrets), mergeCommand(secrets))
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
