package cli

import (
	"fmt"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"github.com/seatrial-k8s/seatrial/internal/frontend"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/run"
)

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
	a.addSharedFlags(command, "real", "config", "set")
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
