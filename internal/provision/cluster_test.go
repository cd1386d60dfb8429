package provision

import (
	"context"
	"errors"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clienttesting "k8s.io/client-go/testing"

	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
)

func requireFailure(t *testing.T, err error, text string) {
	t.Helper()
	require.ErrorContains(t, err, text)
	require.ErrorAs(t, err, new(*hook.Failure))
}

var allProbes = []string{
	"create persistentvolumeclaims", "create pods", "create services",
	"delete services", "delete pods", "patch persistentvolumes", "delete persistentvolumeclaims",
}

func TestClusterCreated(t *testing.T) {
	inBothVersions(t, func(t *testing.T, version string) {
		b := newBench(t, version)
		b.meanwhile = func() { b.add(healthyParts(version, "a")) }
		require.NoError(t, b.clusterCreated(t.Context(), b.scene))
		assert.Equal(t, allProbes, b.writes())
		assert.Contains(t, b.hidden, "sesame")

		second := healthyParts(version, "ab")
		second.machines = nil
		b.add(second)
		b.scene.Args["cluster"], b.meanwhile, b.elapsed = "ab", func() {}, 0
		requireFailure(t, b.clusterCreated(t.Context(), b.scene), "Cluster ab has no Machines")
		assert.Equal(t, 30*time.Minute, b.elapsed)
	})
}

func TestProbesAreRemovedAfterAFailure(t *testing.T) {
	b := newBench(t, v1beta2)
	b.add(healthyParts(v1beta2, "a"))
	b.address = map[string]any{}
	b.scene.Timeout = 3 * time.Minute
	requireFailure(t, b.clusterCreated(t.Context(), b.scene), "has no address")
	assert.Equal(t, allProbes, b.writes())
	assert.Equal(t, 3*time.Minute, b.elapsed)

	b.reactions.ClearActions()
	b.binds = false
	ctx, interrupt := context.WithCancel(t.Context())
	b.meanwhile = interrupt
	require.ErrorIs(t, b.clusterCreated(ctx, b.scene), context.Canceled)
	assert.Equal(t, []string{"create persistentvolumeclaims", "create pods", "delete pods", "delete persistentvolumeclaims"}, b.writes())
}

func TestAnExistingServiceIsNeitherUsedNorDeleted(t *testing.T) {
	b := newBench(t, v1beta2)
	b.add(healthyParts(v1beta2, "a"))
	_, err := b.workload.Create(t.Context(), kube.NewObject(serviceKind, probeNamespace, probeName))
	require.NoError(t, err)
	require.ErrorContains(t, b.clusterCreated(t.Context(), b.scene), "this scenario did not create it")
	assert.NotContains(t, b.writes(), "delete services")
}

func TestCreationGivesUpAtOnce(t *testing.T) {
	b, p := newBench(t, v1beta2), healthyParts(v1beta2, "a")
	statusOf(p.machines[0])["phase"] = "Failed"
	delete(p.cluster.Object, "status")
	b.add(p)
	requireFailure(t, b.clusterCreated(t.Context(), b.scene), "gave up: Machine a-cp-0")
	assert.Zero(t, b.elapsed)

	b.remove(p.machines[0])
	b.meanwhile = func() { b.remove(p.cluster) }
	requireFailure(t, b.clusterCreated(t.Context(), b.scene), "gave up: Cluster a was deleted")
	assert.Equal(t, time.Minute, b.elapsed)
}

func TestClusterDeletedWaitsForEveryPart(t *testing.T) {
	inBothVersions(t, func(t *testing.T, version string) {
		for i, survivor := range healthyParts(version, "a").all() {
			b, p := newBench(t, version), healthyParts(version, "a")
			b.add(p)
			b.add(healthyParts(version, "ab"))
			b.meanwhile = func() { b.remove(append(p.all()[:i], p.all()[i+1:]...)...) }
			err := b.clusterDeleted(t.Context(), b.scene)
			require.EqualError(t, err, "too late: still there: "+title(survivor))
			assert.Equal(t, 30*time.Minute, b.elapsed)

			b.remove(survivor)
			require.NoError(t, b.clusterDeleted(t.Context(), b.scene))
		}
	})
}

// keepProbes also makes the volume that the claim will get.
func (b *bench) keepProbes() {
	b.scene.Args["keepProbes"] = true
	require.NoError(b, b.reactions.Tracker().Add(kube.NewObject(kube.PersistentVolume, "", b.volume)))
}

