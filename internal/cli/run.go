package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/seatrial-k8s/seatrial/internal/redact"
	"github.com/seatrial-k8s/seatrial/internal/run"
)

var selectionFlags = []string{"run", "skip", "labels", "skip-labels", "shard"}

func runCommand(secrets *redact.Secrets) *cobra.Command {
	command := &cobra.Command{
		Use:   "run [DIR...]",
		Short: "Run scenarios, on real controllers unless told otherwise",
		Long: `Run the scenarios under DIR, with the profile.yaml there if it has one. Without DIR, run those in the
current folder or, if it has none, the built-in ones.

They run on a local cluster with real controllers, unless --simulate, --kind or --kubeconfig is given.`,
		Example: `  seatrial run mine
  seatrial run mine --simulate --watch
  seatrial run mine --nodes nodes.yaml
  seatrial run --run kueue/preemption --real kueue@v0.17.8
  seatrial run mine --kubeconfig ~/.kube/config --pause`,
		ValidArgsFunction: completeFolders,
	}
	in := newInvocation(command, secrets, slices.Concat(
		[]string{"simulate", "kind", "kubeconfig", "context", "real", "run-pods", "config", "set"}, selectionFlags,
		[]string{"watch", "pause", "keep", "update", "allow-disruptive", "fail-fast", "parallel", "clusters", "artifacts"},
		[]string{"fault", "faults", "crash", "crash-at", "budget", "seed"},
	)...)
	nodesFile := nodesFlag(command)
	command.RunE = func(command *cobra.Command, dirs []string) error {
		if err := in.useNodes(*nodesFile); err != nil {
			return errors.Join(err, in.flags.ReportFlagError(err, os.Args[1:]))
		}
		dirs = orCurrentFolder(dirs)
		in.repeatWith(command, dirs)
		return in.execute(command.OutOrStdout(), dirs)
	}
	return command
}

func exploreCommand(secrets *redact.Secrets) *cobra.Command {
	command := &cobra.Command{
		Use:       "explore COMPONENT",
		Short:     "Invent histories for a controller, and keep those that break a promise",
		Example:   "  seatrial explore kueue --budget 10m --seed 1",
		Args:      cobra.ExactArgs(1),
		ValidArgs: []string{"kueue", "mcad", "yunikorn"},
	}
	in := newInvocation(command, secrets, "budget", "seed", "simulate", "real", "fault", "config", "set", "artifacts")
	command.RunE = func(command *cobra.Command, args []string) error {
		in.add("explore", args[0])
		return in.execute(command.OutOrStdout(), nil)
	}
	return command
}

func (in *invocation) execute(out io.Writer, dirs []string) error {
	in.preferLocalCluster()
	config, err := in.finish()
	if err == nil {
		err = in.useFolders(dirs)
	}
	if err != nil {
		return errors.Join(err, in.flags.ReportFlagError(err, os.Args[1:]))
	}
	plan, err := run.Prepare(in.flags, run.Inputs{}, config)
	if err != nil {
		return err
	}
	switch {
	case in.flags.NeedsEnclosing():
		code, err := plan.Enclose()
		return cmp.Or(err, error(exit(code)))
	case in.flags.Watch:
		last, err := plan.Watch(run.Inputs{}, out)
		return cmp.Or(err, exitOf(last))
	}
	ctx, stop := run.Interruptible(context.Background())
	defer stop()
	console := &run.Console{Out: out, Total: plan.Length(), FailFast: in.failFast}
	result := plan.Execute(ctx, console)
	console.PrintFailures()
	switch {
	case !in.flags.FaultMatrix:
		return exitOf(result)
	case len(result.Errors) > 0:
		return exit(exitWrong)
	case console.Failed():
		return exit(exitFailed)
	}
	return nil
}
