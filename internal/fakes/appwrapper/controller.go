package appwrapper

import (
	"errors"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/seatrial-k8s/seatrial/internal/fakes/ray"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/match"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

// Conditions of an AppWrapper that Kueue reads.
const (
	QuotaReserved     = "QuotaReserved"
	ResourcesDeployed = "ResourcesDeployed"
	PodsReady         = "PodsReady"
)

const unhealthy = "Unhealthy"

// Reasons of the conditions, besides the names of phases.
const (
	enoughPods       = "SufficientPodsReady"
	tooFewPods       = "InsufficientPodsReady"
	missingComponent = "MissingComponent"
)

// The real controller resets an AppWrapper whose pods are missing for admissionGrace, or pending for warmupGrace.
const (
	admissionGrace = time.Minute
	warmupGrace    = 5 * time.Minute
)

func pass(w *sim.World) {
	for _, wrapper := range sim.List[appWrapper](w) {
		if sim.UnmodelledKey(annotationPrefix, []string{warmupAnnotation}, wrapper.Annotations) != "" {
			w.Refuse(wrapper, otherAnnotations)
		}
		reconcile(w, wrapper)
	}
}

// reconcile moves an AppWrapper to its next phase. It does that phase's work only once the status shows the phase.
func reconcile(w *sim.World, wrapper *appWrapper) {
	existing := componentsOf(w, wrapper)
	found := countResources(w, wrapper, len(existing))
	next := nextPhase(wrapper.Status.Phase, wrapper.Spec.Suspend && !w.HasFault(ignoreSuspend), found)
	switch {
	case wrapper.DeletionTimestamp != nil && found.isEmpty():
		w.SetFinalizer(wrapper, finalizer, false)
		return
	case wrapper.DeletionTimestamp != nil:
		next = terminating
	case next == suspending && w.HasFault(keepWrapped):
		next = suspended
	case next == resuming && !w.SetFinalizer(wrapper, finalizer, true):
		return
	case next == failed && !isResyncDue(w, wrapper):
		return
	}
	updated := sim.UpdateStatus(w, wrapper, func(a *appWrapper) { a.report(next, found, metav1.NewTime(w.Now())) })
	if updated != wrapper {
		// The status changed, or the write failed. The next pass continues from there.
		return
	}
	switch next {
	case resuming:
		createComponents(w, wrapper, existing)
	case running:
		refuseReset(w, wrapper, found)
		if slices.ContainsFunc(slices.Collect(maps.Values(existing)), hasFailed) {
			w.Refuse(wrapper, resets)
		}
	case suspending, failed, terminating:
		for _, component := range existing {
			w.Delete(component)
		}
	default:
	}
}

// isResyncDue reports whether the real controller may have noticed a missing component.
// It does not watch components, and it reconciles an AppWrapper whose pods are ready only once a minute.
func isResyncDue(w *sim.World, wrapper *appWrapper) bool {
	ready := meta.FindStatusCondition(wrapper.Status.Conditions, PodsReady)
	return ready == nil || ready.Status != metav1.ConditionTrue || w.Reached(ready.LastTransitionTime.Add(time.Minute))
}

// componentsOf returns the components that exist, by their index.
func componentsOf(w *sim.World, wrapper *appWrapper) map[int]*kube.Object {
	existing := map[int]*kube.Object{}
	for i, component := range wrapper.Spec.Components {
		template := &kube.Object{Object: component.Template}
		for _, object := range w.Objects(template.GroupVersionKind()) {
			named := object.GetName() == template.GetName() || template.GetName() == "" && object.GetGenerateName() == template.GetGenerateName()
			if named && metav1.IsControlledBy(object, wrapper) {
				existing[i] = object
			}
		}
	}
	return existing
}

func countResources(w *sim.World, wrapper *appWrapper, components int) resourceCounts {
	found := resourceCounts{components: components, wantedComponents: len(wrapper.Spec.Components), pods: map[corev1.PodPhase]int64{}}
	for _, component := range Components(w.Object(wrapper.UID)) {
		for _, set := range PodSets(component) {
			found.wantedPods += set.Count
		}
	}
	for _, pod := range sim.List[corev1.Pod](w) {
		if pod.Namespace == wrapper.Namespace && pod.Labels[wrapperLabel] == wrapper.Name {
			found.pods[pod.Status.Phase]++
		}
	}
	return found
}

// report sets the phase and the conditions. As in the real controller, a condition keeps its reason until its status changes.
func (a *appWrapper) report(next phase, found resourceCounts, now metav1.Time) {
	entered := a.Status.Phase != next
	a.Status.Phase = next
	if next == suspended && len(a.Status.Conditions) == 0 {
		return
	}
	// Entering one of these phases sets the reason of each condition, even if its status does not change.
	overwritesReasons := entered && (next == resuming || next == succeeded)
	set := func(name string, value bool, reason string) {
		status := sim.ConditionStatus(value)
		if overwritesReasons || !meta.IsStatusConditionPresentAndEqual(a.Status.Conditions, name, status) {
			meta.SetStatusCondition(&a.Status.Conditions, metav1.Condition{Type: name, Status: status, Reason: reason, LastTransitionTime: now})
		}
	}
	set(QuotaReserved, holdsQuota(next, found), string(next))
	set(ResourcesDeployed, holdsQuota(next, found) || next == succeeded, string(next))
	switch {
	case next == resuming, next == suspended:
		set(PodsReady, false, string(next))
		set(unhealthy, false, string(next))
	case next == running && found.podsReady():
		set(PodsReady, true, enoughPods)
	case next == running:
		set(PodsReady, false, tooFewPods)
	case next == failed:
		set(unhealthy, true, missingComponent)
	}
}

// refuseReset ends the scenario where the real controller would reset the AppWrapper, which the fake does not model.
func refuseReset(w *sim.World, wrapper *appWrapper, found resourceCounts) {
	grace := admissionGrace
	if found.allPods() >= found.wantedPods {
		grace = warmupGrace
		if given, err := time.ParseDuration(wrapper.Annotations[warmupAnnotation]); err == nil {
			grace = given
		}
	}
	deployed := meta.FindStatusCondition(wrapper.Status.Conditions, ResourcesDeployed).LastTransitionTime
	if found.pods[corev1.PodFailed] > 0 || !found.podsReady() && w.Reached(deployed.Add(grace)) {
		w.Refuse(wrapper, resets)
	}
}

func hasFailed(component *kube.Object) bool {
	return component.GroupVersionKind() == kube.Job && match.Condition(component.Object, "Failed") ||
		component.GroupVersionKind() == ray.RayJob && kube.Field[string](component, "status", "jobStatus") == "FAILED"
}

// refuseFailedCreation ends the scenario where the real controller would fail the AppWrapper, or reset it.
func refuseFailedCreation(w *sim.World, wrapper *appWrapper, err error) {
	since := meta.FindStatusCondition(wrapper.Status.Conditions, ResourcesDeployed).LastTransitionTime
	if apierrors.IsInvalid(err) || apierrors.IsAlreadyExists(err) || meta.IsNoMatchError(err) || w.Reached(since.Add(admissionGrace)) {
		w.Refuse(wrapper, invalidComponents)
	}
}

func createComponents(w *sim.World, wrapper *appWrapper, existing map[int]*kube.Object) {
	for i, component := range Components(w.Object(wrapper.UID).DeepCopy()) {
		object := templateOf(component)
		if existing[i] != nil || w.HasFault(noRayRights) && object.GroupVersionKind() == ray.RayCluster {
			continue
		}
		label := map[string]string{wrapperLabel: wrapper.Name}
		for n, set := range PodSets(component) {
			var info podSetInfo
			if infos := wrapper.Spec.Components[i].PodSetInfos; n < len(infos) {
				info = infos[n]
			}
			if err := info.addTo(set.Template, label); err != nil {
				w.Logf("the pod set %s of %s: %v", set.Path, wrapper.Name, err)
				return
			}
		}
		kube.AddLabels(object, label)
		object.SetNamespace(wrapper.Namespace)
		object.SetOwnerReferences(w.ControlledBy(wrapper))
		if _, err := w.CreateObject(object); err != nil {
			refuseFailedCreation(w, wrapper, err)
		}
	}
}

func (info podSetInfo) addTo(template map[string]any, wrapperLabels map[string]string) error {
	add := func(entries map[string]string, path ...string) error {
		all, _, err := unstructured.NestedStringMap(template, path...)
		if err != nil || len(entries) == 0 {
			return err
		}
		return unstructured.SetNestedStringMap(template, labels.Merge(all, entries), path...)
	}
	problems := []error{
		add(info.Labels, "metadata", "labels"), add(wrapperLabels, "metadata", "labels"),
		add(info.Annotations, "metadata", "annotations"), add(info.NodeSelector, "spec", "nodeSelector"),
	}
	for _, toleration := range info.Tolerations {
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&toleration)
		all, _ := valueAt(template, "spec.tolerations").([]any)
		problems = append(problems, err, unstructured.SetNestedSlice(template, append(all, fields), "spec", "tolerations"))
	}
	return errors.Join(problems...)
}
