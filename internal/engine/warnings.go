package engine

import (
	"fmt"
	"slices"

	"github.com/seatrial-k8s/seatrial/internal/progress"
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
	flag := "--real=" + step.Component
	if c, err := s.options.Components.Find(step.Component); err == nil && !c.CanRun(c.Profile.Release) {
		flag += "=PATH"
	}
	if _, given := step.With[scenario.ReleaseSetting]; given {
		s.warnings.add(step.Pos, "release means nothing to the fake %s, which has one version; use %s to test an upgrade", step.Component, flag)
	}
	if step.Kill {
		s.warnings.add(step.Pos, "kill means nothing to the fake %s, which always stops between two passes; use %s for a SIGKILL", step.Component, flag)
	}
}

// sayLogsAreSkipped warns about a logs step that cannot run here. For an optional one it only prints a line.
func (s *session) sayLogsAreSkipped(step *scenario.Step) {
	const text = "this logs step was skipped, because no containers run on this cluster; use --run-pods, or a real cluster"
	if !step.Optional {
		s.warnings.add(step.Pos, text)
	} else if s.options.Artifacts != "" {
		progress.Say("%s: %s: %s", s.FullName(), step.Pos, text)
	}
}

func (s *session) isFake(name string) bool {
	return slices.ContainsFunc(s.info().Components, func(c report.Component) bool { return c.Name == name && c.Fake })
}
