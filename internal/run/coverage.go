package run

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"sync"

	"github.com/seatrial-k8s/seatrial/internal/progress"
)

// coverageFile is the coverage profile of a run. Its name has the run's ID, so it never replaces a file of the user.
type coverageFile struct {
	path string

	mu      sync.Mutex
	written bool
}

// add appends the profile of one cluster. Go's tools add up the counts of a block that occurs more than once.
func (c *coverageFile) add(profile []byte) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.written {
		_, profile, _ = bytes.Cut(profile, []byte("\n"))
	} else {
		progress.Say("the coverage profile is %s; go tool cover -func shows it", c.path)
	}
	if err := os.MkdirAll(filepath.Dir(c.path), 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(c.path, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o644)
	if err != nil {
		return err
	}
	_, err = file.Write(profile)
	c.written = true
	return errors.Join(err, file.Close())
}

// checkCoverage returns an error if the options ask for a coverage profile, and the closed clusters have left none.
func (s *Setup) checkCoverage() error {
	s.coverage.mu.Lock()
	defer s.coverage.mu.Unlock()
	if s.Options.Cover && !s.coverage.written {
		return errors.New("--cover has measured nothing, because no controller that was built with it has exited by itself")
	}
	return nil
}

// checkInstrumented returns an error if --race or --cover would build none of the named components' programs. A pass would seem to have tested them.
func (s *Setup) checkInstrumented(names []string) error {
	var race, cover bool
	for _, c := range s.Components.Named(names...) {
		for index := range c.Controllers {
			if program := c.Program(index, c.Profile.Release); s.real.has(c.Name) && program.Available() {
				race, cover = race || program.Race, cover || program.Cover
			}
		}
	}
	switch {
	case s.Options.Race && !race:
		return errors.New("--race has no controller to build, because a binary is used as it is")
	case s.Options.Cover && !cover:
		return errors.New("--cover has no controller to build; it covers those with a source folder, and released ones that --real names")
	}
	return nil
}
