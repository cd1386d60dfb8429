package kueue

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/seatrial-k8s/seatrial/internal/sim"
)

// maxPodSets is the limit on pod sets in Kueue v0.17.8. The CRD's schema enforces the higher limit of v0.19.2.
const maxPodSets = 8

// classKinds maps an API group to its kind of priority class.
var classKinds = map[string]string{Workload.Group: priorityClass.Kind, schedulingv1.GroupName: "PriorityClass"}

func validateWorkload(wl, old *workload) error {
	var found problems
	if ref := wl.Spec.PriorityClassRef; ref != nil {
		found.invalidIf(wl.Spec.Priority == nil, specPath, field.OmitValueType{}, "priority should not be nil when priorityClassRef is set")
		found.invalidIf(ref.Kind != classKinds[ref.Group], specPath.Child("priorityClassRef"), ref.Kind,
			"only the "+classKinds[ref.Group]+" kind is allowed for the "+ref.Group+" group")
	}
	for i, set := range wl.Spec.PodSets {
		path := specPath.Child("podSets").Index(i).Child("template", "spec")
		found.checkRequests(set.Template.Spec.InitContainers, path.Child("initContainers"))
		found.checkRequests(set.Template.Spec.Containers, path.Child("containers"))
	}
	if old != nil && old.is(quotaReserved) {
		if fewerPods(wl, old) {
			return sim.Unmodelled(shrunkWorkload)
		}
		found.checkReservedSpec(wl.Spec, old.Spec)
	}
	if len(found.ErrorList) > 0 {
		return found.ToAggregate()
	}
	return unmodelledWorkload(wl)
}

func (p *problems) checkRequests(containers []corev1.Container, path *field.Path) {
	for i, container := range containers {
		_, asksForPods := container.Resources.Requests[corev1.ResourcePods]
		p.invalidIf(asksForPods, path.Index(i).Child("resources", "requests").Key("pods"), "pods", "the key is reserved for internal kueue use")
	}
}

// checkReservedSpec checks a change to a Workload that holds quota.
func (p *problems) checkReservedSpec(spec, old workloadSpec) {
	const reason = " is immutable while workload quota reserved"
	omitted := field.OmitValueType{}
	p.invalidIf(!equality.Semantic.DeepEqual(spec.PodSets, old.PodSets), specPath.Child("podSets"), omitted, apivalidation.FieldImmutableErrorMsg)
	p.invalidIf(spec.QueueName != old.QueueName, specPath, omitted, "queueName"+reason)
	ref, was := spec.PriorityClassRef, old.PriorityClassRef
	p.invalidIf((ref == nil) != (was == nil), specPath, omitted, "priorityClassRef"+reason)
	if ref == nil || was == nil {
		return
	}
	p.invalidIf(ref.Group != was.Group, specPath, omitted, "priorityClassRef.group"+reason)
	p.invalidIf(ref.Kind != was.Kind, specPath, omitted, "priorityClassRef.kind"+reason)
	p.invalidIf(ref.Group == schedulingv1.GroupName && ref.Name != was.Name, specPath, omitted,
		"priorityClassRef.name is immutable for scheduling.k8s.io/priorityclass while workload quota reserved")
}

func fewerPods(wl, old *workload) bool {
	return slices.ContainsFunc(wl.Spec.PodSets, func(set podSet) bool {
		return slices.ContainsFunc(old.Spec.PodSets, func(was podSet) bool { return was.Name == set.Name && set.Count < was.Count })
	})
}