func TestKeepProbes(t *testing.T) {
	for name, test := range map[string]struct {
		arrange func(b *bench)
		want    string
	}{
		"they stay":                       {arrange: func(*bench) {}},
		"they go after a failure":         {arrange: func(b *bench) { b.address = map[string]any{} }, want: "has no address"},
		"a volume that was there already": {arrange: func(b *bench) { b.volume = "static" }, want: "would prove nothing"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, v1beta2)
			b.add(healthyParts(v1beta2, "a"))
			b.keepProbes()
			test.arrange(b)
			if err := b.clusterCreated(t.Context(), b.scene); test.want == "" {
				require.NoError(t, err)
				assert.Equal(t, []string{"create persistentvolumeclaims", "create pods", "create services", "patch persistentvolumes"}, b.writes())
			} else {
				require.ErrorContains(t, err, test.want)
				assert.Subset(t, b.writes(), []string{"delete services", "delete pods", "delete persistentvolumeclaims"})
			}
			assert.ErrorContains(t, b.clusterDeleted(t.Context(), b.scene), `unknown field "keepProbes"`)
		})
	}
}

func TestAKeptVolumeMustBeSeenToGo(t *testing.T) {
	gone, silent := apierrors.NewNotFound(schema.GroupResource{}, "pvc-claim"), errors.New("connection refused")
	for name, test := range map[string]struct {
		// answers are those about the volume, minute by minute. The cluster is gone at the last.
		answers []error
		passes  bool
	}{
		"it goes first":             {[]error{nil, gone, silent}, true},
		"it goes during an outage":  {[]error{silent, gone, silent}, true},
		"it stays":                  {[]error{nil, nil, nil}, false},
		"it is there to the end":    {[]error{nil, nil, silent}, false},
		"the cluster never answers": {[]error{silent, silent}, false},
	} {
		t.Run(name, func(t *testing.T) {
			b, p := newBench(t, v1beta2), healthyParts(v1beta2, "a")
			b.add(p)
			b.keepProbes()
			require.NoError(t, b.clusterCreated(t.Context(), b.scene))
			delete(b.scene.Args, "keepProbes")
			answers := test.answers
			b.reactions.PrependReactor("get", "persistentvolumes", func(clienttesting.Action) (bool, runtime.Object, error) {
				return true, kube.NewObject(kube.PersistentVolume, "", "pvc-claim"), answers[0]
			})
			b.meanwhile = func() {
				answers = answers[1:]
				if len(answers) == 1 {
					b.remove(p.all()...)
				}
			}
			if err := b.clusterDeleted(t.Context(), b.scene); test.passes {
				require.NoError(t, err)
			} else {
				requireFailure(t, err, "PersistentVolume pvc-claim was not seen to go first")
			}
		})
	}
}

func TestDeletionOfAnUnknownClusterProvesNothing(t *testing.T) {
	b, p := newBench(t, v1beta2), healthyParts(v1beta2, "a")
	require.ErrorContains(t, b.clusterDeleted(t.Context(), b.scene), "proves nothing")

	b.add(p)
	require.NoError(t, b.clusterCreated(t.Context(), b.scene))
	b.remove(p.all()...)
	require.NoError(t, b.clusterDeleted(t.Context(), b.scene))

	other := *b.scene
	other.ID = "another scenario"
	require.ErrorContains(t, b.clusterDeleted(t.Context(), &other), "proves nothing")
}

func TestOnlyExternalInfrastructureIsMarked(t *testing.T) {
	b, p := newBench(t, v1beta2), healthyParts(v1beta2, "a")
	b.add(p)
	require.ErrorContains(t, b.markInfrastructureReady(t.Context(), b.scene), "only its provider may")

	_, err := b.scene.Client.Merge(t.Context(), p.infrastructure, map[string]any{
		"metadata": map[string]any{"annotations": map[string]any{"cluster.x-k8s.io/managed-by": ""}},
	})
	require.NoError(t, err)
	require.NoError(t, b.markInfrastructureReady(t.Context(), b.scene))
	marked, err := b.scene.Client.Get(t.Context(), networkKind, "test", "a")
	require.NoError(t, err)
	assert.True(t, kube.Field[bool](marked, "status", "ready"))
}

func TestBadArguments(t *testing.T) {
	b := newBench(t, v1beta2)
	for want, args := range map[string]map[string]any{
		"must name the cluster": nil,
		`unknown field "hots"`:  {"cluster": "a", "hots": "b"},
		"with: ":                {"cluster": int64(1)},
	} {
		b.scene.Args = args
		assert.ErrorContains(t, b.clusterCreated(t.Context(), b.scene), want)
	}
}

// The purge is a module of its own, so the two cannot share the constants.
func TestThePurgeKnowsTheProbe(t *testing.T) {
	source, err := os.ReadFile("../../cmd/aws-purge/ownership.go")
	require.NoError(t, err)
	assert.Regexp(t, `claimSuffix += `+strconv.Quote(claimSuffix), string(source))
	assert.Regexp(t, `probeNamespace += `+strconv.Quote(probeNamespace), string(source))
}
