package run

import (
	"os"
	"path/filepath"

	"github.com/seatrial-k8s/seatrial/internal/report"
)

// keepLog saves a controller's log among the evidence, without the secrets of the run.
func (f *Flags) keepLog(name string, log []byte) (path string, _ error) {
	path = filepath.Join(f.Path(f.Artifacts), report.EvidenceFolder, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return "", err
	}
	return path, os.WriteFile(path, []byte(f.Secrets.Redact(string(log))), 0o644)
}
