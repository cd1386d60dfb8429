package own

import (
	"context"
	"testing"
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

func TestASweepDeletesHeldCustomObjectsBeforeTheirNamespace(t *testing.T) {
	custom := kube.KindOf("example.com/v1", "Workload")
	var objects []*kube.Object
	var stored []runtime.Object
	add := func(kind kube.Kind, name string, owner *kube.Object, finalizers ...string) *kube.Object {
		object := kube.NewObject(kind, "team", name)
		object.SetUID(types.UID(name))
		object.SetFinalizers(finalizers)
		if owner != nil {
			object.SetOwnerReferences([]metav1.OwnerReference{{Kind: owner.GetKind(), UID: owner.GetUID()}})
		}
		objects, stored = append(objects, object), append(stored, object)
		return object
	}
	add(custom, "held", nil, "example.com/hold")
	add(custom, "free", nil)
	add(custom, "of-a-pod", add(kube.Pod, "pod", nil), "example.com/hold")
	add(custom, "of-a-job", add(kube.Job, "job", nil), "example.com/hold")
	mapper := meta.NewDefaultRESTMapper(nil)
	mapper.Add(custom, meta.RESTScopeNamespace)
	client := &kube.Client{Dynamic: dynamicfake.NewSimpleDynamicClient(runtime.NewScheme(), stored...), Mapper: mapper}

	teardown := &Teardown{Client: client, Timeout: time.Minute, WaitForRemoval: func(context.Context, time.Duration, []*kube.Object) error { return nil }}
	teardown.LoadLeftovers(nil, []*kube.Object{kube.NewObject(kube.Namespace, "", "team")}, []kube.Family{{Members: objects}})

	require.NoError(t, teardown.Stage(t.Context(), teardown.finalizeCustomObjects))
	left, err := client.List(t.Context(), kube.Scope{Kind: custom})
	require.NoError(t, err)
	assert.ElementsMatch(t, []types.UID{"free", "of-a-job"}, kube.UIDs(left).UnsortedList())
}
