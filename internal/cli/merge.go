package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/suite"
)

func mergeCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "merge DIR...",
		Short:   "Join the reports of shards into one, which fails if a shard is missing",
		Example: "  seatrial run --shard 1/2 --artifacts one\n  seatrial run --shard 2/2 --artifacts two\n  seatrial merge one two",
		Args:    cobra.MinimumNArgs(1), ValidArgsFunction: completeFolders,
	}
	in := newInvocation(command, "artifacts")
	command.RunE = func(command *cobra.Command, dirs []string) error {
		merged, err := merge(dirs, in.flags.Artifacts)
		if err != nil {
			return err
		}
		progress.Say("%s; the report is in %s", merged.Totals(), in.flags.Artifacts)
		console := &suite.Console{Out: command.OutOrStdout()}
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
			return exit(exitFailed)
		}
		return nil
	}
	return command
}

// merge takes a report that cannot be read for a missing shard.
func merge(dirs []string, into string) (report.Report, error) {
	parts := map[string]report.Report{}
	target, _ := os.Stat(into)
	for _, dir := range dirs {
		if info, err := os.Stat(dir); err == nil && target != nil && os.SameFile(info, target) {
			return report.Report{}, fmt.Errorf("the merged report would replace the one in %s; name another folder with --artifacts", dir)
		}
		part, err := report.Read(dir)
		if err != nil {
			part.Errors = []string{err.Error()}
		}
		parts[dir] = part
	}
	if err := os.MkdirAll(into, 0o755); err != nil {
		return report.Report{}, err
	}
	for dir, part := range parts {
		for _, s := range part.Scenarios {
			if !filepath.IsLocal(s.Evidence) {
				continue
			}
			err := os.CopyFS(filepath.Join(into, s.Evidence), os.DirFS(filepath.Join(dir, s.Evidence)))
			if err != nil && !errors.Is(err, fs.ErrExist) && !errors.Is(err, fs.ErrNotExist) {
				return report.Report{}, err
			}
		}
	}
	merged := report.Merge(parts)
	return merged, merged.Write(into)
}
