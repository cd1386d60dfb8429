package cluster

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta/testrestmapper"
	dynamicfake "k8s.io/client-go/dynamic/fake"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/seatrial-k8s/seatrial/internal/cluster/undo"
	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/tests/testcomponent"
	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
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

func TestWhatIsLostWithADeletedObject(t *testing.T) {
	owned := func(kind, uid, owner string) string {
		return fmt.Sprintf("{apiVersion: v1, kind: %s, metadata: {uid: %s, name: %[2]s, ownerReferences: [{kind: %s, uid: %[3]s}]}}", kind, uid, owner)
	}
	for name, tc := range map[string]struct {
		dependents []string
		want       string
	}{
		"pods and their own objects": {dependents: []string{owned("ReplicaSet", "ReplicaSet", "Root"), owned("Pod", "Pod", "ReplicaSet"), owned("Lease", "lease", "Pod")}},
		"a claim":                    {dependents: []string{owned("PersistentVolumeClaim", "data", "Root")}, want: "data"},
		"a dependent's Secret":       {dependents: []string{owned("ReplicaSet", "ReplicaSet", "Root"), owned("Secret", "key", "ReplicaSet")}, want: "key"},
		"another owner's Secret":     {dependents: []string{owned("Secret", "key", "Other")}},
	} {
		t.Run(name, func(t *testing.T) {
			root := kube.NewObject(kube.Deployment, "mine", "root")
			root.SetUID("Root")
			assert.Equal(t, tc.want, cmp.Or(lostWith(root, testkit.Objects(t, tc.dependents...)), &kube.Object{}).GetName())
		})
	}
}

func TestComponentsThatShareANamespace(t *testing.T) {
	c := &shared{controllers: map[string]engine.Controller{}}
	for _, name := range []string{"a", "b"} {
		c.controllers[name] = &deploymentController{component: testcomponent.Load(t, fmt.Sprintf("{name: %s, namespace: ops, controllers: [{deployment: %[1]s}]}", name), nil)}
	}
	for object, want := range map[*kube.Object][]string{
		kube.NewObject(kube.ConfigMap, "ops", "config"): {"a", "b"}, kube.NewObject(kube.Deployment, "ops", "b"): {"b"}, kube.NewObject(kube.ConfigMap, "lab", "config"): nil,
	} {
		assert.Equal(t, want, lists.Map(c.ownersOf(object, []string{"a", "b"}), func(d *deploymentController) string { return d.component.Name }), kube.Describe(object))
	}
}
