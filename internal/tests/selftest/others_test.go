package selftest

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/cluster/undo"
	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/tests/testconfig"
)

var (
	budgetKind      = kube.KindOf("trial.example.com/v1", "Budget")
	clusterRoleKind = kube.KindOf("rbac.authorization.k8s.io/v1", "ClusterRole")
)

const sharedWithOthers = `
description: d
steps:
  - apply:
      - apiVersion: apiextensions.k8s.io/v1
        kind: CustomResourceDefinition
        metadata: {name: budgets.trial.example.com}
        spec:
          group: trial.example.com
          scope: Namespaced
          names: {plural: budgets, kind: Budget}
          versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
      - {apiVersion: v1, kind: Namespace, metadata: {name: new-team}}
      - {apiVersion: v1, kind: Namespace, metadata: {name: unused}}
      - {apiVersion: trial.example.com/v1, kind: Budget, metadata: {name: ours, namespace: new-team}}
      - {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: ours}}
      - {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: replaced}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: ours, namespace: default}, data: {a: b}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: replaced, namespace: default}, data: {a: b}}
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: ours}
        spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}}
  - expect: {apiVersion: v1, kind: Pod}
`

// others acts as the other users of a cluster, and remembers their objects.
type others struct {
	standIn
	objects []*kube.Object
}

func (o *others) get(t *testing.T, kind kube.Kind, namespace, name string) *kube.Object {
	t.Helper()
	object, err := o.Client.Get(t.Context(), kind, namespace, name)
	require.NoError(t, err)
	return object
}

func (o *others) add(t *testing.T, manager string, object *kube.Object) {
	t.Helper()
	resource, err := o.Client.ResourceOf(object)
	require.NoError(t, err)
	created, err := resource.Create(t.Context(), object, metav1.CreateOptions{FieldManager: manager})
	require.NoError(t, err)
	o.objects = append(o.objects, created)
}

// addCopy creates a copy that keeps all metadata of the original, even its managed fields.
func (o *others) addCopy(t *testing.T, original *kube.Object, namespace, name string) {
	t.Helper()
	copied := original.DeepCopy()
	copied.SetNamespace(namespace)
	copied.SetName(name)
	copied.SetUID("")
	copied.SetResourceVersion("")
	o.add(t, "backup-script", copied)
}

// moveIn creates objects that use or copy those of the scenario sharedWithOthers.
func (o *others) moveIn(t *testing.T, namespace string) {
	t.Helper()
	o.add(t, "kubectl-create", kube.NewObject(kube.ConfigMap, "new-team", "precious"))
	secret := kube.NewObject(kube.Secret, namespace, "precious")
	secret.Object["stringData"] = map[string]any{"a": "b"}
	o.add(t, "deployer", secret)
	o.add(t, "kubectl-create", kube.NewObject(budgetKind, "default", "theirs"))

	ours := o.get(t, kube.ConfigMap, "default", "ours")
	o.addCopy(t, ours, "default", "copy")
	o.addCopy(t, ours, "kube-public", "ours")
	o.addCopy(t, o.get(t, clusterRoleKind, "", "ours"), "", "copy")
	for _, replaced := range []*kube.Object{o.get(t, kube.ConfigMap, "default", "replaced"), o.get(t, clusterRoleKind, "", "replaced")} {
		require.NoError(t, o.Client.Remove(t.Context(), replaced))
		o.addCopy(t, replaced, replaced.GetNamespace(), "replaced")
	}
	o.addDependent(t, ours, "default")
}

func (o *others) addDependent(t *testing.T, owner *kube.Object, namespace string) {
	t.Helper()
	dependent := kube.NewObject(kube.ConfigMap, namespace, "dependent")
	dependent.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(owner, owner.GroupVersionKind())})
	o.add(t, "kubectl-create", dependent)
}

// assertSpared checks that all of the other users' objects remain. Of the scenario's objects, only those that contain them may remain.
func (o *others) assertSpared(t *testing.T, namespace string) {
	t.Helper()
	want := []string{"Namespace new-team", "Namespace " + namespace, "CustomResourceDefinition budgets.trial.example.com"}
	for _, object := range o.objects {
		current := o.get(t, object.GroupVersionKind(), object.GetNamespace(), object.GetName())
		assert.Equal(t, object.GetUID(), current.GetUID())
		assert.Nil(t, current.GetDeletionTimestamp(), kube.Describe(object))
		assert.Empty(t, current.GetOwnerReferences(), kube.Describe(object))
		assert.Equal(t, object.GetAnnotations(), current.GetAnnotations(), "a copy is not restored")
		if object.GetLabels()[kube.RunLabel]+object.GetLabels()[undo.ChangedByLabel] != "" {
			want = append(want, kube.Describe(object))
		}
	}
	assert.ElementsMatch(t, want, o.leftovers(t))
}

// moveOut deletes the other users' objects, and checks that a sweep then removes the rest.
func (o *others) moveOut(t *testing.T) {
	t.Helper()
	require.NoError(t, o.Client.Remove(t.Context(), o.objects...))
	o.objects = nil
	sweep(t, cluster.Existing{Config: newConfig(t), Kubeconfig: o.kubeconfig})
	o.assertUntouched(t)
}

