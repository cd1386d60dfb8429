package engine

import (
	"fmt"
	"slices"

	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// warnings say where a scenario proved less than it seems to. They do not fail it.
type warnings struct {
	texts []string
}

// add records a warning once, however often its step runs.
func (w *warnings) add(at yamlfile.Pos, format string, args ...any) {
	text := fmt.Sprintf("%s: %s", at, fmt.Sprintf(format, args...))
	if !slices.Contains(w.texts, text) {
		w.texts = append(w.texts, text)
	}
}
