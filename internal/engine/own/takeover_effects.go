package own

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// Kinds that act on other objects in their namespace, or are acted on.
var (
	kindReplicaSet            = kube.KindOf("apps/v1", "ReplicaSet")
	kindDaemonSet             = kube.KindOf("apps/v1", "DaemonSet")
	kindControllerRevision    = kube.KindOf("apps/v1", "ControllerRevision")
	kindCronJob               = kube.KindOf("batch/v1", "CronJob")
	kindReplicationController = kube.KindOf("v1", "ReplicationController")
	kindService               = kube.KindOf("v1", "Service")
	kindEndpoints             = kube.KindOf("v1", "Endpoints")
	kindEndpointSlice         = kube.KindOf("discovery.k8s.io/v1", "EndpointSlice")
	kindResourceQuota         = kube.KindOf("v1", "ResourceQuota")
	kindLimitRange            = kube.KindOf("v1", "LimitRange")
	kindNetworkPolicy         = kube.KindOf("networking.k8s.io/v1", "NetworkPolicy")
	kindDisruptionBudget      = kube.KindOf("policy/v1", "PodDisruptionBudget")
)

// GoverningKinds act on pods that they did not create. A scenario that writes one to a shared namespace needs that namespace for itself.
var GoverningKinds = []kube.Kind{
	kindReplicaSet, kindReplicationController, kindDaemonSet, kindResourceQuota, kindLimitRange, kindNetworkPolicy, kindDisruptionBudget,
}

const (
	useOwnLabels    = "put ${{ id }} into the labels and selectors, or use the scenario's own namespace"
	useOwnName      = "put ${{ id }} into the name, or use the scenario's own namespace"
	useOwnNamespace = "use the scenario's own namespace"
	useOwnTarget    = "name an object that the scenario has created"
)

// effect is what an object would do to the objects of one kind.
type effect struct {
	// verb is the phrase for the message "it would VERB OBJECT".
	verb string
	kind kube.Kind
	// name narrows the search, and may be empty.
	name    string
	reaches func(other *kube.Object) bool
	remedy  string
	// bestEffort lets the write go on if the user may not list the kind.
	bestEffort bool
}

// effectsOnNeighbors lists what an object would do to others in its namespace.
func effectsOnNeighbors(object *kube.Object) []effect {
	return slices.Concat(effectsOfKind(object), effectsOnTargets(object), effectsOnOwners(object), effectsOfPodLabels(object))
}

func effectsOfKind(object *kube.Object) []effect {
	switch object.GroupVersionKind() {
	case kube.Pod:
		return beAdopted(object, kindReplicaSet, kindReplicationController, kindDaemonSet)
	case kindReplicaSet:
		return append(beAdopted(object, kube.Deployment), adopt(object, kube.Pod))
	case kindReplicationController:
		return []effect{adopt(object, kube.Pod)}
	case kube.Deployment:
		// A Deployment's ReplicaSets also select by the pod template hash, so they adopt no existing pods.
		return []effect{adopt(object, kindReplicaSet)}
	case kindDaemonSet:
		return []effect{adopt(object, kube.Pod), adopt(object, kindControllerRevision)}
	case kube.StatefulSet:
		return effectsOfStatefulSet(object)
	case kube.Job:
		if kube.Field[bool](object, "spec", "manualSelector") {
			return []effect{adopt(object, kube.Pod)}
		}
	case kindService:
		if isExposed(object) {
			return []effect{govern(object, "expose")}
		}
	case kindEndpoints:
		return []effect{named("take traffic from", kindService, object.GetName())}
	case kindEndpointSlice:
		if service := object.GetLabels()[discoveryv1.LabelServiceName]; service != "" {
			return []effect{named("take traffic from", kindService, service)}
		}
	case kindNetworkPolicy:
		return []effect{govern(object, "restrict the traffic of")}
	case kindDisruptionBudget:
		return []effect{govern(object, "restrict the eviction of")}
	case kindResourceQuota, kindLimitRange:
		return limitAll(kube.Pod, kube.Deployment, kube.StatefulSet, kindCronJob)
	}
	return nil
}

// effectsOfStatefulSet returns narrower effects than adopt, because a StatefulSet adopts only pods and claims whose names follow its naming pattern.
func effectsOfStatefulSet(set *kube.Object) []effect {
	pods := adopt(set, kube.Pod)
	selects := pods.reaches
	pods.reaches = func(pod *kube.Object) bool { return selects(pod) && kube.HasOrdinalName(pod, set.GetName()) }
	effects := []effect{pods, adopt(set, kindControllerRevision)}
	if len(kube.ClaimTemplates(set)) == 0 {
		return effects
	}
	usesClaim := func(claim *kube.Object) bool { return kube.UsesClaim(set, claim) }
	return append(effects, effect{verb: "take over", kind: kube.PersistentVolumeClaim, reaches: usesClaim, remedy: useOwnName})
}

// adopt returns a controller's effect on the objects that it selects and that have no controller yet.
func adopt(controller *kube.Object, kind kube.Kind) effect {
	selector := selectorOf(controller)
	return effect{verb: "adopt", kind: kind, remedy: useOwnLabels, reaches: func(other *kube.Object) bool {
		return metav1.GetControllerOfNoCopy(other) == nil && selector.Matches(labels.Set(other.GetLabels()))
	}}
}

// beAdopted returns an object's effect on the controllers that select it. They would count it as a replica, and delete one of their own.
func beAdopted(object *kube.Object, kinds ...kube.Kind) (effects []effect) {
	if metav1.GetControllerOfNoCopy(object) != nil || len(object.GetLabels()) == 0 {
		return nil
	}
	for _, kind := range kinds {
		effects = append(effects, effect{verb: "be adopted by", kind: kind, reaches: selecting(object), remedy: useOwnLabels, bestEffort: true})
	}
	return effects
}

