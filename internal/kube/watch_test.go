package kube

import (
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	clienttesting "k8s.io/client-go/testing"
)

// watchPods watches pods on a fake server that calls answer for each watch request. It also returns the number of those requests.
func watchPods(t *testing.T, answer func() (watch.Interface, error)) (*Watcher, *atomic.Int64) {
	var opened, version atomic.Int64
	client, dynamic := newFakeClient()
	dynamic.PrependWatchReactor("*", func(clienttesting.Action) (bool, watch.Interface, error) {
		opened.Add(1)
		events, err := answer()
		return true, events, err
	})
	// The list stays empty, but its resource version increases.
	dynamic.PrependReactor("list", "*", func(clienttesting.Action) (bool, runtime.Object, error) {
		list := &unstructured.UnstructuredList{}
		list.SetResourceVersion(strconv.FormatInt(version.Add(1), 10))
		return true, list, nil
	})
	watcher := NewWatcher(t.Context(), client, nopObserver{})
	require.NoError(t, watcher.Sync(t.Context(), Scope{Kind: Pod}))
	return watcher, &opened
}

func TestAWatchThatKeepsFailingBacksOff(t *testing.T) {
	for name, tc := range map[string]struct {
		answer    func() (watch.Interface, error)
		perMinute int64
	}{
		"refused":        {func() (watch.Interface, error) { return nil, apierrors.NewServiceUnavailable("down") }, 18},
		"closed at once": {func() (watch.Interface, error) { return watch.NewEmptyWatch(), nil }, 18},
		"told to wait":   {func() (watch.Interface, error) { return nil, apierrors.NewTooManyRequests("busy", 25) }, 3},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				_, opened := watchPods(t, tc.answer)
				time.Sleep(time.Minute)
				assert.Equal(t, tc.perMinute, opened.Load())
			})
		})
	}
}

// An object may have been created and deleted between two equal lists.
func TestEqualListsProveNothingWhileTheWatchIsDown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		watcher, _ := watchPods(t, func() (watch.Interface, error) { return nil, apierrors.NewServiceUnavailable("down") })
		assert.ErrorContains(t, watcher.Sync(t.Context(), Scope{Kind: Pod}), "stays behind the API server")
	})
}

func TestSyncingOneNameWaitsOnlyForThatObject(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		events := watch.NewFake()
		watcher, opened := watchPods(t, func() (watch.Interface, error) { return events, nil })
		// The watch has a pod that the lists do not have, so its deletion is still to come.
		events.Add(NewObject(Pod, "", "deleted"))
		synctest.Wait()
		assert.NoError(t, watcher.Sync(t.Context(), Scope{Kind: Pod, Name: "other"}))
		assert.ErrorContains(t, watcher.Sync(t.Context(), Scope{Kind: Pod, Name: "deleted"}), "stays behind the API server")
		assert.EqualValues(t, 1, opened.Load())
	})
}
