package kube

import (
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

func TestCachedClientListsFromOneWatch(t *testing.T) {
	pod := func(namespace, name, role string) *Object {
		object := NewObject(Pod, namespace, name)
		object.SetUID(types.UID(namespace + name))
		object.SetLabels(map[string]string{"role": role})
		return object
	}
	for name, tc := range map[string]struct {
		scope Scope
		want  []string
	}{
		"a kind":      {Scope{Kind: Pod}, []string{"a/head", "a/late", "b/head"}},
		"a namespace": {Scope{Kind: Pod, Namespace: "a"}, []string{"a/head", "a/late"}},
		"a name":      {Scope{Kind: Pod, Namespace: "b", Name: "head"}, []string{"b/head"}},
		"labels":      {Scope{Kind: Pod, Labels: "role=worker"}, []string{"a/late"}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				direct, dynamic := newFakeClient(pod("a", "head", "head"), pod("b", "head", "head"), pod("a", "gone", "worker"))
				client := NewCachedClient(t.Context(), direct)
				_, err := client.List(t.Context(), tc.scope)
				require.NoError(t, err)
				pods, err := client.Resource(Pod, "a")
				require.NoError(t, err)
				_, err = pods.Create(t.Context(), pod("a", "late", "worker"), metav1.CreateOptions{})
				require.NoError(t, err)
				require.NoError(t, pods.Delete(t.Context(), "gone", metav1.DeleteOptions{}))
				synctest.Wait()
				dynamic.ClearActions()

				objects, err := client.List(t.Context(), tc.scope)
				require.NoError(t, err)
				var got []string
				for _, object := range objects {
					got = append(got, object.GetNamespace()+"/"+object.GetName())
				}
				assert.ElementsMatch(t, tc.want, got)
				assert.Empty(t, dynamic.Actions())
			})
		})
	}
}
