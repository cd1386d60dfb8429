package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/redact"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/run"
)

func mergeCommand(secrets *redact.Secrets) *cobra.Command {
	command := &cobra.Command{
		Use:     "merge DIR...",
		Short:   "Join the reports of shards into one, which fails if a shard is missing",
		Example: "  seatrial run --shard 1/2 --artifacts one\n  seatrial run --shard 2/2 --artifacts two\n  seatrial merge one two",
		Args:    cobra.MinimumNArgs(1), ValidArgsFunction: completeFolders,
	}
	in := newInvocation(command, secrets, "artifacts")
	command.RunE = func(command *cobra.Command, dirs []string) error {
		merged, err := merge(dirs, in.flags)
		if err != nil {
			return errors.Join(err, in.flags.ReportFlagError(err, os.Args[1:]))
		}
		for _, warning := range merged.Warnings() {
			progress.Say("warning: %s", warning)
		}
		progress.Say("%s; the report is in %s", merged.Totals(), in.flags.Artifacts)
		console := &run.Console{Out: command.OutOrStdout()}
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
func merge(dirs []string, flags *run.Flags) (report.Report, error) {
	if err := flags.Finish(); err != nil {
		return report.Report{}, err
	}
	parts := map[string]report.Report{}
	for _, dir := range dirs {
		if flags.IsArtifacts(dir) {
			return report.Report{}, fmt.Errorf("the merged report would replace the one in %s; name another folder with --artifacts", dir)
		}
		part, err := report.Read(dir)
		if err != nil {
			part.Errors = []string{err.Error()}
		}
		parts[dir] = part
	}
	if present, _ := report.Read(flags.Path(flags.Artifacts)); isLeftOut(present.Shard, parts) {
		return report.Report{}, fmt.Errorf("the merged report would replace shard %d/%d in %s, which is missing from this merge; name it too, and another folder with --artifacts",
			present.Shard.Index, present.Shard.Count, flags.Artifacts)
	}
	if err := flags.ReportFailure(errors.New("the merge has not finished")); err != nil {
		return report.Report{}, err
	}
	for dir, part := range parts {
		for _, s := range part.Scenarios {
			if !filepath.IsLocal(s.Evidence) || filepath.Dir(s.Evidence) != report.EvidenceFolder {
				continue
			}
			err := os.CopyFS(filepath.Join(flags.Path(flags.Artifacts), s.Evidence), os.DirFS(filepath.Join(dir, s.Evidence)))
			if err != nil && !errors.Is(err, fs.ErrExist) && !errors.Is(err, fs.ErrNotExist) {
				return report.Report{}, err
			}
		}
	}
	merged := report.Merge(parts)
	return merged, flags.WriteReport(merged)
}

// isLeftOut reports whether a shard, which may be nil, belongs to the same split as the parts and is not among them.
func isLeftOut(shard *report.Shard, parts map[string]report.Report) (leftOut bool) {
	for _, part := range parts {
		if shard == nil || part.Shard == nil || part.Shard.Split != shard.Split {
			continue
		}
		if part.Shard.Index == shard.Index {
			return false
		}
		leftOut = true
	}
	return leftOut
}
