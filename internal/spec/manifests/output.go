package manifests

import (
	"bytes"
	"io/fs"
	"path/filepath"

	"github.com/seatrial-k8s/seatrial/internal/report"
)

// MeasuredComment begins the configuration.yaml that a check writes beside its probes.
const MeasuredComment = "The objects that were measured."

// isOutput reports whether Seatrial wrote a file or a folder that lies below the folder top. That is a report file, the evidence
// of a scenario, or what a check has kept. The user's own files beside any of these are read.
func isOutput(at Path, entry fs.DirEntry, top Path) bool {
	if entry.IsDir() && report.IsEvidence(at.OnDisk) || report.IsOwnFile(at.OnDisk) {
		return true
	}
	// If top itself holds a check's probes, the user means to read them.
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
