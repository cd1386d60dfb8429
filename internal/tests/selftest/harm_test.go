package selftest

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
	"github.com/seatrial-k8s/seatrial/internal/tests/testconfig"
)

// sharedCluster is the local cluster in the role of a cluster that other people use. A run reaches it through a kubeconfig.
type sharedCluster struct{ local }

func (l local) testNoHarm(t *testing.T) {
	if slices.ContainsFunc(l.opened.Info().Components, func(c report.Component) bool { return c.Fake }) {
		t.Skip("needs Kubernetes' real controllers")
	}
	c := sharedCluster{l}
	t.Run("a disruption is checked again when it happens", c.testUnannouncedDisruptions)
	t.Run("no other user's pod is preempted", c.testPreemption)
	t.Run("a sweep removes claims", c.testSweptClaims)
	for name, test := range map[string]func(*testing.T){
		"a ReplicaSet may not adopt a pod":           c.testRefusedAdoption,
		"a pod that an operator adopts is released":  c.testReleasedAdoption,
		"claims and their volumes are removed":       c.testRemovedClaims,
		"a pod that a patch has orphaned is removed": c.testOrphanedPod,
		"a delete step spares others' objects":       c.testDeletedNamespace,
		"no teardown gets stuck": func(t *testing.T) {
			config := newConfig(t)
			opened := c.connect(t, config)
			checkOutcomes(t, "crds.yaml", opened, config)
			checkOutcomes(t, "claims.yaml", opened, config)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t)
		})
	}
}

func (c sharedCluster) connect(t *testing.T, config cluster.Config) cluster.Cluster {
	t.Helper()
	return open(t, cluster.Existing{Config: config, Kubeconfig: c.kubeconfig})
}

// prepareIn prepares a run of some steps, with the namespace substituted for THEIRS.
func (c sharedCluster) prepareIn(t *testing.T, namespace, steps string) *engine.Run {
	t.Helper()
	config := newConfig(t)
	return prepare(t, "description: d\nsteps:"+strings.ReplaceAll(steps, "THEIRS", namespace), c.connect(t, config), testconfig.Options(t, config))
}

// addTeam creates another team's namespace, with a pod named "web".
func (c sharedCluster) addTeam(t *testing.T, namespace string) *kube.Object {
	t.Helper()
	c.create(t, fmt.Sprintf("{apiVersion: v1, kind: Namespace, metadata: {name: %s}}", namespace))
	c.waitForCount(t, kube.Scope{Kind: kube.ServiceAccount, Namespace: namespace}, 1)
	c.create(t, fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: web, namespace: %s, labels: {app: web}}, spec: {containers: [{name: c, image: i}]}}", namespace))
	pod, err := c.Client.Get(t.Context(), kube.Pod, namespace, "web")
	require.NoError(t, err)
	return pod
}

// assertAsBefore checks that a team's namespace has only the team's pod, without an owner, and the objects that every namespace gets.
func (c sharedCluster) assertAsBefore(t *testing.T, namespace string) {
	t.Helper()
	objects, err := c.Client.Inventory(t.Context(), namespace, "")
	require.NoError(t, err)
	var left []string
	for _, object := range objects {
		if object.GetKind() != kube.Event.Kind {
			left = append(left, object.GetKind()+" "+object.GetName())
			assert.Nil(t, object.GetDeletionTimestamp(), kube.Describe(object))
			assert.Empty(t, object.GetOwnerReferences(), kube.Describe(object))
		}
	}
	assert.ElementsMatch(t, []string{"Pod web", "ServiceAccount default", "ConfigMap kube-root-ca.crt"}, left)
}

