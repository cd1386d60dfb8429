package kube

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/api/meta/testrestmapper"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	dynamicfake "k8s.io/client-go/dynamic/fake"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/client-go/kubernetes/scheme"
)

func TestAwaitRemovalWaitsWhileThereIsProgress(t *testing.T) {
	const limit, count = time.Minute, 10
	for name, tc := range map[string]struct {
		// One pod goes after each pause. The namespace goes last, unless it is held.
		pause          time.Duration
		held, replaces bool
		want           string
	}{
		"a removal that takes many limits": {pause: limit * 3 / 4},
		"one that stops":                   {pause: 2 * limit, want: "Namespace team is stuck\n  Pod team/p-0 has the finalizers [example.com/slow]"},
		"one that stops at its end":        {pause: limit / 2, held: true, want: "Namespace team is stuck\nthe removal made no progress for 1m0s, which is the profile's timeouts.teardown"},
		"pods that are replaced":           {pause: limit / 2, replaces: true, want: "Namespace team is stuck"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				namespace := NewObject(Namespace, "", "team")
				clientset := fake.NewClientset()
				clientset.Resources = []*metav1.APIResourceList{{GroupVersion: "v1", APIResources: []metav1.APIResource{
					{Name: "pods", Kind: "Pod", Namespaced: true, Verbs: []string{"list", "delete"}},
				}}}
				client := &Client{
					Interface: clientset, Dynamic: dynamicfake.NewSimpleDynamicClient(scheme.Scheme, namespace), Mapper: testrestmapper.TestOnlyStaticRESTMapper(scheme.Scheme),
				}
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
				err := NameTeardownLimit(client.AwaitRemoval(t.Context(), limit, []*Object{namespace}), limit)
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
