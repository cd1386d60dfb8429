package kube

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	clienttesting "k8s.io/client-go/testing"
)

func TestGroupByWatch(t *testing.T) {
	a, b := NewObject(Pod, "team", "a"), NewObject(Pod, "team", "b")
	elsewhere, secret := NewObject(Pod, "other", "a"), NewObject(Secret, "team", "a")
	first, second := NewObject(Node, "", "a"), NewObject(Node, "", "b")
	assert.Equal(t, [][]*Object{{a, b}, {elsewhere}, {first}, {secret}, {second}}, groupByWatch([]*Object{a, elsewhere, first, secret, b, second}))
}

func TestRemoveWaitsOnlyForTheGivenObjects(t *testing.T) {
	pod := func(name string, uid types.UID) *Object {
		object := NewObject(Pod, "team", name)
		object.SetUID(uid)
		return object
	}
	for name, test := range map[string]struct {
		removed, left *Object
		waits         bool
	}{
		"the object stays":               {pod("b", "1"), pod("b", "1"), true},
		"an object without a UID stays":  {pod("b", ""), pod("b", "1"), true},
		"a new object has the same name": {pod("b", "1"), pod("b", "2"), false},
		"another object stays":           {pod("b", ""), pod("c", "2"), false},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				client, dynamic := newFakeClient(test.left)
				dynamic.PrependReactor("delete", "*", func(clienttesting.Action) (bool, runtime.Object, error) { return true, nil, nil })
				ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
				defer cancel()
				err := client.Remove(ctx, pod("a", "gone"), test.removed)
				if test.waits {
					assert.ErrorContains(t, err, "Pod team/b is still there")
				} else {
					assert.NoError(t, err)
				}
			})
		})
	}
}
