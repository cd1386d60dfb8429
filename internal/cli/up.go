package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"github.com/seatrial-k8s/seatrial/internal/check"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/redact"
	"github.com/seatrial-k8s/seatrial/internal/run"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

func upCommand(secrets *redact.Secrets) *cobra.Command {
	command := &cobra.Command{
		Use:   "up [COMPONENT...]",
		Short: "Keep a local cluster with real controllers, for kubectl and further runs",
		Long: `Start a local cluster with the named components, or with Kueue if none is named, and print its kubeconfig.
Its nodes are simulated. Ctrl-C removes all of it.`,
		Example:           "  seatrial up kueue kuberay --nodes nodes.yaml",
		ValidArgsFunction: completeComponents,
	}
	nodesFile := nodesFlag(command)
	in := newInvocation(command, secrets, "real", "config", "set")
	command.RunE = func(command *cobra.Command, names []string) error {
		if len(names) == 0 && !in.isSet("real") {
			names = []string{"kueue"}
		}
		in.preferLocalCluster()
		if err := in.useNodes(*nodesFile); err != nil {
			return err
		}
		plan, err := in.configure()
		if err != nil {
			return err
		}
		ctx, stop := run.Interruptible(context.Background())
		defer stop()
		return plan.Up(ctx, names, func(kubeconfig string) {
			fmt.Fprintln(command.OutOrStdout(), "export KUBECONFIG="+shellescape.Quote(kubeconfig))
			progress.Say("the cluster is ready for kubectl, and for seatrial run --kubeconfig; Ctrl-C removes it")
		})
	}
	return command
}

// configure reads the components and profiles, and no scenario.
func (in *invocation) configure() (*run.Plan, error) {
	if _, err := in.finish(); err != nil {
		return nil, err
	}
	return run.Configure(in.flags, run.Inputs{})
}

func nodesFlag(command *cobra.Command) *string {
	file := command.Flags().String("nodes", "", "a `file` with the output of kubectl get nodes -o yaml")
	_ = command.MarkFlagFilename("nodes", "yaml", "yml", "json")
	return file
}

// useNodes gives the simulated nodes the shapes of those in a file. The name may be empty.
func (in *invocation) useNodes(name string) (err error) {
	switch {
	case name == "":
	case in.isSet("kind", "kubeconfig", "context"):
		err = errors.New("--nodes describes simulated nodes, and the cluster of --kind or --kubeconfig has its own")
	default:
		in.flags.Nodes, err = readNodes(name)
	}
	return err
}

func readNodes(name string) ([]profile.NodeGroup, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, fmt.Errorf("--nodes: %w", err)
	}
	defer file.Close()
	return check.ReadNodes(name, file)
}