// testUnannouncedDisruptions enters the cluster with requirements that omit the disruption, as if the engine had failed to predict it.
func (c sharedCluster) testUnannouncedDisruptions(t *testing.T) {
	nodes, err := c.Client.List(t.Context(), kube.Scope{Kind: kube.Node})
	require.NoError(t, err)
	for want, allowed := range map[string]bool{"which needs --allow-disruptive": false, "while other scenarios may be running": true} {
		config := c.config
		config.Run = newConfig(t).Run
		opened := open(t, cluster.Existing{Config: config, Kubeconfig: c.kubeconfig, AllowDisruptive: allowed})
		sandbox, err := opened.Enter(t.Context(), engine.Requirements{ID: config.Run + "-1", Needs: []string{"brittle"}})
		require.NoError(t, err)
		for _, err := range []error{
			sandbox.ChangeNode(t.Context(), scenario.NodeChange{Name: nodes[0].GetName(), Cordon: new(true)}),
			sandbox.Controller("brittle").Stop(t.Context(), "", true),
			sandbox.Controller("brittle").Start(t.Context(), "", nil),
		} {
			require.ErrorContains(t, err, want)
			_, skips := err.(hook.Skip) //nolint:errorlint // It is not wrapped.
			assert.Equal(t, !allowed, skips)
		}
		for _, kind := range []kube.Kind{kube.Node, kube.Deployment} {
			changed, err := c.Client.List(t.Context(), kube.Scope{Kind: kind, Labels: "seatrial.test/changed-by"})
			require.NoError(t, err)
			assert.Empty(t, changed)
		}
		require.NoError(t, sandbox.Leave(t.Context()))
	}
}

const replicaSetOfWeb = `
  - apply:
      apiVersion: apps/v1
      kind: ReplicaSet
      metadata: {name: r, namespace: THEIRS}
      spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: c, image: i}]}}}
  - expect: {apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: r, namespace: THEIRS}, status: {readyReplicas: 1}}
`

func (c sharedCluster) testRefusedAdoption(t *testing.T) {
	c.addTeam(t, "adopts")
	result := c.prepareIn(t, "adopts", replicaSetOfWeb).Play(t.Context())
	assert.Equal(t, report.Failed, result.Status)
	assert.Contains(t, result.Reason, "ReplicaSet adopts/r: it would adopt Pod adopts/web, which is not this scenario's")
	c.assertAsBefore(t, "adopts")
}

func (c sharedCluster) testReleasedAdoption(t *testing.T) {
	pod := c.addTeam(t, "released")
	// Creation times have a resolution of one second, and the pod must be older than the scenario's objects.
	time.Sleep(time.Until(pod.GetCreationTimestamp().Add(time.Second)))
	run := c.prepareIn(t, "released", `
  - apply: &owner {apiVersion: v1, kind: ConfigMap, metadata: {name: owner, namespace: THEIRS}}
  - expect: *owner
`)
	run.Begin(t.Context())
	run.Advance(run.Length())
	// The test acts as an operator. It creates the ConfigMap "middle" as a dependent of "owner". "middle" adopts the pod, and also owns "leaf".
	ownedBy := func(name string) []metav1.OwnerReference {
		owner, err := c.Client.Get(t.Context(), kube.ConfigMap, "released", name)
		require.NoError(t, err)
		return []metav1.OwnerReference{*metav1.NewControllerRef(owner, kube.ConfigMap)}
	}
	for _, pair := range [][2]string{{"middle", "owner"}, {"leaf", "middle"}} {
		dependent := kube.NewObject(kube.ConfigMap, "released", pair[0])
		dependent.SetOwnerReferences(ownedBy(pair[1]))
		_, err := c.Client.Create(t.Context(), dependent)
		require.NoError(t, err)
	}
	_, err := c.Client.Merge(t.Context(), pod, map[string]any{"metadata": map[string]any{"ownerReferences": ownedBy("middle")}})
	require.NoError(t, err)
	run.End()
	assert.Equal(t, report.Failed, run.Result().Status)
	assert.Contains(t, run.Result().Reason, "adopted another user's Pod web, which teardown has released")
	c.assertAsBefore(t, "released")
}

