package cli

import (
	"cmp"
	"slices"

	"github.com/spf13/cobra"
)

func (a *app) runCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "run [DIR...]",
		Short: "Run scenarios, on real controllers by default",
		Long: `Run the scenarios under DIR. If DIR has a profile.yaml, it is used too. Without DIR, run the
scenarios in the current folder, or the built-in scenarios if it has none.

They run on a local cluster with real controllers, unless --simulate, --kind or --kubeconfig is given.`,
		Example: `  seatrial run mine
  seatrial run mine --simulate --watch
  seatrial run mine --nodes nodes.yaml
  seatrial run --run kueue/preemption --real kueue@v0.17.8
  seatrial run mine --kubeconfig ~/.kube/config --pause`,
		ValidArgsFunction: completeFolders,
	}
	a.addSharedFlags(command, slices.Concat(
		[]string{"simulate", "kind", "kubeconfig", "context", "real", "run-pods", "config", "set"}, selectionFlags,
		[]string{"watch", "pause", "keep", "update", "allow-disruptive", "fail-fast", "parallel", "clusters", "artifacts"},
		[]string{"fault", "faults", "crash", "crash-at", "budget", "seed"},
	)...)
	a.addNodesFlag(command)
	command.RunE = func(_ *cobra.Command, dirs []string) error {
		if err := cmp.Or(a.useNodes(), a.useFolders(dirs)); err != nil {
			return err
		}
		return a.run()
	}
	return command
}

func (a *app) exploreCommand() *cobra.Command {
	command := &cobra.Command{
		Use:       "explore COMPONENT",
		Short:     "Test a controller with random action sequences, and save failing ones as scenarios",
		Example:   "  seatrial explore kueue --budget 10m --seed 1",
		Args:      cobra.ExactArgs(1),
		ValidArgs: []string{"kueue", "mcad", "yunikorn"},
	}
	a.addSharedFlags(command, "budget", "seed", "simulate", "real", "fault", "config", "set", "artifacts")
	command.RunE = func(*cobra.Command, []string) error { return a.run() }
	return command
}

func (a *app) run() error {
	a.preferLocalCluster()
	code, err := a.RunOnConsole(a.Options, a.Stdout)
	return cmp.Or(err, error(exit(code)))
}
