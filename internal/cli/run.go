package cli

import (
	"cmp"
	"fmt"
	"slices"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"github.com/seatrial-k8s/seatrial/internal/frontend"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/run"
	"github.com/seatrial-k8s/seatrial/internal/run/checkrun"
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
		[]string{"simulate", "kind", "kubeconfig", "context", "real", "run-pods", "clock", "race", "cover", "config", "set"}, selectionFlags,
		[]string{"watch", "pause", "keep", "update", "allow-disruptive", "fail-fast", "parallel", "clusters", "artifacts"},
		[]string{"fault", "faults", "crash", "crash-at", "stale", "stale-at", "points", "budget", "seed"},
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
		Long:      "Test a controller with random action sequences, and save failing ones as scenarios.\n\nTo explore a scheduler of your own, run this in the folder of its component.yaml.",
		Example:   "  seatrial explore kueue --budget 10m --seed 1",
		Args:      cobra.ExactArgs(1),
		ValidArgs: []string{"kueue", "mcad", "volcano", "yunikorn"},
	}
	a.addSharedFlags(command, "budget", "seed", "simulate", "real", "clock", "race", "cover", "fault", "config", "set", "artifacts")
	command.RunE = func(*cobra.Command, []string) error {
		a.useScheduler(&checkrun.Request{})
		return a.run()
	}
	return command
}

func (a *app) run() error {
	a.preferLocalCluster()
	code, err := a.RunOnConsole(a.Options, a.Stdout)
	return cmp.Or(err, error(exit(code)))
}

func (a *app) upCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "up [COMPONENT...]",
		Short: "Start a local cluster with real controllers, for kubectl, your own tests or later runs",
		Long: `Start a local cluster with the named components, or with Kueue if none is named, and print its kubeconfig.
Its nodes are simulated. Ctrl-C deletes the cluster.

To start your own component, give the path of its component.yaml, or of the folder that holds it. Its name
is enough if that is the current folder or a direct subfolder. A profile.yaml in the same folder is used too.`,
		Example: `  seatrial up kueue kuberay --nodes nodes.yaml
  seatrial up kueue ./my-operator`,
		ValidArgsFunction: func(command *cobra.Command, args []string, word string) ([]string, cobra.ShellCompDirective) {
			// If no component name matches, the shell completes file names.
			names, _ := completeComponents(command, args, word)
			return names, cobra.ShellCompDirectiveDefault
		},
	}
	a.addNodesFlag(command)
	a.addSharedFlags(command, "real", "race", "cover", "config", "set")
	command.RunE = func(_ *cobra.Command, wanted []string) error {
		if len(wanted)+len(a.Options.Real) == 0 {
			wanted = []string{"kueue"}
		}
		a.preferLocalCluster()
		if err := a.useNodes(); err != nil {
			return err
		}
		ctx, stop := frontend.Interruptible("")
		defer stop()
		return run.Up(ctx, a.Options, wanted, func(kubeconfig string) {
			fmt.Fprintln(a.Stdout, "export KUBECONFIG="+shellescape.Quote(kubeconfig))
			progress.Say("the cluster is ready for kubectl, and for seatrial run --kubeconfig; Ctrl-C removes it")
		})
	}
	return command
}
