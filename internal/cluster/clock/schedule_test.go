package clock

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

var epoch = time.Unix(1e9, 0)

func TestAWaitEndsOnTimeAndNoJumpIsTooLong(t *testing.T) {
	lengths := rapid.Custom(func(t *rapid.T) time.Duration {
		return time.Duration(rapid.Int64Range(1, 1000).Draw(t, "count")) * rapid.SampledFrom([]time.Duration{time.Millisecond, time.Second, time.Hour}).Draw(t, "unit")
	})
	rapid.Check(t, func(t *rapid.T) {
		s, now := newSchedule(epoch), epoch.Add(lengths.Draw(t, "idle"))
		wait := &timer{kind: limit, at: now.Add(lengths.Draw(t, "timeout"))}
		s.timers[wait] = true
		for _, length := range rapid.SliceOfN(lengths, 0, 5).Draw(t, "timers") {
			s.timers[&timer{kind: rapid.SampledFrom([]timerKind{exact, loose, limit}).Draw(t, "kind"), at: now.Add(length)}] = true
		}
		for moves := 0; s.timers[wait]; moves++ {
			require.Less(t, moves, 1000)
			next, allowed := s.next(now, 0, false), max(time.Second, now.Sub(s.lastEvent)/20)
			require.Zero(t, next.pause)
			require.LessOrEqual(t, next.jump, allowed)
			for _, due := range next.due {
				require.False(t, due.at.After(now), "it fired early")
				require.True(t, due.kind == loose || due.at.Equal(now), "a jump passed it")
			}
			now = now.Add(next.jump)
		}
	})
}

func TestASkipIsOneJump(t *testing.T) {
	for name, test := range map[string]struct {
		other timerKind
		want  time.Duration
	}{
		"it passes a heartbeat":        {loose, time.Hour},
		"it stops at an exact timer":   {exact, time.Minute},
		"someone else needs each step": {limit, shortestJump},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSchedule(epoch)
			s.timers[&timer{kind: skip, at: epoch.Add(time.Hour)}] = true
			s.timers[&timer{kind: test.other, at: epoch.Add(time.Minute)}] = true
			assert.Equal(t, move{jump: test.want}, s.next(epoch, 0, false))
		})
	}
}

func TestTimersThatAreDueTogetherFireByKind(t *testing.T) {
	s := newSchedule(epoch)
	for _, kind := range []timerKind{limit, exact, rest, exact, loose} {
		s.timers[&timer{kind: kind, at: epoch}] = true
	}
	var order [][]timerKind
	for len(s.timers) > 0 {
		var kinds []timerKind
		for _, due := range s.next(epoch, 0, false).due {
			kinds = append(kinds, due.kind)
		}
		order = append(order, kinds)
	}
	assert.Equal(t, [][]timerKind{{exact, exact}, {loose}, {rest}, {limit}}, order)
}

func TestTheClockRunsAheadOnlyWhileEveryoneWaits(t *testing.T) {
	a, b := &Member{}, &Member{}
	for name, tc := range map[string]struct {
		members []*Member
		timers  []*timer
		want    bool
	}{
		"nobody is there":             {},
		"only a heartbeat":            {timers: []*timer{{kind: loose}}},
		"an installation waits":       {timers: []*timer{{kind: limit}}, want: true},
		"both members wait":           {members: []*Member{a, b}, timers: []*timer{{kind: limit, member: a}, {kind: limit, member: b}}, want: true},
		"one member waits twice":      {members: []*Member{a, b}, timers: []*timer{{kind: limit, member: a}, {kind: limit, member: a}}},
		"a member only polls":         {members: []*Member{a}, timers: []*timer{{kind: loose, member: a}, {kind: limit}}},
		"someone else waits for them": {members: []*Member{a}, timers: []*timer{{kind: limit}}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSchedule(epoch)
			for _, member := range tc.members {
				s.members[member] = true
			}
			for _, each := range tc.timers {
				each.at = epoch.Add(time.Hour)
				s.timers[each] = true
			}
			first := s.next(epoch, time.Minute, false)
			assert.Equal(t, tc.want, first.jump > 0)
			assert.Equal(t, move{jump: shortestJump}, s.next(epoch, time.Minute+first.pause, false), "after the pause it jumps too")
		})
	}
}
