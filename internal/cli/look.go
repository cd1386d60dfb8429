package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/seatrial-k8s/seatrial/internal/suite"
)

func listCommand() *cobra.Command {
	return lookCommand(&cobra.Command{Use: "list [DIR...]", Short: "List scenarios, and what each needs", Example: "  seatrial list --run kueue"})
}

func lintCommand() *cobra.Command {
	return lookCommand(&cobra.Command{Use: "lint [DIR...]", Short: "Check scenarios, components and profiles without a cluster", Example: "  seatrial lint mine"})
}

// lookCommand completes a command that has the name of a flag of the suite, and only loads scenarios.
func lookCommand(command *cobra.Command) *cobra.Command {
	in := newInvocation(command, slices.Concat(selectionFlags, []string{"config", "set"})...)
	command.ValidArgsFunction = completeFolders
	command.RunE = func(command *cobra.Command, dirs []string) error {
		if err := in.useFolders(orCurrentFolder(dirs)); err != nil {
			return err
		}
		return in.carryOut(command)
	}
	return command
}

func sweepCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "sweep", Short: "Remove what killed runs left on a cluster, and restore what they changed", Args: cobra.NoArgs,
		Example: "  seatrial sweep --kubeconfig ~/.kube/config --dry-run\n  seatrial sweep --kubeconfig ~/.kube/config",
	}
	in := newInvocation(command, "kubeconfig", "context", "kind", "dry-run", "config", "set")
	command.RunE = func(command *cobra.Command, _ []string) error { return in.carryOut(command) }
	return command
}

func (in *invocation) carryOut(command *cobra.Command) error {
	in.add(command.Name(), "true")
	config, err := in.finish()
	if err == nil {
		_, err = suite.Command(in.flags, suite.Inputs{}, config, command.OutOrStdout())
	}
	return err
}