// begin runs the steps of sharedWithOthers, and returns the scenario's namespace.
func (o *others) begin(t *testing.T, config cluster.Config, opened cluster.Cluster) (*engine.Run, string) {
	t.Helper()
	run := prepare(t, sharedWithOthers, opened, testconfig.Options(t, config))
	run.Begin(t.Context())
	run.Advance(run.Length())
	require.False(t, run.Stopped(), run.Result().Reason)
	jobs, err := o.Client.List(t.Context(), kube.Scope{Kind: kube.Job})
	require.NoError(t, err)
	return run, jobs[0].GetNamespace()
}

func TestOthersObjectsSurvive(t *testing.T) {
	o := &others{standIn: startStandIn(t)}
	cordon := func(t *testing.T, run string) {
		t.Helper()
		require.NoError(t, undo.Change(t.Context(), o.Client, run, kube.NewObject(kube.Node, "", "one-node-1"), func(n *corev1.Node) { n.Spec.Unschedulable = true }))
	}

	t.Run("a teardown", func(t *testing.T) {
		config := newConfig(t)
		opened, err := cluster.Existing{Config: config, Kubeconfig: o.kubeconfig}.Open(t.Context(), nil)
		require.NoError(t, err)
		run, namespace := o.begin(t, config, opened)
		o.moveIn(t, namespace)
		run.End()
		require.NoError(t, opened.Close(t.Context()))
		assert.Equal(t, report.Passed, run.Result().Status, run.Result().Reason)
		warnings := strings.Join(run.Result().Warnings, "\n")
		assert.Contains(t, warnings, "teardown kept Namespace new-team, because the run did not create ConfigMap new-team/precious;")
		assert.Contains(t, warnings, "budgets.trial.example.com, because the run did not create Budget default/theirs;")
		o.assertSpared(t, namespace)
		o.moveOut(t)
	})

	t.Run("a sweep", func(t *testing.T) {
		dead, _ := o.start(t, sharedWithOthers+"  - apply: &mark {apiVersion: v1, kind: ConfigMap, metadata: {name: mark, labels: {mess: made}}}\n"+thenWait)
		o.waitForMarks(t, 1)
		require.NoError(t, dead.Process.Kill())
		require.Error(t, dead.Wait())
		role := o.get(t, clusterRoleKind, "", "ours")
		id, namespace := role.GetLabels()[kube.RunLabel], "seatrial-"+role.GetLabels()[kube.ScenarioLabel]
		o.expireLease(t, id)
		o.moveIn(t, namespace)
		o.addDependent(t, role, "kube-public")
		cordon(t, id)
		o.addCopy(t, o.get(t, kube.Node, "", "one-node-1"), "", "copy")

		readOnly := o.proxy(t, func(w http.ResponseWriter, r *http.Request, upstream http.Handler) {
			assert.Equal(t, http.MethodGet, r.Method, r.URL.Path)
			upstream.ServeHTTP(w, r)
		})
		out, err := run(t, t.TempDir(), "--sweep", "--dry-run", "--kubeconfig="+readOnly)
		require.NoError(t, err, out)
		for _, line := range []string{
			"would restore: Node one-node-1, changed by run " + id,
			"would remove: Namespace unused, created by run " + id,
			"would remove: Budget new-team/ours, created by run " + id,
			"would keep: Namespace new-team, because run " + id + " did not create ConfigMap new-team/precious\n",
			"would keep: Namespace " + namespace + ", because run " + id + " did not create Secret " + namespace + "/precious\n",
			"would keep: ClusterRole replaced, which has the label of run " + id,
			"would keep: Node copy, which is a copy",
			"would keep: ConfigMap kube-public/dependent, which is somebody else's",
		} {
			assert.Contains(t, out, line)
		}
		assert.Contains(t, sweep(t, cluster.Existing{Config: newConfig(t), Kubeconfig: o.kubeconfig}), "did not create Budget default/theirs")
		o.assertSpared(t, namespace)
		o.moveOut(t)
	})

	t.Run("a sweep searches again after it has restored", func(t *testing.T) {
		cordon(t, "rdead")
		o.create(t, "{apiVersion: v1, kind: ConfigMap, metadata: {name: hidden, namespace: default, labels: {seatrial.test/run: rdead}}}")
		// The cordoned node represents a stopped controller. Until it is restored, one kind cannot be listed.
		var restored atomic.Bool
		kubeconfig := o.proxy(t, func(w http.ResponseWriter, r *http.Request, upstream http.Handler) {
			restored.CompareAndSwap(false, r.Method == http.MethodPatch && strings.Contains(r.URL.Path, "/nodes/"))
			if !restored.Load() && strings.HasSuffix(r.URL.Path, "/configmaps") {
				http.Error(w, "the server is down", http.StatusInternalServerError)
				return
			}
			upstream.ServeHTTP(w, r)
		})
		assert.Contains(t, sweep(t, cluster.Existing{Config: newConfig(t), Kubeconfig: kubeconfig}), "ConfigMap default/hidden, created by run rdead")
		o.assertUntouched(t)
	})
}
