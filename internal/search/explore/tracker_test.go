package explore

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

func TestWhenALaneIsAtRest(t *testing.T) {
	kind := kube.KindOf("v1", "ConfigMap")
	stack := &Stack{
		Quiet: 2 * time.Second, Grace: 4 * time.Second, Facts: []Fact{{Kind: kind, About: "value", Value: "self.value"}},
		Check: func(_, now Snapshot) ([]Violation, error) {
			if kube.Field[bool](now[0], "wrong") {
				return []Violation{*defect}, nil
			}
			return nil, nil
		},
	}
	facts, err := newFactReader(stack.Facts)
	require.NoError(t, err)
	for name, test := range map[string]struct {
		action    string
		hasTimers bool
		// at gives the fact's value, and whether the state is wrong, at each second from 1. The value was 0 before.
		at      func(second int) (value int, wrong bool)
		want    string
		seconds int
	}{
		"nothing happens":               {action: "act", at: func(int) (int, bool) { return 0, false }, seconds: 2},
		"the quiet follows the changes": {action: "act", at: func(s int) (int, bool) { return min(s, 3), false }, seconds: 5},
		"it is wrong for a moment":      {action: "act", at: func(s int) (int, bool) { return 0, s < 4 }, seconds: 4},
		"it stays wrong":                {action: "act", at: func(int) (int, bool) { return 0, true }, want: "defect-after-act", seconds: 5},
		"it is wrong while it changes":  {action: "act", at: func(s int) (int, bool) { return min(s, 7), s < 8 }, seconds: 9},
		"it never stops changing":       {action: "act", at: func(s int) (int, bool) { return s % 2, false }, want: "never-at-rest-after-act", seconds: 24},
		"a restart changes it":          {action: Restart, at: func(int) (int, bool) { return 1, false }, want: "state-changes-after-restart", seconds: 3},
		"a timer changes it":            {action: Restart, hasTimers: true, at: func(int) (int, bool) { return 1, false }, seconds: 3},
		"a restart changes nothing":     {action: Restart, at: func(int) (int, bool) { return 0, false }, seconds: 2},
	} {
		t.Run(name, func(t *testing.T) {
			stack.HasTimers = func(Snapshot) bool { return test.hasTimers }
			action := &Action{Kind: test.action}
			l := &tracker{
				outcome: outcome{history: history{action}}, id: "id", namespace: "own", stateNow: state{{Fact: stack.Facts[0], name: "a"}: "0"},
				player: &player{stack: stack, facts: facts, isKnown: func(string) bool { return false }},
			}
			l.begin(action)
			seconds := 0
			for !l.atRest && l.violation == nil {
				seconds++
				own, others := kube.NewObject(kind, "own", "a"), kube.NewObject(kind, "other", "a")
				value, wrong := test.at(seconds)
				own.Object["value"], own.Object["wrong"], others.Object["wrong"] = int64(value), wrong, true
				require.NoError(t, l.sample([]*kube.Object{others, own}, time.Duration(seconds)*time.Second))
			}
			if l.violation == nil {
				l.end()
			}
			assert.Equal(t, test.want, l.name())
			assert.Equal(t, test.seconds, seconds)
		})
	}
}

func TestAChangeOfABusyKindDelaysTheRest(t *testing.T) {
	stack := &Stack{Quiet: 2 * time.Second, Grace: time.Minute, Busy: []kube.Kind{kube.Pod}, Check: func(_, _ Snapshot) ([]Violation, error) { return nil, nil }}
	l := &tracker{alone: true, player: &player{stack: stack}}
	l.begin(&Action{})
	var pod *kube.Object
	for second := 1; second <= 7; second++ {
		if second <= 5 {
			pod = kube.NewObject(kube.Pod, "", "a")
		}
		require.NoError(t, l.sample([]*kube.Object{pod}, time.Duration(second)*time.Second))
		assert.Equal(t, second == 7, l.atRest, "after %d s", second)
	}
}
