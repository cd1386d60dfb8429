// Package frontend holds the code that the seatrial command and go test share: flags, command-line validation, the commands that
// messages suggest, and process-wide state. Only those two front ends import it.
package frontend

import (
	"io"
	"os"

	"github.com/spf13/pflag"
	"golang.org/x/term"
	"k8s.io/klog/v2"
	"k8s.io/klog/v2/textlogger"

	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/run"
)

// Dialect holds the parts of a command line that differ between the front ends.
type Dialect struct {
	// SimulateFlag is the flag for Options.Simulate.
	SimulateFlag string
	// PrefersLocalCluster is set if the default target is the local cluster, and not the simulation.
	PrefersLocalCluster bool
	// TimeoutFlag is the flag that sets a deadline, if the front end has one.
	TimeoutFlag string
	// Begin returns the first words of the command line for the options. It clears each option that those words already express.
	Begin func(*run.Options) []string
}

// Invocation is the state of one invocation of a front end. A process has only one.
type Invocation struct {
	// Options are set by Flags, and by the front end.
	Options run.Options
	Flags   *pflag.FlagSet
	// OnlyReadsCluster is set if --kubeconfig and --context name a cluster to read from, rather than a cluster to run on.
	OnlyReadsCluster bool
	// Artifacts is nil until Validate has accepted the command line.
	Artifacts *run.Artifacts
	// Stdout and Stderr redact secrets from the output.
	Stdout, Stderr io.Writer

	args    []string
	dialect Dialect
}

// New returns an Invocation. It collects the secrets in the command line, and redacts them from the logs of the process.
// Call it before parsing, because an error may quote any argument. Relative paths are resolved against root.
func New(args []string, root string, dialect Dialect) *Invocation {
	secrets := secretsOfArguments(args)
	addSecretsOfEnvironment(secrets)
	in := &Invocation{args: args, dialect: dialect, Stdout: secrets.Writer(os.Stdout), Stderr: secrets.Writer(os.Stderr)}
	in.Options = run.Options{
		Root: root, Artifacts: defaultArtifacts, Secrets: secrets, Advice: run.Advice{Command: in.command, TimeoutFlag: dialect.TimeoutFlag},
	}
	if term.IsTerminal(int(os.Stdin.Fd())) {
		in.Options.Keyboard = os.Stdin
	}
	in.Flags = bindFlags(&in.Options)
	progress.To(in.Stderr)
	// Enable all levels here, because klog applies its own verbosity before it calls this logger.
	const allLevels = 10
	klog.SetLogger(textlogger.NewLogger(textlogger.NewConfig(textlogger.Output(in.Stderr), textlogger.Verbosity(allLevels))))
	return in
}
