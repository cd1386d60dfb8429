package engine

import (
	"fmt"
	"slices"

	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// warnings say where a scenario proved less than it seems to. They do not fail it.
type warnings struct {
	texts []string
}

// add notes a warning once, however often its step runs.
func (w *warnings) add(at yamlfile.Pos, format string, args ...any) {
	text := fmt.Sprintf("%s: %s", at, fmt.Sprintf(format, args...))
	if !slices.Contains(w.texts, text) {
		w.texts = append(w.texts, text)
	}
}

// warnOfIgnoredControls notes a `release` or `kill` that is given to a fake.
func (s *session) warnOfIgnoredControls(step *scenario.Step) {
	if !s.isFake(step.Component) {
		return
	}
	if _, given := step.With[scenario.ReleaseSetting]; given {
		s.warnings.add(step.Pos, "release means nothing to the fake %s, which has one version; use --real=%[1]s to test an upgrade", step.Component)
	}
	if step.Kill {
		s.warnings.add(step.Pos, "kill means nothing to the fake %s, which always stops between two passes; use --real=%[1]s for a SIGKILL", step.Component)
	}
}

func (s *session) isFake(name string) bool {
	return slices.ContainsFunc(s.info().Components, func(c report.Component) bool { return c.Name == name && c.Fake })
}