func (c sharedCluster) testOrphanedPod(t *testing.T) {
	c.addTeam(t, "loose")
	result := c.prepareIn(t, "loose", strings.ReplaceAll(replicaSetOfWeb, "app: web", "app: mine")+`
  - {expect: {apiVersion: v1, kind: Pod, metadata: {namespace: THEIRS}}, save: pods}
  - patch: {apiVersion: v1, kind: Pod, metadata: {namespace: THEIRS, name: "${{ saved.pods[0].metadata.name }}", labels: {app: debug}}}
  - expect: {apiVersion: v1, kind: Pod, metadata: {namespace: THEIRS, labels: {app: mine}}}
`).Play(t.Context())
	assert.Equal(t, report.Passed, result.Status, result.Reason)
	c.assertAsBefore(t, "loose")
}

const statefulSetWithClaim = `
  - apply:
      - apiVersion: apps/v1
        kind: StatefulSet
        metadata: {name: db, namespace: THEIRS}
        spec:
          selector: {matchLabels: {app: db}}
          template: {metadata: {labels: {app: db}}, spec: {containers: [{name: c, image: i}]}}
          volumeClaimTemplates:
            - {metadata: {name: v}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
  - expect: {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: v-db-0, namespace: THEIRS}, status: {phase: Bound}}
`

// retainVolume sets the reclaim policy Retain on the volume of the claim v-db-0, and returns the volume's scope.
func (c sharedCluster) retainVolume(t *testing.T, namespace string) kube.Scope {
	t.Helper()
	claim, err := c.Client.Get(t.Context(), kube.PersistentVolumeClaim, namespace, "v-db-0")
	require.NoError(t, err)
	volume := kube.NewObject(kube.PersistentVolume, "", kube.Field[string](claim, "spec", "volumeName"))
	_, err = c.Client.Merge(t.Context(), volume, map[string]any{"spec": map[string]any{"persistentVolumeReclaimPolicy": "Retain"}})
	require.NoError(t, err)
	return kube.ScopeOf(volume)
}

func (c sharedCluster) testRemovedClaims(t *testing.T) {
	c.addTeam(t, "claims")
	run := c.prepareIn(t, "claims", statefulSetWithClaim)
	run.Begin(t.Context())
	run.Advance(run.Length())
	volume := c.retainVolume(t, "claims")
	run.End()
	assert.Equal(t, report.Passed, run.Result().Status, run.Result().Reason)
	c.assertAsBefore(t, "claims")
	c.waitForCount(t, volume, 0)
}

func (c sharedCluster) testSweptClaims(t *testing.T) {
	c.addTeam(t, "swept")
	var volume kube.Scope
	t.Run("a run keeps them", func(t *testing.T) {
		config := newConfig(t)
		options := testconfig.Options(t, config)
		options.Keep = true
		steps := strings.ReplaceAll(statefulSetWithClaim, "THEIRS", "swept") + "  - {expect: {apiVersion: v1, kind: Pod}, timeout: 1ms}\n"
		result := prepare(t, "description: d\nsteps:"+steps, c.connect(t, config), options).Play(t.Context())
		require.Contains(t, result.Reason, "kept:")
		volume = c.retainVolume(t, "swept")
	})
	// A claim that an operator's StatefulSet creates has no run label.
	c.create(t, `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: v-db-1, namespace: swept},
  spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`)
	output := sweep(t, cluster.Existing{Config: newConfig(t), Kubeconfig: c.kubeconfig})
	for _, claim := range []string{"v-db-0", "v-db-1"} {
		assert.Contains(t, output, "PersistentVolumeClaim swept/"+claim+", created by run t")
	}
	c.assertAsBefore(t, "swept")
	c.waitForCount(t, volume, 0)
}

func TestCRDsAreRemovedInSimulation(t *testing.T) {
	checkOutcomes(t, "crds.yaml", simulated(t), newConfig(t))
}