// govern returns an object's effect on each pod that it selects, regardless of the pod's controller.
func govern(object *kube.Object, verb string) effect {
	selector := selectorOf(object)
	return effect{verb: verb, kind: kube.Pod, remedy: useOwnLabels, reaches: func(pod *kube.Object) bool {
		return !hasFinished(pod) && selector.Matches(labels.Set(pod.GetLabels()))
	}}
}

// limitAll returns the effects of a ResourceQuota or a LimitRange on the pods in its namespace, and on the workloads that will create more pods.
func limitAll(kinds ...kube.Kind) (effects []effect) {
	for _, kind := range kinds {
		effects = append(effects, effect{verb: "limit", kind: kind, remedy: useOwnNamespace, reaches: func(other *kube.Object) bool { return !hasFinished(other) }})
	}
	return effects
}

func named(verb string, kind kube.Kind, name string) effect {
	return effect{verb: verb, kind: kind, name: name, remedy: useOwnTarget, reaches: func(other *kube.Object) bool { return other.GetName() == name }}
}

// effectsOnTargets returns an autoscaler's effect on its target. Other projects' autoscalers also use scaleTargetRef, and some default to a Deployment.
func effectsOnTargets(object *kube.Object) []effect {
	field := "scaleTargetRef"
	if object.GetKind() == "VerticalPodAutoscaler" {
		field = "targetRef"
	}
	text := func(key string) string { return kube.Field[string](object, "spec", field, key) }
	if text("name") == "" {
		return nil
	}
	kind := kube.KindOf(cmp.Or(text("apiVersion"), "apps/v1"), cmp.Or(text("kind"), kube.Deployment.Kind))
	return []effect{named("scale", kind, text("name"))}
}

// effectsOnOwners returns an object's effects on its owners. A reference without controller or blockOwnerDeletion does not affect the owner.
func effectsOnOwners(object *kube.Object) (effects []effect) {
	for _, owner := range object.GetOwnerReferences() {
		if ptr.Deref(owner.Controller, false) || ptr.Deref(owner.BlockOwnerDeletion, false) {
			effects = append(effects, named("become a dependent of", kube.KindOf(owner.APIVersion, owner.Kind), owner.Name))
		}
	}
	return effects
}

// effectsOfPodLabels returns the effects of a pod's or pod template's labels. A Service that selects the labels would send traffic to the pod.
func effectsOfPodLabels(object *kube.Object) (effects []effect) {
	kube.WalkMaps(object.Object, func(fields map[string]any) {
		pod := &kube.Object{Object: fields}
		if len(kube.Field[[]any](pod, "spec", "containers")) > 0 && len(pod.GetLabels()) > 0 {
			effects = append(effects, effect{verb: "take traffic from", kind: kindService, reaches: selecting(pod), remedy: useOwnLabels, bestEffort: true})
		}
	})
	return effects
}

// effectsOnVolumes returns a claim's effect on the volume that it names, in any namespace. Deleting the claim releases the volume, and may wipe it.
func effectsOnVolumes(object *kube.Object) []effect {
	name := kube.Field[string](object, "spec", "volumeName")
	if object.GroupVersionKind() != kube.PersistentVolumeClaim || name == "" {
		return nil
	}
	isFree := func(volume *kube.Object) bool {
		return volume.GetName() == name && kube.Field[string](volume, "spec", "claimRef", "name") == ""
	}
	return []effect{{verb: "bind", kind: kube.PersistentVolume, name: name, reaches: isFree, remedy: useOwnTarget, bestEffort: true}}
}

// selecting returns a function that reports whether another object's selector matches this object.
func selecting(object *kube.Object) func(*kube.Object) bool {
	return func(other *kube.Object) bool { return selectorOf(other).Matches(labels.Set(object.GetLabels())) }
}

// selectorOf returns an object's selector. An invalid one selects nothing, and the API server will say what is wrong with it.
func selectorOf(object *kube.Object) labels.Selector {
	fields := kube.Field[map[string]any](object, "spec", "selector")
	switch kind := object.GroupVersionKind(); {
	case kind == kindNetworkPolicy:
		fields = kube.Field[map[string]any](object, "spec", "podSelector")
		if fields == nil {
			return labels.Everything()
		}
	case kind == kindReplicationController && len(fields) == 0:
		fields = map[string]any{"matchLabels": kube.Field[any](object, "spec", "template", "metadata", "labels")}
	case fields == nil, kind == kindService && len(fields) == 0:
		return labels.Nothing()
	case kind == kindService, kind == kindReplicationController:
		fields = map[string]any{"matchLabels": fields}
	}
	typed, err := kube.Typed[metav1.LabelSelector](&kube.Object{Object: fields})
	if err != nil {
		return labels.Nothing()
	}
	selector, err := metav1.LabelSelectorAsSelector(typed)
	if err != nil {
		return labels.Nothing()
	}
	return selector
}

// isExposed reports whether a Service can be reached from outside the cluster. An internal Service changes nothing for the pods that it selects.
func isExposed(service *kube.Object) bool {
	serviceType := corev1.ServiceType(kube.Field[string](service, "spec", "type"))
	return serviceType == corev1.ServiceTypeNodePort || serviceType == corev1.ServiceTypeLoadBalancer ||
		len(kube.Field[[]any](service, "spec", "externalIPs")) > 0
}

func hasFinished(pod *kube.Object) bool {
	phase := corev1.PodPhase(kube.Field[string](pod, "status", "phase"))
	return phase == corev1.PodSucceeded || phase == corev1.PodFailed
}
