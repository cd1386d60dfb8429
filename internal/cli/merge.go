package cli

import (
	"github.com/spf13/cobra"

	"github.com/seatrial-k8s/seatrial/internal/frontend"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/run"
)

func (a *app) mergeCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "merge DIR...",
		Short:   "Merge the reports of shards into one report, and fail if a shard is missing",
		Example: "  seatrial run --shard 1/2 --artifacts one\n  seatrial run --shard 2/2 --artifacts two\n  seatrial merge one two",
		Args:    cobra.MinimumNArgs(1), ValidArgsFunction: completeFolders,
	}
	a.addSharedFlags(command, "artifacts")
	command.RunE = func(_ *cobra.Command, dirs []string) error {
		merged, err := run.Merge(a.Options, dirs, a.Artifacts)
		if err != nil {
			return err
		}
		console := &run.Console{Out: a.Stdout}
		for _, s := range merged.Scenarios {
			if s.Status == report.Failed {
				console.Fail(s.Name + "\n" + s.Reason)
			}
		}
		for _, problem := range merged.Errors {
			console.Fail(problem)
		}
		console.PrintFailures()
		if merged.Verdict() == report.Failed {
			return exit(frontend.ExitFailed)
		}
		return nil
	}
	return command
}
