package job

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	"pgregory.net/rapid"

	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

func TestRetryDelay(t *testing.T) {
	for failures, want := range map[int]time.Duration{0: 0, 1: 10 * time.Second, 3: 40 * time.Second, 99: 10 * time.Minute} {
		assert.Equal(t, want, retryDelay(failures))
	}
}

func TestEveryJobEndsWithinItsLimits(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		spec := &batchv1.JobSpec{
			Parallelism: new(rapid.Int32Range(1, 4).Draw(t, "parallelism")), Completions: rapid.Ptr(rapid.Int32Range(1, 6), true).Draw(t, "completions"),
			BackoffLimit: new(rapid.Int32Range(0, 3).Draw(t, "backoffLimit")),
		}
		var pods podCounts
		for range 20 {
			switch ending, _ := outcome(spec, pods, false); ending {
			case batchv1.JobFailed:
				require.Equal(t, *spec.BackoffLimit+1, pods.failed)
				return
			case batchv1.JobComplete:
				require.True(t, spec.Completions == nil && pods.succeeded > 0 || pods.succeeded == *spec.Completions)
				return
			}
			pods.active = wantedPods(spec, pods)
			require.True(t, pods.active >= 1 && pods.active <= *spec.Parallelism)
			pods.active--
			if rapid.Bool().Draw(t, "succeeds") {
				pods.succeeded++
			} else {
				pods.failed++
			}
		}
		t.Fatal("the Job never ended")
	})
}
