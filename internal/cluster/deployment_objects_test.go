package cluster

import (
	"encoding/base64"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta/testrestmapper"
	dynamicfake "k8s.io/client-go/dynamic/fake"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/seatrial-k8s/seatrial/internal/cluster/undo"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/tests/testcomponent"
)

const componentWithNamespace = `
name: mine
namespace: mine
controllers: [{deployment: manager}]
ready: [{get: {apiVersion: example.com/v1, kind: Pool, metadata: {name: default, namespace: mine}}, check: has(self.spec)}]
`

func TestASweepRestoresOnlyRecordsWhoseNamespaceFitsTheKind(t *testing.T) {
	for kind, want := range map[kube.Kind]SweepAction{
		kube.ConfigMap: SweepRestores,
		kube.KindOf("rbac.authorization.k8s.io/v1", "ClusterRoleBinding"): SweepKeeps,
	} {
		t.Run(kind.Kind, func(t *testing.T) {
			var actions []SweepAction
			s := &sweeper{
				client: &kube.Client{Mapper: testrestmapper.TestOnlyStaticRESTMapper(scheme.Scheme)},
				report: func(action SweepAction, _ string) { actions = append(actions, action) },
			}
			s.Components.Components = append(s.Components.Components, testcomponent.Load(t, componentWithNamespace, nil))
			data, err := json.Marshal(undo.Record{Original: kube.NewObject(kind, "mine", "o")})
			require.NoError(t, err)
			secret := kube.NewObject(kube.Secret, "mine", "record")
			secret.Object["data"] = map[string]any{"record": base64.StdEncoding.EncodeToString(data)}

			records, err := s.chooseRecords([]*kube.Object{secret})
			require.NoError(t, err)
			assert.Equal(t, []SweepAction{want}, actions)
			assert.Equal(t, want == SweepRestores, len(records) > 0)
		})
	}
}

func TestWhatAComponentOwnsInItsNamespace(t *testing.T) {
	pool := kube.KindOf("example.com/v1", "Pool")
	for name, tc := range map[string]struct {
		object       *kube.Object
		installation *installation
		want         bool
	}{
		"a built-in kind":                        {object: kube.NewObject(kube.ConfigMap, "mine", "config"), want: true},
		"a custom object":                        {object: kube.NewObject(pool, "mine", "theirs")},
		"a custom object of a readiness check":   {object: kube.NewObject(pool, "mine", "default"), want: true},
		"a custom object of a run's own cluster": {object: kube.NewObject(pool, "mine", "other"), installation: &installation{}, want: true},
	} {
		t.Run(name, func(t *testing.T) {
			controller := &deploymentController{component: testcomponent.Load(t, componentWithNamespace, nil), installation: tc.installation}
			assert.Equal(t, tc.want, controller.owns(tc.object))
		})
	}
}

func TestAnObjectWithFinalizersStaysOnAnExistingCluster(t *testing.T) {
	controller := &deploymentController{component: testcomponent.Load(t, componentWithNamespace, nil)}
	object := kube.NewObject(kube.ConfigMap, "mine", "config")
	object.SetFinalizers([]string{"example.com/clean-up"})
	assert.ErrorContains(t, controller.borrow(t.Context(), object, nil), "has the finalizer example.com/clean-up")
}

func TestAControllerThatWasNotStoppedNeedsNoDeployment(t *testing.T) {
	controller := &deploymentController{component: testcomponent.Load(t, componentWithNamespace, nil), client: &kube.Client{
		Dynamic: dynamicfake.NewSimpleDynamicClient(scheme.Scheme), Mapper: testrestmapper.TestOnlyStaticRESTMapper(scheme.Scheme),
	}}
	assert.NoError(t, controller.WaitForStop(t.Context(), "manager"))
}
