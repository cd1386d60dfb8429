package kube

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/fake"
)

func TestWaitForRemovalWaitsWhileThereIsProgress(t *testing.T) {
	const limit, count = time.Minute, 10
	for name, tc := range map[string]struct {
		// One pod is deleted after each pause. The namespace is deleted last, unless held is set.
		pause          time.Duration
		held, replaces bool
		want           string
	}{
		"slow but steady progress":   {pause: limit * 3 / 4},
		"no progress":                {pause: 2 * limit, want: "Namespace team is stuck\n  Pod team/p-0 has the finalizers [example.com/slow]"},
		"only the namespace remains": {pause: limit / 2, held: true, want: "Namespace team is stuck"},
		"pods that are replaced":     {pause: limit / 2, replaces: true, want: "Namespace team is stuck"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				namespace := NewObject(Namespace, "", "team")
				clientset := fake.NewClientset()
				clientset.Resources = []*metav1.APIResourceList{{GroupVersion: "v1", APIResources: []metav1.APIResource{
					{Name: "pods", Kind: "Pod", Namespaced: true, Verbs: []string{"list", "delete"}},
				}}}
				client, _ := newFakeClient(namespace)
				client.Interface = clientset
				pod := func(i int) *Object {
					object := NewObject(Pod, "team", fmt.Sprint("p-", i))
					object.SetUID(types.UID(object.GetName()))
					object.SetFinalizers([]string{"example.com/slow"})
					return object
				}
				create := func(i int) {
					_, err := client.Create(t.Context(), pod(i))
					assert.NoError(t, err)
				}
				for i := range count {
					create(i)
				}
				done := make(chan struct{})
				go func() {
					defer close(done)
					for i := range count {
						time.Sleep(tc.pause)
						if tc.replaces {
							create(count + i)
						}
						assert.NoError(t, client.Delete(t.Context(), pod(i)))
					}
					if !tc.held {
						assert.NoError(t, client.Delete(t.Context(), namespace))
					}
				}()
				err := client.WaitForRemoval(t.Context(), limit, []*Object{namespace})
				if tc.want == "" {
					assert.NoError(t, err)
				} else {
					assert.ErrorContains(t, err, tc.want)
				}
				<-done
			})
		})
	}
}
