package engine

import (
	"fmt"
	"sync"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/report"
)

// A report could not show more.
const maxTracks = 60

// timeline records when workloads and components changed their state.
type timeline struct {
	now   func() time.Time
	start time.Time

	mu     sync.Mutex
	step   int
	index  map[string]int
	tracks []report.Track
	closed bool
}

func newTimeline(now func() time.Time) *timeline {
	return &timeline{now: now, start: now(), index: map[string]int{}}
}

func (t *timeline) elapsed() float64 { return t.now().Sub(t.start).Round(time.Millisecond).Seconds() }

func (t *timeline) beginStep(index int) float64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.step = index
	return t.elapsed()
}

func (t *timeline) mark(key, name, state string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	i, known := t.index[key]
	if t.closed || !known && len(t.tracks) == maxTracks {
		return
	}
	if !known {
		i, t.index[key], t.tracks = len(t.tracks), len(t.tracks), append(t.tracks, report.Track{Name: name})
	}
	if states := t.tracks[i].States; !known || states[len(states)-1].Name != state {
		t.tracks[i].States = append(states, report.State{Name: state, From: t.elapsed(), Step: t.step})
	}
}

func (t *timeline) close() []report.Track {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.closed = true
	return t.tracks
}

// draw is the sight's listener for the timeline.
func (r *Run) draw(change kube.Change) {
	for _, summary := range r.summaries() {
		if summary.Kind != change.Object.GroupVersionKind() || !r.sight.owns(change.Object) {
			continue
		}
		entry := r.entry(summary, change.Object)
		if state, ok := entry["state"].(string); ok && state != "" {
			if change.Deleted {
				state = "deleted"
			}
			r.timeline.mark(kube.Describe(change.Object), fmt.Sprint(entry["kind"], " ", entry["name"]), state)
		}
	}
}
