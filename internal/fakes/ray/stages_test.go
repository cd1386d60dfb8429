package ray

import (
	"testing"

	"github.com/stretchr/testify/assert"
	batchv1 "k8s.io/api/batch/v1"
	"pgregory.net/rapid"

	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

func TestNextStage(t *testing.T) {
	for name, tc := range map[string]struct {
		from, want stage
		suspend    bool
		seen       observation
		reason     string
	}{
		"starts":                    {from: stageNew, want: stageInitializing},
		"is created suspended":      {from: stageNew, suspend: true, want: stageSuspended},
		"waits for its cluster":     {from: stageInitializing, want: stageInitializing},
		"runs on a ready cluster":   {from: stageInitializing, seen: observation{clusterReady: true}, want: stageRunning},
		"waits for its submitter":   {from: stageRunning, seen: observation{progress: succeeded}, want: stageRunning},
		"waits for Ray":             {from: stageRunning, seen: observation{progress: running, submitter: batchv1.JobComplete}, want: stageRunning},
		"completes":                 {from: stageRunning, seen: observation{progress: succeeded, submitter: batchv1.JobComplete}, want: stageComplete},
		"its entry point fails":     {from: stageRunning, seen: observation{progress: failed, submitter: batchv1.JobComplete}, want: stageFailed, reason: "AppFailed"},
		"its submitter fails":       {from: stageRunning, seen: observation{submitter: batchv1.JobFailed}, want: stageFailed, reason: "SubmissionFailed"},
		"is preempted":              {from: stageRunning, suspend: true, want: stageSuspending},
		"finishes suspending first": {from: stageSuspending, seen: observation{leftovers: true}, want: stageSuspending},
		"resumes":                   {from: stageSuspended, want: stageNew},
	} {
		next, reason := nextStage(tc.from, tc.suspend, tc.seen)
		assert.Equal(t, tc.want, next, name)
		assert.Equal(t, tc.reason, reason, name)
	}
}

func TestStageInvariants(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		now := stageNew
		for range 30 {
			suspend, observed := rapid.Bool().Draw(t, "suspend"), observation{
				leftovers: rapid.Bool().Draw(t, "leftovers"), clusterReady: rapid.Bool().Draw(t, "ready"),
				submitter: rapid.SampledFrom([]batchv1.JobConditionType{"", batchv1.JobComplete, batchv1.JobFailed}).Draw(t, "submitter"),
				progress:  rapid.SampledFrom([]progress{unknown, running, succeeded, failed}).Draw(t, "progress"),
			}
			next, _ := nextStage(now, suspend, observed)
			switch {
			case now == stageComplete || now == stageFailed:
				assert.Equal(t, now, next, "an end is final")
			case next == stageComplete:
				assert.Equal(t, succeeded, observed.progress)
			case next == stageSuspended && now != stageNew && now != stageSuspended:
				assert.False(t, observed.leftovers, "Kueue would give away quota that is in use")
			case suspend:
				assert.NotContains(t, []stage{stageInitializing, stageRunning}, next)
			}
			now = next
		}
	})
}

func TestValidateJob(t *testing.T) {
	selector := map[string]string{clusterLabel: "ray"}
	assert.NoError(t, (&jobSpec{ClusterSelector: selector}).validate())
	for want, spec := range map[string]jobSpec{
		"one of rayClusterSpec":   {},
		"suspend needs":           {ClusterSelector: selector, Suspend: true},
		"suspend does not go":     {ClusterSelector: selector, Suspend: true, ShutdownAfterJobFinishes: true},
		"is negative":             {ClusterSelector: selector, TTLSecondsAfterFinished: -1},
		"AfterFinished needs":     {ClusterSelector: selector, TTLSecondsAfterFinished: 1},
		"needs the key":           {ClusterSelector: map[string]string{"other": "ray"}},
		"rayClusterSpec is inval": {Cluster: &clusterSpec{}},
	} {
		assert.ErrorContains(t, spec.validate(), want)
	}
}
