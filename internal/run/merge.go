package run

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/seatrial-k8s/seatrial/internal/report"
)

// Merge combines the reports and evidence from the given shard folders. A report that cannot be read counts as a missing shard.
func Merge(o Options, dirs []string, into *Artifacts) (merged report.Report, _ error) {
	parts := map[string]report.Report{}
	for _, dir := range dirs {
		if into.Contains(o.Path(dir)) {
			return merged, folderError{fmt.Errorf("the merged report would replace the one in %s; name another folder with --artifacts", dir)}
		}
		part, err := report.Read(dir)
		if err != nil {
			part.Errors = []string{err.Error()}
		}
		parts[dir] = part
	}
	if present, _ := report.Read(into.dir); isLeftOut(present.Shard, parts) {
		return merged, folderError{fmt.Errorf("the merged report would replace shard %s in %s, which is missing from this merge; name it too, and another folder with --artifacts",
			present.Shard, o.Artifacts)}
	}
	if err := into.WriteFailure(errors.New("the merge has not finished")); err != nil {
		return merged, err
	}
	for dir, part := range parts {
		for _, s := range part.Scenarios {
			if !filepath.IsLocal(s.Evidence) || filepath.Dir(s.Evidence) != report.EvidenceFolder {
				continue
			}
			err := os.CopyFS(filepath.Join(into.dir, s.Evidence), os.DirFS(filepath.Join(dir, s.Evidence)))
			if err != nil && !errors.Is(err, fs.ErrExist) && !errors.Is(err, fs.ErrNotExist) {
				return merged, err
			}
		}
	}
	merged = report.Merge(parts)
	if err := into.Write(merged); err != nil {
		return merged, err
	}
	printSummary(merged, o.Artifacts)
	return merged, nil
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
