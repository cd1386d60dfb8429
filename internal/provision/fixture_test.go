package provision

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	dynamicfake "k8s.io/client-go/dynamic/fake"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/seatrial-k8s/seatrial/internal/fakes/capi"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
)

var (
	planeKind   = kube.KindOf("controlplane.cluster.x-k8s.io/v1beta1", "OtherControlPlane")
	networkKind = kube.KindOf("infrastructure.cluster.x-k8s.io/v1alpha1", "OtherCluster")
)

const v1beta1, v1beta2 = capi.V1beta1, capi.V1beta2

// The tests have their own list, so that they catch a mistake in the validators' list.
var clusterConditions = map[string]string{
	v1beta1: "Ready InfrastructureReady ControlPlaneReady ControlPlaneInitialized",
	v1beta2: "Available InfrastructureReady ControlPlaneInitialized ControlPlaneAvailable ControlPlaneMachinesReady WorkersAvailable WorkerMachinesReady",
}

var machineConditions = map[string]string{v1beta1: "Ready NodeHealthy", v1beta2: "Ready Available"}

func statusWith(version, trueConditions string) map[string]any {
	var conditions []any
	for name := range strings.FieldsSeq(trueConditions) {
		conditions = append(conditions, map[string]any{"type": name, "status": "True"})
	}
	if version == v1beta2 {
		conditions = append(conditions, map[string]any{"type": "Deleting", "status": "False"}, map[string]any{"type": "Paused", "status": "False"})
	}
	return map[string]any{"conditions": conditions}
}

// healthyParts is a cluster of a provider that the project knows nothing of.
func healthyParts(version, name string) parts {
	object := func(kind kube.Kind, suffix string, spec, status map[string]any) *kube.Object {
		o := kube.NewObject(kind, "test", name+suffix)
		o.SetLabels(map[string]string{clusterLabel: name})
		o.Object["spec"], o.Object["status"] = spec, status
		return o
	}
	own := func(kind string) kube.Kind { return capi.ClusterAPI(version, kind) }
	refer := func(kind kube.Kind, suffix string) map[string]any {
		if version == v1beta1 {
			return map[string]any{"apiVersion": kind.GroupVersion().String(), "kind": kind.Kind, "name": name + suffix}
		}
		return map[string]any{"apiGroup": kind.Group, "kind": kind.Kind, "name": name + suffix}
	}
	references := map[string]any{"controlPlaneRef": refer(planeKind, "-cp"), "infrastructureRef": refer(networkKind, "")}
	p := parts{
		name:           name,
		cluster:        object(own("Cluster"), "", references, statusWith(version, clusterConditions[version])),
		controlPlane:   object(planeKind, "-cp", nil, map[string]any{"ready": true}),
		infrastructure: object(networkKind, "", nil, map[string]any{}),
		deployments:    []*kube.Object{object(own("MachineDeployment"), "-md", map[string]any{"replicas": int64(1)}, nil)},
	}
	for _, suffix := range []string{"-cp-0", "-md-0"} {
		p.machines = append(p.machines, object(own("Machine"), suffix, nil, statusWith(version, machineConditions[version])))
	}
	kube.AddLabels(p.machines[1], map[string]string{deploymentLabel: name + "-md"})
	return p
}

func (p parts) all() []*kube.Object {
	return append(append([]*kube.Object{p.cluster, p.controlPlane, p.infrastructure}, p.deployments...), p.machines...)
}

func fakeClient(kinds ...kube.Kind) (*kube.Client, *dynamicfake.FakeDynamicClient) {
	var versions []schema.GroupVersion
	for _, kind := range kinds {
		versions = append(versions, kind.GroupVersion())
	}
	mapper, lists := meta.NewDefaultRESTMapper(versions), map[schema.GroupVersionResource]string{}
	for _, kind := range kinds {
		resource, _ := meta.UnsafeGuessKindToResource(kind)
		lists[resource] = kind.Kind + "List"
		mapper.Add(kind, meta.RESTScopeNamespace)
		if kind == kube.PersistentVolume {
			mapper.Add(kind, meta.RESTScopeRoot)
		}
	}
	dynamic := dynamicfake.NewSimpleDynamicClientWithCustomListKinds(runtime.NewScheme(), lists)
	return &kube.Client{Interface: fake.NewClientset(), Dynamic: dynamic, Mapper: mapper}, dynamic
}

