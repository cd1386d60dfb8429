package sim

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

func TestAllTimesOfAPodAreVirtual(t *testing.T) {
	const wall = "2020-01-01T00:00:00Z"
	began := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	pod := func(scheduled string, grace *int64) *kube.Object {
		object := &kube.Object{Object: testkit.Fields(t, "{apiVersion: v1, kind: Pod, metadata: {creationTimestamp: "+wall+"}, "+
			"status: {conditions: [{type: PodScheduled, status: '"+scheduled+"', lastTransitionTime: "+wall+"}]}}")}
		if grace != nil {
			object.SetDeletionTimestamp(new(object.GetCreationTimestamp()))
			object.SetDeletionGracePeriodSeconds(grace)
		}
		return object
	}
	gated, bound, deleted, killed := pod("False", nil), pod("True", nil), pod("True", new(int64(30))), pod("True", new(int64))
	restamp(gated, nil, began)
	restamp(bound, gated, began.Add(time.Hour))
	restamp(deleted, bound, began.Add(2*time.Hour))
	restamp(killed, deleted, began.Add(3*time.Hour))

	assert.Equal(t, began, killed.GetCreationTimestamp().UTC())
	assert.Equal(t, "2030-01-01T01:00:00Z", scheduledCondition(killed)["lastTransitionTime"])
	assert.Equal(t, began.Add(2*time.Hour+30*time.Second), deleted.GetDeletionTimestamp().UTC())
	assert.Equal(t, began.Add(2*time.Hour), killed.GetDeletionTimestamp().UTC())
}