func TestARefusalLeavesNothingClusterWide(t *testing.T) {
	const text = `
description: d
needs: [kueue]
steps:
  - apply:
      - {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: "${{ id }}", labels: &mark {refused: "yes"}}, value: 1}
      - {apiVersion: v1, kind: Namespace, metadata: {name: refused, labels: *mark}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: "${{ id }}", namespace: refused, labels: *mark, finalizers: [example.com/hold]}}
      - {apiVersion: kueue.x-k8s.io/v1beta2, kind: ClusterQueue, metadata: {name: "${{ id }}", labels: *mark}, spec: {}}
  - stop: kueue
  - apply:
      - apiVersion: v1
        kind: PersistentVolumeClaim
        metadata: {name: data, namespace: refused, labels: *mark}
        spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
      - apiVersion: apps/v1
        kind: DaemonSet
        metadata: {name: d}
        spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: i}]}}}
  - expect: {apiVersion: v1, kind: Pod}
`
	result := prepare(t, text, simulated(t), testconfig.Options(t, newConfig(t))).Play(t.Context())
	require.Contains(t, result.Reason, "does not model")
	assert.NotContains(t, result.Reason, "teardown")

	// A world does not see other worlds' objects, so ask the control plane directly.
	next, err := simulated(t).Enter(t.Context(), engine.Requirements{ID: "next", Namespace: "next", Observer: kube.OnChange(func(kube.Change) {})})
	require.NoError(t, err)
	defer func() { assert.NoError(t, next.Leave(t.Context())) }()
	left, err := next.Client().Inventory(t.Context(), "", "refused")
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestAFailureSaysWhyAnObjectWaits(t *testing.T) {
	const text = `
description: d
needs: [kueue]
steps:
  - apply:
      - {apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: "${{ id }}"}}
      - apiVersion: kueue.x-k8s.io/v1beta2
        kind: ClusterQueue
        metadata: {name: "${{ id }}"}
        spec:
          namespaceSelector: {}
          resourceGroups: [{coveredResources: [cpu], flavors: [{name: "${{ id }}", resources: [{name: cpu, nominalQuota: 4}]}]}]
      - {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: q}, spec: {clusterQueue: "${{ id }}"}}
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: big, labels: {kueue.x-k8s.io/queue-name: q}}
        spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: i, resources: {requests: {cpu: 99}}}]}}}
  - expect: `
	for name, pattern := range map[string]string{
		"the Job": "{apiVersion: batch/v1, kind: Job, status: {ready: 1}}", "its missing pod": "{apiVersion: v1, kind: Pod}",
	} {
		t.Run(name, func(t *testing.T) {
			options := testconfig.Options(t, newConfig(t))
			result := prepare(t, text+pattern, simulated(t), options).Play(t.Context())
			assert.Regexp(t, `\nconditions:\n  Workload \S+ QuotaReserved=False .*quota`, result.Reason)
			saved, err := os.ReadFile(filepath.Join(options.Artifacts, result.Evidence, "objects", "workload.kueue.x-k8s.io.yaml"))
			require.NoError(t, err)
			assert.Contains(t, string(saved), "QuotaReserved")
		})
	}
}

func (c sharedCluster) testDeletedNamespace(t *testing.T) {
	run := c.prepareIn(t, "moved-in", `
  - apply: [&empty {apiVersion: v1, kind: Namespace, metadata: {name: "${{ id }}-empty"}}, &used {apiVersion: v1, kind: Namespace, metadata: {name: THEIRS}}]
  - {delete: *empty, wait: false}
  - delete: *used
  - {expect: *used, count: 0}`)
	run.Begin(t.Context())
	run.Advance(2)
	require.False(t, run.Stopped(), run.Result().Reason)
	theirs := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "precious"}, Data: map[string]string{"a": "b"}}
	_, err := c.Client.CoreV1().ConfigMaps("moved-in").Create(t.Context(), theirs, metav1.CreateOptions{FieldManager: "kubectl-create"})
	require.NoError(t, err)
	run.Advance(run.Length())
	run.End()
	assert.Contains(t, run.Result().Reason, "Namespace moved-in: it stays, because the scenario did not create ConfigMap moved-in/precious")
	namespace, err := c.Client.Get(t.Context(), kube.Namespace, "", "moved-in")
	require.NoError(t, err)
	assert.Nil(t, namespace.GetDeletionTimestamp())
	require.NoError(t, c.Client.Remove(t.Context(), namespace))
}
