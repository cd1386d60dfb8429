package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/seatrial-k8s/seatrial/internal/redact"
	"github.com/seatrial-k8s/seatrial/internal/run"
)

func listCommand(secrets *redact.Secrets) *cobra.Command {
	return lookCommand(secrets, &cobra.Command{Use: "list [DIR...]", Short: "List scenarios, and what each needs", Example: "  seatrial list --run kueue"})
}

func lintCommand(secrets *redact.Secrets) *cobra.Command {
	return lookCommand(secrets, &cobra.Command{Use: "lint [DIR...]", Short: "Check scenarios, components and profiles without a cluster", Example: "  seatrial lint mine"})
}

// lookCommand completes a command that has the name of a flag of the suite, and only loads scenarios.
func lookCommand(secrets *redact.Secrets, command *cobra.Command) *cobra.Command {
	in := newInvocation(command, secrets, slices.Concat(selectionFlags, []string{"config", "set", "real"})...)
	command.ValidArgsFunction = completeFolders
	command.RunE = func(command *cobra.Command, dirs []string) error {
		if err := in.useFolders(orCurrentFolder(dirs)); err != nil {
			return err
		}
		return in.carryOut(command)
	}
	return command
}

func sweepCommand(secrets *redact.Secrets) *cobra.Command {
	command := &cobra.Command{
		Use: "sweep", Short: "Remove what killed runs left on a cluster, and restore what they changed", Args: cobra.NoArgs,
		Example: "  seatrial sweep --kubeconfig ~/.kube/config --dry-run\n  seatrial sweep --kubeconfig ~/.kube/config",
	}
	in := newInvocation(command, secrets, "kubeconfig", "context", "kind", "dry-run", "config", "set")
	command.RunE = func(command *cobra.Command, _ []string) error { return in.carryOut(command) }
	return command
}

func (in *invocation) carryOut(command *cobra.Command) error {
	in.add(command.Name(), "true")
	config, err := in.finish()
	if err == nil {
		_, err = run.Command(in.flags, run.Inputs{}, config, command.OutOrStdout())
	}
	return err
}
