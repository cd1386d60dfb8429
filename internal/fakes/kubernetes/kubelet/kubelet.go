package kubelet

import (
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/fakes/kubernetes/accounts"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/node"
	"github.com/seatrial-k8s/seatrial/internal/node/pretend"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

// kubelet serves all nodes of a world. It is also the pretend.Node of their pods.
type kubelet struct {
	world *sim.World
	options
	admissions node.Admissions
	pods       map[types.UID]*podState
	podIPs     int
	// failures counts, for each controller, the passes in which one of its pods failed. It is reset when the clock moves past failuresAt.
	failures   map[types.UID]int
	failuresAt time.Time
}

type options struct {
	// onlyNode, if set, is the only node that the fake serves.
	onlyNode string
	resizes  bool
}

type podState struct {
	life *node.Pod
	// synced is the last state of the pod that needed no work. The pod is skipped until it changes, or until next if that is set.
	synced *corev1.Pod
	next   time.Time
}

func (k *kubelet) pass(w *sim.World) {
	for uid, state := range k.pods {
		if w.Object(uid) == nil {
			state.life.Abort()
			delete(k.pods, uid)
		}
	}
	failed := map[types.UID]*corev1.Pod{}
	for _, pod := range sim.List[corev1.Pod](w) {
		if k.isSynced(pod) || !k.serves(pod) {
			continue
		}
		written := k.sync(w, pod)
		failedAtOnce := pod.Status.StartTime == nil && written != nil && written.Status.Phase == corev1.PodFailed
		if owner := metav1.GetControllerOfNoCopy(pod); owner != nil && failedAtOnce {
			failed[owner.UID] = written
		}
	}
	k.refuseEndlessFailures(w, failed)
}

// isSynced reports whether the pod is unchanged and none of its timers is due. That is true of most pods in most passes.
func (k *kubelet) isSynced(pod *corev1.Pod) bool {
	state := k.pods[pod.UID]
	return state != nil && state.synced == pod && (state.next.IsZero() || !k.world.Reached(state.next))
}

// serves reports whether the fake runs a pod. It returns false while the pod's node is not ready, because that node's kubelet is down.
func (k *kubelet) serves(pod *corev1.Pod) bool {
	host := sim.Get[corev1.Node](k.world, "", pod.Spec.NodeName)
	return host != nil && capacity.Ready(host) && pod.Labels[kube.ControllerLabel] == "" && (k.onlyNode == "" || host.Name == k.onlyNode)
}

// sync advances a pod through its life cycle. It returns the pod's new state, or nil if the status could not be written.
func (k *kubelet) sync(w *sim.World, pod *corev1.Pod) *corev1.Pod {
	if err := pretend.Check(pod); err != nil && pod.DeletionTimestamp == nil {
		w.FailScenario(pod, err)
		return nil
	}
	state := k.stateOf(pod)
	state.synced = nil
	for {
		now := w.Now()
		result := state.life.Sync(pod, now)
		for _, event := range result.Events {
			w.Event(pod, event.Type, event.Reason, event.Message)
		}
		if pod = sim.UpdateStatus(w, pod, func(p *corev1.Pod) { state.life.SetStatus(p, now) }); pod == nil {
			return nil
		}
		switch {
		case node.NeedsRemoval(pod):
			w.Kill(pod)
		case !result.Next.IsZero() && w.Reached(result.Next):
			continue
		case !result.Blocked:
			state.synced, state.next = pod, result.Next
		}
		return pod
	}
}

func (k *kubelet) stateOf(pod *corev1.Pod) *podState {
	if k.pods[pod.UID] == nil {
		if slices.ContainsFunc(slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers), func(c corev1.Container) bool { return node.RestartsAllContainers(&c) }) {
			k.world.RefuseWithoutCluster(pod, restartOfAll)
		}
		k.podIPs++
		// The addresses come from the range for benchmarks, 198.18.0.0/15, which is not routed.
		options := node.Options{PodIP: fmt.Sprintf("198.18.%d.%d", k.podIPs/250%250, k.podIPs%250+1)}
		if k.resizes {
			options.Resize = func(pod *corev1.Pod) *node.Rejection {
				return k.admissions.Resize(sim.Get[corev1.Node](k.world, "", pod.Spec.NodeName), pod)
			}
		}
		k.pods[pod.UID] = &podState{life: node.NewPod(pod, pretend.Runner{Node: k, Pod: pod}, options)}
	}
	return k.pods[pod.UID]
}

// refuseEndlessFailures refuses a controller whose pods keep failing as soon as they are bound. failed has such pods by their controller's UID.
// A ReplicaSet replaces such a pod at once, so virtual time would never advance.
func (k *kubelet) refuseEndlessFailures(w *sim.World, failed map[types.UID]*corev1.Pod) {
	const limit = 20
	if now := w.Now(); !now.Equal(k.failuresAt) {
		k.failures, k.failuresAt = map[types.UID]int{}, now
	}
	for owner, pod := range failed {
		if k.failures[owner]++; k.failures[owner] == limit {
			w.Refuse(pod, endlessFailures)
		}
	}
}

// Admit checks the pod against its node.
func (k *kubelet) Admit(pod *corev1.Pod) error {
	if sim.IsTenant(pod) {
		k.admissions.Assume(pod)
	}
	rejection := k.admissions.Admit(sim.Get[corev1.Node](k.world, "", pod.Spec.NodeName), pod)
	if rejection == nil {
		return nil
	}
	// Check again with the latest Node, because a real scheduler may have seen a change that this world's watch has not delivered yet.
	if latest, err := k.world.Client().CoreV1().Nodes().Get(k.world.Context(), pod.Spec.NodeName, metav1.GetOptions{}); err == nil {
		return k.admissions.Admit(latest, pod)
	}
	return rejection
}

// Release frees the pod's resources on its node.
func (k *kubelet) Release(pod *corev1.Pod) { k.admissions.Release(pod.UID) }

// Keys returns the keys of a ConfigMap or a Secret.
func (k *kubelet) Keys(kind, namespace, name string) (keys []string, found bool) {
	if kind == kube.Secret.Kind {
		if secret := sim.Get[corev1.Secret](k.world, namespace, name); secret != nil {
			return slices.Collect(maps.Keys(secret.Data)), true
		}
		return nil, false
	}
	if configMap := sim.Get[corev1.ConfigMap](k.world, namespace, name); configMap != nil {
		return slices.AppendSeq(slices.Collect(maps.Keys(configMap.Data)), maps.Keys(configMap.BinaryData)), true
	}
	// Kubernetes puts the ConfigMap with the root CA into every namespace.
	return []string{corev1.ServiceAccountRootCAKey}, name == accounts.RootCA
}
