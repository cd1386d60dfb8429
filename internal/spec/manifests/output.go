package manifests

import (
	"bytes"
	"io/fs"
	"path/filepath"

	"github.com/seatrial-k8s/seatrial/internal/report"
)

// MeasuredComment is the first comment in the configuration.yaml that seatrial check writes next to its probe scenarios.
const MeasuredComment = "The objects that were measured."

// isOutput reports whether a file or a folder below top is Seatrial's own output: a report, the evidence of a scenario,
// or the files that seatrial check has saved. It is false for the user's own files in the same folders.
func isOutput(at Path, entry fs.DirEntry, top Path) bool {
	if entry.IsDir() && report.IsEvidence(at.OnDisk) || report.IsOwnFile(at.OnDisk) {
		return true
	}
	// If top itself is the output folder of seatrial check, the user named it on purpose, so read it.
	if entry.Name() == "configuration.yaml" {
		return filepath.Dir(at.OnDisk) != top.OnDisk && isMeasured(at)
	}
	if entry.IsDir() && holds(at, "scenario.yaml") {
		for above := at.join(".."); len(above.OnDisk) > len(top.OnDisk); above = above.join("..") {
			if isMeasured(above.join("configuration.yaml")) {
				return true
			}
		}
	}
	return false
}

func isMeasured(file Path) bool {
	const headSize = 256
	head, _ := readHead(file.OnDisk, headSize)
	return bytes.Contains(head, []byte("# "+MeasuredComment))
}
