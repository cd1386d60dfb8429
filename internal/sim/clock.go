package sim

import "time"

// Now is the world's time.
func (w *World) Now() time.Time {
	if w.onWallClock() {
		return time.Now()
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.now
}

// Reached reports whether a moment has come. If not, it sets a timer that gives the current fake a pass at that moment.
// Each pass clears the fake's timers, so the fake must call Reached again for those that it still needs.
func (w *World) Reached(moment time.Time) bool {
	if !w.Now().Before(moment) {
		return true
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.current.timer.IsZero() || moment.Before(w.current.timer) {
		w.current.timer = moment
	}
	return false
}

// Shortened returns how long slow work outside the cluster, such as a machine's boot, takes in this world.
// On the wall clock a minute becomes a second, to keep runs short.
func (w *World) Shortened(length time.Duration) time.Duration {
	if w.onWallClock() {
		return length / 60
	}
	return length
}
