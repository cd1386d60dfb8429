// Package cli implements the seatrial command. It parses a command line into run.Options, and turns the result into an exit code.
package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/frontend"
	"github.com/seatrial-k8s/seatrial/internal/run"
)

// exit is an error that makes the command exit with this code, without printing a message.
type exit int

func (e exit) Error() string { return fmt.Sprint("exit code ", int(e)) }

// app is the state of one invocation of the command. All subcommands share the same options, because only one of them runs.
type app struct {
	*frontend.Invocation
	// nodesFile is the value of --nodes.
	nodesFile string
}

// Main runs the command, and returns its exit code.
func Main(args []string) int {
	a := &app{}
	// If this fails, paths stay relative.
	dir, _ := os.Getwd()
	a.Invocation = frontend.New(args, dir, frontend.Dialect{SimulateFlag: "--simulate", PrefersLocalCluster: true, Begin: a.beginCommand})
	err := a.execute(args)
	if code, isExit := errors.AsType[exit](err); isExit {
		return int(code)
	}
	if err == nil {
		return frontend.ExitPassed
	}
	fmt.Fprintln(a.Stderr, "seatrial:", err)
	if errors.As(err, new(cluster.DataRace)) {
		return frontend.ExitFailed
	}
	return frontend.ExitWrong
}

// execute runs a subcommand. If a subcommand that writes reports returns an error, execute writes a failed report.
func (a *app) execute(args []string) error {
	if len(args) > 0 && args[0] == "" {
		return errors.New("the command's name is empty; see seatrial --help")
	}
	root := a.rootCommand()
	root.SetArgs(args)
	root.SetOut(a.Stdout)
	root.SetErr(a.Stderr)
	root.PersistentPreRunE = func(command *cobra.Command, words []string) error {
		if command.Name() == cobra.ShellCompRequestCmd {
			// Skip validation, because a shell may ask to complete an empty word.
			return nil
		}
		// Reject the flags of go test, because pflag silently ignores them. With -test.run, all scenarios would run.
		if i := slices.IndexFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-test.") }); i >= 0 {
			return command.FlagErrorFunc()(command, fmt.Errorf("unknown flag: %s", strings.Split(args[i], "=")[0]))
		}
		return a.validate(command, words)
	}
	command, err := root.ExecuteC()
	if err == nil || errors.As(err, new(exit)) || command.Flags().Lookup("artifacts") == nil {
		return err
	}
	return a.Fail(err)
}

// validate checks the arguments and the flags. Each argument is a path or a name.
func (a *app) validate(command *cobra.Command, args []string) (err error) {
	for i, arg := range args {
		err = cmp.Or(err, a.CheckName(fmt.Sprintf("argument %d of %s", i+1, command.Name()), arg))
	}
	// Set the options that these commands imply, because they affect which flags may be combined.
	switch command.Name() {
	case "sweep":
		a.Options.Sweep = true
	case "explore":
		a.Options.Explore = args[0]
	case "check", "replay", "record":
		a.OnlyReadsCluster = true
	}
	if a.Options.Simulate && len(a.Options.Real) > 0 {
		err = cmp.Or(err, errors.New("--simulate and --real mean different targets; choose one"))
	}
	if err != nil {
		return err
	}
	return a.Validate(command.Flags())
}

// beginCommand returns the words of a command line that come before the shared flags.
func (a *app) beginCommand(o *run.Options) []string {
	words := append([]string{os.Args[0], "run"}, o.Scenarios...)
	switch {
	case o.List:
		words[1] = "list"
	case o.Sweep:
		words[1] = "sweep"
	case a.nodesFile != "":
		words = append(words, "--nodes="+a.nodesFile)
	}
	if o.Selection.Run != "" {
		words = append(words, "--run", o.Selection.Run)
	}
	o.Scenarios, o.Selection.Run, o.List, o.Sweep = nil, "", false, false
	return words
}

func (a *app) rootCommand() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "seatrial",
		Short: "Test Kubernetes batch and AI stacks: admission, quotas, gangs, upgrades and restarts",
		Long: `Seatrial tests Kubernetes batch and AI stacks, on real controllers and without Docker.

The exit code is 0 if the tests pass, 1 if they fail, and 2 if the input or the setup is invalid.`,
		Example: `  seatrial check queues/                      # what does each team really get?
  seatrial replay jobs.csv --queues queues/   # who waits how long?
  seatrial new mine && seatrial run mine`,
		Version: version(), SilenceUsage: true, SilenceErrors: true,
		// Print the help and fail, because nothing was tested and a script must not mistake that for a pass.
		RunE: func(command *cobra.Command, _ []string) error {
			return cmp.Or(command.Help(), error(exit(frontend.ExitWrong)))
		},
	}
	root.SetVersionTemplate("seatrial {{.Version}}\n")
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		text := err.Error()
		if errors.As(err, new(*pflag.NotExistError)) || errors.As(err, new(*pflag.InvalidSyntaxError)) {
			// Omit the value of an unknown flag, because it may be a secret.
			text, _, _ = strings.Cut(text, "=")
		}
		return fmt.Errorf("%s; see %s --help", text, command.CommandPath())
	})
	root.AddCommand(a.checkCommand(), a.replayCommand(), a.recordCommand(), a.runCommand(), newCommand(), a.listCommand(), a.lintCommand(),
		a.upCommand(), a.exploreCommand(), a.sweepCommand(), a.mergeCommand())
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
