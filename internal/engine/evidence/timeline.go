package evidence

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/internal/report"
)

// maxTracks limits the timeline to what a page can show.
const maxTracks = 60

// Timeline records when workloads and components changed their state.
type Timeline struct {
	now   func() time.Time
	start time.Time

	mu     sync.Mutex
	step   int
	index  map[string]int
	tracks []report.Track
	// omitted holds the keys of the tracks that were dropped because of maxTracks.
	omitted sets.Set[string]
	closed  bool
}

// NewTimeline starts a timeline on a clock.
func NewTimeline(now func() time.Time) *Timeline {
	return &Timeline{now: now, start: now(), index: map[string]int{}, omitted: sets.New[string]()}
}

// Elapsed returns the seconds since the start.
func (t *Timeline) Elapsed() float64 { return t.now().Sub(t.start).Round(time.Millisecond).Seconds() }

// BeginStep attributes later changes to the step with this index. It returns the elapsed time.
func (t *Timeline) BeginStep(index int) float64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.step = index
	return t.Elapsed()
}

// accepts reports whether the track with this key exists or can be added. Otherwise it records the key as omitted.
func (t *Timeline) accepts(key string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.hasRoomFor(key)
}

// The caller of hasRoomFor holds the lock.
func (t *Timeline) hasRoomFor(key string) bool {
	if _, exists := t.index[key]; exists || len(t.tracks) < maxTracks {
		return true
	}
	t.omitted.Insert(key)
	return false
}

// Mark records the state of the track with this key, unless it is in that state already.
func (t *Timeline) Mark(key, name, state string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	i, exists := t.index[key]
	if t.closed || !t.hasRoomFor(key) {
		return
	}
	if !exists {
		i = len(t.tracks)
		t.index[key] = i
		t.tracks = append(t.tracks, report.Track{Name: name})
	}
	if states := t.tracks[i].States; !exists || states[len(states)-1].Name != state {
		t.tracks[i].States = append(states, report.State{Name: state, From: t.Elapsed(), Step: t.step})
	}
}

// Close ends the recording. It returns the tracks, and the number of tracks that were dropped because of maxTracks.
func (t *Timeline) Close() (tracks []report.Track, omitted int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.closed = true
	return t.tracks, len(t.omitted)
}
