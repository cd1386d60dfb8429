package driver

import (
	"os"
	"slices"
)

const (
	coverVariable = "GOCOVERDIR"
	coverDir      = "/tmp/.coverage"
)

// Coverage says where one execution of a program writes its coverage data when it exits.
type Coverage struct {
	// Controller is NAME/DEPLOYMENT.
	Controller string
	Dir        string
	// CopyTo is the folder that the container's own GOCOVERDIR names, or empty.
	CopyTo string
}

// Coverage returns an entry for each start of a program of the current release that was built with -cover.
func (h *Host) Coverage() []Coverage {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.coverage)
}

// collectCoverage points a program at a folder for its coverage data. isolated is set if the program has its own root.
func (r *podRunner) collectCoverage(c *container, isolated, isCurrent bool) error {
	entry := Coverage{Controller: r.component.Name + "/" + r.name(), Dir: c.path(coverDir), CopyTo: c.env[coverVariable]}
	if c.env[coverVariable] = entry.Dir; isolated {
		c.env[coverVariable] = coverDir
	}
	// The data of another release would describe other lines of the same files.
	if isCurrent {
		r.host.mu.Lock()
		defer r.host.mu.Unlock()
		r.host.coverage = append(r.host.coverage, entry)
	}
	return os.MkdirAll(entry.Dir, 0o755)
}
