package clock

import (
	"math"
	"time"
)

// timerKind says what a timer is for. Timers that are due fire one kind at a time, in this order, and the cluster comes to rest in between.
// So a wait sees all that happens at its last moment.
type timerKind int

const (
	// exact timers end a jump.
	exact timerKind = iota
	// loose timers fire after the jump that passes them.
	loose
	// rest timers are due at once. Their owner waits.
	rest
	// limit timers are timeouts. They end a jump, and their owner waits.
	limit
	// skip timers are like limits, but their owner knows that no program has a timer that matters until then. So one jump can reach them.
	skip
)

type timer struct {
	kind timerKind
	at   time.Time
	// member is nil if the timer's owner has not joined.
	member *Member
	fire   func(failure error)
}

// The programs' own timers cannot be seen, so the length of a jump is what decides how late they fire.
const (
	// shortestJump is the first jump after an event. Each further one doubles the time since the event, so that quick retries stay quick.
	shortestJump = 10 * time.Millisecond
	// A jump is at most usualJump, or one part in lateness of the time since the last event if that is more.
	usualJump = time.Second
	lateness  = 20
)

// schedule decides what a clock does when its cluster is at rest. It does not read any clock itself.
type schedule struct {
	timers  map[*timer]bool
	members map[*Member]bool
	// lastEvent is when something last happened in the cluster.
	lastEvent time.Time
	// wallStart is set while the clock follows the wall. It is the virtual time at which the real time would have been zero.
	wallStart time.Time
}

func newSchedule(now time.Time) schedule {
	return schedule{timers: map[*timer]bool{}, members: map[*Member]bool{}, lastEvent: now}
}

// move is what to do at a rest. At most one field is set.
type move struct {
	due  []*timer
	jump time.Duration
	// pause is the real time to wait before the next look.
	pause time.Duration
}

// next returns the move for a rest, and removes the timers that are due. If followWall is set, the clock runs no faster than the wall.
func (s *schedule) next(now time.Time, real time.Duration, followWall bool) move {
	if due := s.takeDue(now); len(due) > 0 {
		return move{due: due}
	}
	jump := s.longestJump(now)
	if s.everyoneWaits() && !followWall {
		s.wallStart = time.Time{}
		return move{jump: jump}
	}
	if s.wallStart.IsZero() {
		s.wallStart = now.Add(-real)
	}
	behind := s.wallStart.Add(real).Sub(now)
	if least := min(jump, usualJump); behind < least {
		return move{pause: least - behind}
	}
	return move{jump: min(jump, behind)}
}

func (s *schedule) takeDue(now time.Time) (due []*timer) {
	for t := range s.timers {
		switch {
		case t.at.After(now):
		case len(due) == 0 || t.kind < due[0].kind:
			due = append(due[:0], t)
		case t.kind == due[0].kind:
			due = append(due, t)
		}
	}
	for _, t := range due {
		delete(s.timers, t)
	}
	return due
}

func (s *schedule) longestJump(now time.Time) time.Duration {
	idle := now.Sub(s.lastEvent)
	jump := max(shortestJump, min(idle, usualJump), idle/lateness)
	if s.everyoneSkips() {
		jump = math.MaxInt64
	}
	for t := range s.timers {
		switch left := t.at.Sub(now); t.kind {
		case exact, skip:
			jump = min(jump, left)
		case limit:
			// Go at most halfway to a timeout. A program's timer that is due well before it then leaves time for what follows from that timer.
			jump = min(jump, left, max(left/2, usualJump))
		default:
		}
	}
	return jump
}

// everyoneSkips reports whether someone waits, and all who wait do so with a skip timer.
func (s *schedule) everyoneSkips() (skips bool) {
	for t := range s.timers {
		if t.kind == rest || t.kind == limit {
			return false
		}
		skips = skips || t.kind == skip
	}
	return skips
}

// everyoneWaits reports whether someone waits, and each member does.
func (s *schedule) everyoneWaits() bool {
	waiting := map[*Member]bool{}
	for t := range s.timers {
		if t.kind >= rest {
			waiting[t.member] = true
		}
	}
	for member := range s.members {
		if !waiting[member] {
			return false
		}
	}
	return len(waiting) > 0
}
