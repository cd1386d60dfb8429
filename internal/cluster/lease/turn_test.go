package lease

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/kube"
)

func TestObstacle(t *testing.T) {
	type ticket struct{ role, claims string }
	queue := func(name string) ticket {
		return ticket{roleShared, `[{"kind": "ClusterQueue", "name": "` + name + `"}]`}
	}
	namespace := func(shared bool) ticket {
		return ticket{roleShared, fmt.Sprintf(`[{"kind": "Namespace", "name": "team", "shared": %t}]`, shared)}
	}
	for name, tc := range map[string]struct {
		other, own     ticket
		isLater, dead  bool
		standsInTheWay bool
	}{
		"the same name":                        {other: queue("a"), own: queue("a"), standsInTheWay: true},
		"different names":                      {other: queue("a"), own: queue("b")},
		"a namespace that both only use":       {other: namespace(true), own: namespace(true)},
		"a namespace that one creates":         {other: namespace(false), own: namespace(true), standsInTheWay: true},
		"the other is exclusive":               {other: ticket{role: roleExclusive}, own: queue("a"), standsInTheWay: true},
		"this one is exclusive":                {other: queue("a"), own: ticket{role: roleExclusive}, standsInTheWay: true},
		"a ticket without claims":              {other: ticket{role: roleShared}, own: queue("a")},
		"the same name, later in line":         {other: queue("a"), own: queue("a"), isLater: true},
		"the same name, of a run that is dead": {other: queue("a"), own: queue("a"), dead: true},
	} {
		t.Run(name, func(t *testing.T) {
			lease := func(name, run, version string, of ticket) *kube.Object {
				object := kube.NewObject(leaseKind, "default", name)
				object.SetLabels(map[string]string{kube.RunLabel: run, roleLabel: of.role})
				object.SetAnnotations(map[string]string{claimsAnnotation: of.claims})
				object.SetResourceVersion(version)
				return object
			}
			theirRun, other := lease("theirs", "theirs", "1", ticket{role: roleRun}), lease("other", "theirs", "9", tc.other)
			if tc.dead {
				theirRun = lease("unrelated", "unrelated", "1", ticket{role: roleRun})
			}
			if tc.isLater {
				other.SetResourceVersion("11")
			}
			got, err := obstacle([]*kube.Object{theirRun, other, lease("ours", "ours", "2", ticket{role: roleRun}), lease("own", "ours", "10", tc.own)}, "own", Room{})
			require.NoError(t, err)
			assert.Equal(t, tc.standsInTheWay, got == other)
		})
	}
}

func TestADeletedTicketIsAnError(t *testing.T) {
	_, err := obstacle(nil, "own", Room{})
	assert.EqualError(t, err, "someone deleted the Lease own")
}

func TestAScenarioWaitsForRoom(t *testing.T) {
	lease := func(name, role, pods string, version int) *kube.Object {
		object := kube.NewObject(leaseKind, "default", name)
		object.SetLabels(map[string]string{kube.RunLabel: "run", roleLabel: role})
		object.SetAnnotations(map[string]string{podsAnnotation: pods})
		object.SetResourceVersion(fmt.Sprint(version))
		return object
	}
	const one = `[{"cpu": 1}]`
	leases := []*kube.Object{
		lease("run", roleRun, "", 1), lease("first", roleShared, one, 2), lease("small", roleShared, "", 3), lease("second", roleShared, one, 4),
		lease("third", roleShared, one, 5),
	}
	for places, want := range map[int][]string{0: {"second", "third"}, 2: {"third"}, 3: nil} {
		var waiting []string
		for _, name := range []string{"first", "second", "third"} {
			other, err := obstacle(leases, name, Room{Pods: []capacity.Amounts{{"cpu": 1}}, Holds: func(pods []capacity.Amounts) bool { return len(pods) <= places }})
			require.NoError(t, err)
			if other != nil {
				waiting = append(waiting, name)
			}
		}
		assert.Equal(t, want, waiting, "%d places", places)
	}
}
