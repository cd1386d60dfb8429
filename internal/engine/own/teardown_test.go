package own

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	dynamicfake "k8s.io/client-go/dynamic/fake"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

func TestAStageOfTeardownLastsWhileItMakesProgress(t *testing.T) {
	for want, pause := range map[string]time.Duration{"": time.Minute, "see the profile's timeouts.teardown": 2 * time.Minute} {
		synctest.Test(t, func(t *testing.T) {
			c := &Teardown{Timeout: time.Minute}
			err := c.Stage(t.Context(), func(ctx context.Context) error {
				for range 10 {
					time.Sleep(pause)
					c.madeProgress()
				}
				return context.Cause(ctx)
			})
			if want == "" {
				assert.NoError(t, err)
			} else {
				assert.ErrorContains(t, err, want)
			}
		})
	}
}

func TestASweepSparesWhatAnotherUserStillNeeds(t *testing.T) {
	newObject := func(kind kube.Kind, namespace, name string, owners ...types.UID) *kube.Object {
		object := kube.NewObject(kind, namespace, name)
		object.SetUID(types.UID(name))
		for _, owner := range owners {
			object.SetOwnerReferences(append(object.GetOwnerReferences(), metav1.OwnerReference{Name: string(owner), UID: owner}))
		}
		return object
	}
	crd, root := newObject(kube.CRD, "", "crd"), newObject(kube.ConfigMap, "team", "root")
	ours, shared := newObject(kube.PersistentVolumeClaim, "team", "ours", "root"), newObject(kube.PersistentVolumeClaim, "team", "shared", "root", "theirs")
	mapper := meta.NewDefaultRESTMapper(nil)
	mapper.Add(kube.CRD, meta.RESTScopeRoot)
	client := dynamicfake.NewSimpleDynamicClient(runtime.NewScheme(), crd)
	teardown := &Teardown{Client: &kube.Client{Dynamic: client, Mapper: mapper}, Timeout: time.Minute}
	teardown.LoadLeftovers(nil, []*kube.Object{crd, root}, []kube.Family{{Members: []*kube.Object{crd, root, ours}}})
	teardown.Tracker.Observe(shared)

	assert.Equal(t, []*kube.Object{ours}, teardown.Tracker.everOwned(kube.PersistentVolumeClaim), "the volume of a claim that stays must not be reclaimed")
	require.NoError(t, teardown.Finish(t.Context()))
	assert.Empty(t, client.Actions(), "no CRD may be deleted before other users' dependents are detached")
}
