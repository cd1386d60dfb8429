package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/seatrial-k8s/seatrial/internal/frontend"
	"github.com/seatrial-k8s/seatrial/internal/run"
)

func (a *app) listCommand() *cobra.Command {
	return a.withoutCluster(&a.Options.List, &cobra.Command{Use: "list [DIR...]", Short: "List scenarios, and what each needs", Example: "  seatrial list --run kueue"})
}

func (a *app) lintCommand() *cobra.Command {
	return a.withoutCluster(&a.Options.Lint, &cobra.Command{Use: "lint [DIR...]", Short: "Check scenarios, components and profiles without a cluster", Example: "  seatrial lint mine"})
}

// withoutCluster sets up a command that only loads scenarios. The command sets *option to true when it runs.
func (a *app) withoutCluster(option *bool, command *cobra.Command) *cobra.Command {
	a.addSharedFlags(command, slices.Concat(selectionFlags, []string{"config", "set", "real"})...)
	command.ValidArgsFunction = completeFolders
	command.RunE = func(_ *cobra.Command, dirs []string) error {
		*option = true
		if err := a.useFolders(dirs); err != nil {
			return err
		}
		return run.List(a.Options, a.Stdout)
	}
	return command
}

func (a *app) sweepCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "sweep", Short: "Delete the objects that killed runs left on a cluster, and undo their changes", Args: cobra.NoArgs,
		Example: "  seatrial sweep --kubeconfig ~/.kube/config --dry-run\n  seatrial sweep --kubeconfig ~/.kube/config",
		RunE: func(*cobra.Command, []string) error {
			ctx, stop := frontend.Interruptible("")
			defer stop()
			return run.Sweep(ctx, a.Options, a.Stdout)
		},
	}
	a.addSharedFlags(command, "kubeconfig", "context", "kind", "dry-run", "config", "set")
	return command
}
