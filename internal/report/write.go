package report

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
)

// Count returns how many scenarios ended with a status.
func (r Report) Count(status Status) (count int) {
	for _, s := range r.Scenarios {
		if s.Status == status {
			count++
		}
	}
	return count
}

// Totals is the result in one line.
func (r Report) Totals() string {
	return fmt.Sprintf("%d passed, %d failed, %d known failures, %d skipped", r.Count(Passed), r.Count(Failed), r.Count(Known), r.Count(Skipped))
}

// Write saves the report in a folder.
func (r Report) Write(dir string) error {
	data, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "report.json"), data, 0o644)
}
