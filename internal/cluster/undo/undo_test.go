package undo

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta/testrestmapper"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	dynamicfake "k8s.io/client-go/dynamic/fake"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

func TestRestoreUndoesOurChangesAndKeepsThoseOfOthers(t *testing.T) {
	taint := func(key string) corev1.Taint { return corev1.Taint{Key: key, Effect: corev1.TaintEffectNoSchedule} }
	found := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: "n", Labels: map[string]string{"zone": "a"}},
		Spec:       corev1.NodeSpec{Taints: []corev1.Taint{taint("old")}},
	}
	client := &kube.Client{Dynamic: dynamicfake.NewSimpleDynamicClient(scheme.Scheme, found), Mapper: testrestmapper.TestOnlyStaticRESTMapper(scheme.Scheme)}
	node := kube.NewObject(kube.Node, "", "n")
	for _, zone := range []string{"b", "c"} {
		require.NoError(t, Change(t.Context(), client, "run", node, func(n *corev1.Node) {
			n.Labels["zone"], n.Labels["ours"], n.Spec.Unschedulable, n.Spec.Taints = zone, zone, true, []corev1.Taint{taint(zone)}
		}))
	}
	require.ErrorContains(t, Change(t.Context(), client, "other", node, func(*corev1.Node) {}), "run run changed Node n and has not restored it")

	changed, err := client.Get(t.Context(), kube.Node, "", "n")
	require.NoError(t, err)
	changed = withTaints(changed, append(taintsOf(changed), taint("theirs")))
	kube.AddLabels(changed, map[string]string{"theirs": "kept"})
	nodes, err := client.ResourceOf(node)
	require.NoError(t, err)
	_, err = nodes.Update(t.Context(), changed, metav1.UpdateOptions{})
	require.NoError(t, err)

	require.NoError(t, Restore(t.Context(), client, node))
	object, err := client.Get(t.Context(), kube.Node, "", "n")
	require.NoError(t, err)
	restored, err := kube.Typed[corev1.Node](object)
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"zone": "a", "theirs": "kept"}, restored.Labels)
	assert.Empty(t, restored.Annotations)
	assert.Equal(t, corev1.NodeSpec{Taints: []corev1.Taint{taint("theirs"), taint("old")}}, restored.Spec)
}

func TestAnnounceKeepsTheRecordThatAStaleObjectLacks(t *testing.T) {
	found := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n", Labels: map[string]string{"zone": "a", "rack": "a"}}}
	client := &kube.Client{Dynamic: dynamicfake.NewSimpleDynamicClient(scheme.Scheme, found), Mapper: testrestmapper.TestOnlyStaticRESTMapper(scheme.Scheme)}
	stale, err := client.Get(t.Context(), kube.Node, "", "n")
	require.NoError(t, err)
	nodes, err := client.ResourceOf(stale)
	require.NoError(t, err)
	for _, label := range []string{"zone", "rack"} {
		after := stale.DeepCopy()
		kube.AddLabels(after, map[string]string{label: "b"})
		require.NoError(t, Announce(t.Context(), client, "run", stale, after))
		_, err = nodes.Patch(t.Context(), "n", types.MergePatchType, []byte(`{"metadata": {"labels": {"`+label+`": "b"}}}`), metav1.PatchOptions{})
		require.NoError(t, err)
	}
	require.ErrorContains(t, Announce(t.Context(), client, "other", stale, stale), "has not restored it")

	require.NoError(t, Restore(t.Context(), client, stale))
	restored, err := client.Get(t.Context(), kube.Node, "", "n")
	require.NoError(t, err)
	assert.Equal(t, found.Labels, restored.GetLabels())
}
