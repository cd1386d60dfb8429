// Package frontend is what the command and go test share: the flags, the check of a command line, the commands that
// messages advise, and the state of the process. Only the front ends import it.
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

// Dialect is what one front end spells in its own way.
type Dialect struct {
	// SimulateFlag is the flag for Options.Simulate.
	SimulateFlag string
	// TimeoutFlag is the flag that sets a deadline, if the front end has one.
	TimeoutFlag string
	// Begin returns the first words of a command line for some options. It clears each option that those words express.
	Begin func(*run.Options) []string
}

// Invocation is one start of a front end. A process has only one.
type Invocation struct {
	// Options are set by Flags, and by the front end.
	Options run.Options
	Flags   *pflag.FlagSet
	// OnlyReadsCluster is set if --kubeconfig and --context name an input, and not the target.
	OnlyReadsCluster bool
	// Artifacts is nil until Validate has accepted the command line.
	Artifacts *run.Artifacts
	// Stdout and Stderr hide the secrets.
	Stdout, Stderr io.Writer

	args    []string
	dialect Dialect
}

// New collects the secrets of a command line, and sends the logs of the process through them.
// Call it before parsing, because an error may quote any argument. Relative paths count from root.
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
	// klog still applies its own level before it calls this logger.
	const allLevels = 10
	klog.SetLogger(textlogger.NewLogger(textlogger.NewConfig(textlogger.Output(in.Stderr), textlogger.Verbosity(allLevels))))
	return in
}
