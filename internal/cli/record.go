package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/seatrial-k8s/seatrial/internal/frontend"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/record"
	"github.com/seatrial-k8s/seatrial/internal/run"
)

func (a *app) recordCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "record [FILE]",
		Short: "Append each job of a cluster to a table when it ends, for seatrial replay",
		Long: `Watch the Workloads of a cluster that runs Kueue, and append each job to FILE when it ends. FILE is jobs.csv by default.

It only reads the cluster, and keeps no variable, command or annotation. It runs until Ctrl-C, and can be started again on the same file.`,
		Example: "  seatrial record jobs.csv --kubeconfig ~/.kube/config",
		Args:    cobra.MaximumNArgs(1),
	}
	a.addSharedFlags(command, "kubeconfig", "context")
	command.Flags().Lookup("kubeconfig").Usage = "read the cluster in this `file`; the cluster is not changed"
	command.RunE = func(_ *cobra.Command, args []string) error {
		if !a.Options.NamesCluster() {
			return errors.New("name the cluster with --kubeconfig or --context")
		}
		setup, err := run.Configure(a.Options)
		if err != nil {
			return err
		}
		client, _, err := setup.Existing().Connect()
		if err != nil {
			return err
		}
		path := append(args, "jobs.csv")[0]
		table, err := record.OpenTable(path)
		if err != nil {
			return err
		}
		ctx, stop := frontend.Interruptible("")
		defer stop()
		err = errors.Join(record.Run(ctx, client, table), table.Close())
		progress.Say("%s has %d jobs", path, table.Len())
		return err
	}
	return command
}
