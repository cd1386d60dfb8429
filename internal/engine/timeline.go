package engine

import (
	"sync"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/report"
)

// maxTracks limits the timeline to what a page can show.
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

// accepts reports whether the track with this key exists or can be added.
func (t *timeline) accepts(key string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	_, exists := t.index[key]
	return exists || len(t.tracks) < maxTracks
}

// mark records the state of the track with this key, unless it is in that state already.
func (t *timeline) mark(key, name, state string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	i, exists := t.index[key]
	if t.closed || !exists && len(t.tracks) == maxTracks {
		return
	}
	if !exists {
		i = len(t.tracks)
		t.index[key] = i
		t.tracks = append(t.tracks, report.Track{Name: name})
	}
	if states := t.tracks[i].States; !exists || states[len(states)-1].Name != state {
		t.tracks[i].States = append(states, report.State{Name: state, From: t.elapsed(), Step: t.step})
	}
}

func (t *timeline) close() []report.Track {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.closed = true
	return t.tracks
}