// bench is a management cluster and a workload cluster, on a clock that advances a minute after each poll.
type bench struct {
	*testing.T
	*validators
	scene    *hook.Scene
	workload *kube.Client
	// reactions are the workload cluster's.
	reactions *dynamicfake.FakeDynamicClient
	// binds, volume and address say what the workload cluster does with the probes.
	binds   bool
	volume  string
	address map[string]any
	elapsed time.Duration
	// meanwhile runs after each poll that found something missing.
	meanwhile func()
	hidden    []string
	after     []func(context.Context) error
}

func newBench(t *testing.T, version string) *bench {
	p := healthyParts(version, "")
	b := &bench{T: t, binds: true, volume: "pvc-claim", address: map[string]any{"hostname": "balancer.invalid"}, meanwhile: func() {}}
	manager, _ := fakeClient(p.cluster.GroupVersionKind(), p.deployments[0].GroupVersionKind(), p.machines[0].GroupVersionKind(), planeKind, networkKind, kube.Deployment)
	b.workload, b.reactions = fakeClient(kube.PersistentVolumeClaim, kube.PersistentVolume, serviceKind, kube.Pod)
	b.reactions.PrependReactor("create", "*", func(action clienttesting.Action) (bool, runtime.Object, error) {
		switch object := action.(clienttesting.CreateAction).GetObject().(*kube.Object); {
		case object.GroupVersionKind() == kube.PersistentVolumeClaim && b.binds:
			object.SetUID("claim")
			object.Object["spec"], object.Object["status"] = map[string]any{"volumeName": b.volume}, map[string]any{"phase": "Bound"}
		case object.GroupVersionKind() == serviceKind:
			object.Object["status"] = map[string]any{"loadBalancer": map[string]any{"ingress": []any{b.address}}}
		}
		return false, nil, nil
	})
	b.validators = &validators{connect: func(*corev1.Secret) (*kube.Client, error) { return b.workload, nil }}
	b.scene = &hook.Scene{
		Client: manager, ID: "id", Namespace: "test", Labels: map[string]string{kube.ScenarioLabel: "id"}, Args: map[string]any{"cluster": "a"},
		Now:           func() time.Time { return time.Unix(0, 0).Add(b.elapsed) },
		Watch:         func(context.Context, *kube.Client, kube.Scope) error { return nil },
		Faked:         func(string) bool { return false },
		Wait:          b.wait,
		Hide:          func(secret string) { b.hidden = append(b.hidden, secret) },
		AfterTeardown: func(work func(context.Context) error) { b.after = append(b.after, work) },
	}
	return b
}

func (b *bench) wait(ctx context.Context, limit time.Duration, condition func() (string, error)) error {
	for end := b.elapsed + limit; ctx.Err() == nil; b.elapsed += time.Minute {
		missing, err := condition()
		if missing == "" || err != nil {
			return err
		}
		if b.elapsed >= end {
			return hook.Failf("too late: %s", missing)
		}
		b.meanwhile()
	}
	return ctx.Err()
}

func (b *bench) add(p parts) {
	for _, object := range p.all() {
		_, err := b.scene.Client.Create(b.Context(), object)
		require.NoError(b, err)
	}
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: p.name + "-kubeconfig"},
		Data:       map[string][]byte{"value": []byte("users: [{name: u, user: {token: sesame}}]")},
	}
	_, err := b.scene.Client.CoreV1().Secrets("test").Create(b.Context(), secret, metav1.CreateOptions{})
	require.NoError(b, err)
}

func (b *bench) remove(objects ...*kube.Object) {
	for _, object := range objects {
		require.NoError(b, b.scene.Client.Delete(b.Context(), object))
	}
}

// writes lists what was done to the workload cluster, as "verb resource".
func (b *bench) writes() (all []string) {
	for _, action := range b.reactions.Actions() {
		if verb := action.GetVerb(); verb != "get" && verb != "list" {
			all = append(all, verb+" "+action.GetResource().Resource)
		}
	}
	return all
}

func inBothVersions(t *testing.T, test func(t *testing.T, version string)) {
	for _, version := range []string{v1beta1, v1beta2} {
		t.Run(version, func(t *testing.T) { test(t, version) })
	}
}
