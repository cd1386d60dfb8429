package kubelet

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

func TestProgramOf(t *testing.T) {
	for name, tc := range map[string]struct {
		annotations map[string]string
		command     []string
		want        Program
		fails       bool
	}{
		"anything runs on":    {command: []string{"python", "x.py"}},
		"so does infinity":    {command: []string{"sleep", "infinity"}},
		"and a longer script": {command: []string{"sh", "-c", "sleep 1; serve"}},
		"sleep":               {command: []string{"/bin/sleep", "1.5"}, want: Program{Ends: true, After: 1500 * time.Millisecond}},
		"sleep in a shell":    {command: []string{"bash", "-c", "sleep 2m\n"}, want: Program{Ends: true, After: 2 * time.Minute}},
		"annotations win":     {map[string]string{RunsFor: "3s", ExitCode: "7"}, []string{"sleep", "9"}, Program{true, 3 * time.Second, 7}, false},
		"a bad time":          {annotations: map[string]string{RunsFor: "3"}, fails: true},
		"a code without end":  {annotations: map[string]string{ExitCode: "1"}, fails: true},
	} {
		got, err := ProgramOf(tc.annotations, []corev1.Container{{Command: tc.command}})
		assert.Equal(t, tc.fails, err != nil, name)
		assert.Equal(t, tc.want, got, name)
	}
}

func TestAPodEndsWithItsLastContainer(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		var containers []corev1.Container
		longest := 0
		for _, seconds := range rapid.SliceOfN(rapid.IntRange(0, 9999), 1, 4).Draw(t, "sleeps") {
			containers, longest = append(containers, corev1.Container{Command: []string{"sleep"}, Args: []string{fmt.Sprint(seconds)}}), max(longest, seconds)
		}
		require.Equal(t, Program{Ends: true, After: time.Duration(longest) * time.Second}, sleeps(containers))
		require.False(t, sleeps(append(containers, corev1.Container{})).Ends)
	})
}
