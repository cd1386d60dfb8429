package cluster

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta/testrestmapper"
	dynamicfake "k8s.io/client-go/dynamic/fake"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// A second deletion would take the finalizer "orphan" from an owner, and another user's adopted object would go with it.
func TestWaitForRemovalOnlyReads(t *testing.T) {
	dynamic := dynamicfake.NewSimpleDynamicClient(scheme.Scheme)
	client := &kube.Client{Dynamic: dynamic, Mapper: testrestmapper.TestOnlyStaticRESTMapper(scheme.Scheme)}
	sandbox := &sharedSandbox{cluster: &shared{client: client}}
	require.NoError(t, sandbox.WaitForRemoval(t.Context(), time.Minute, []*kube.Object{kube.NewObject(kube.ConfigMap, "team", "owner")}))
	require.NotEmpty(t, dynamic.Actions())
	for _, action := range dynamic.Actions() {
		assert.Contains(t, []string{"list", "watch"}, action.GetVerb())
	}
}
