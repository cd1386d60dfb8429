package kueue

import (
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

// priorityOf returns a job's priority, and the class that it comes from, if any. podClass is the first PriorityClass in the job's pod templates.
// It reports false if a named class does not exist.
func priorityOf(w *sim.World, job *kube.Object, podClass string) (int32, *priorityClassRef, bool) {
	if name := job.GetLabels()[priorityLabel]; name != "" {
		class := sim.Get[workloadPriorityClass](w, "", name)
		if class == nil {
			return 0, nil, false
		}
		return class.Value, &priorityClassRef{Workload.Group, priorityClass.Kind, name}, true
	}
	class := sim.Get[schedulingv1.PriorityClass](w, "", podClass)
	if podClass == "" {
		class = globalDefault(w)
	}
	if class == nil {
		return 0, nil, podClass == ""
	}
	return class.Value, &priorityClassRef{schedulingv1.GroupName, "PriorityClass", class.Name}, true
}

func globalDefault(w *sim.World) *schedulingv1.PriorityClass {
	for _, class := range sim.List[schedulingv1.PriorityClass](w) {
		if class.GlobalDefault {
			return class
		}
	}
	return nil
}

// namesOtherClass reports whether a job's label has changed from one WorkloadPriorityClass to another.
func namesOtherClass(job *kube.Object, wl *workload) bool {
	ref := wl.Spec.PriorityClassRef
	return ref != nil && ref.Group == Workload.Group && ref.Name != job.GetLabels()[priorityLabel]
}

// adoptClass gives a Workload the priority class that its job now names. It reports false if that class does not exist.
func adoptClass(w *sim.World, job *kube.Object, wl *workload) bool {
	value, ref, ok := priorityOf(w, job, "")
	if !ok || ref == nil || ref.Group != Workload.Group {
		return false
	}
	sim.Update(w, wl, func(wl *workload) {
		wl.Spec.Priority = &value
		wl.Spec.PriorityClassRef = ref
	})
	return true
}

// syncPriorities copies the value of a new or changed WorkloadPriorityClass to its Workloads.
// It leaves the Workloads of an unchanged class alone, because a user may have given one of them another priority.
func (c *controller) syncPriorities(w *sim.World) {
	values := map[types.UID]int32{}
	for _, class := range sim.List[workloadPriorityClass](w) {
		values[class.UID] = class.Value
		if value, known := c.classValues[class.UID]; known && value == class.Value {
			continue
		}
		for _, wl := range sim.List[workload](w) {
			if ref := wl.Spec.PriorityClassRef; ref != nil && ref.Group == Workload.Group && ref.Name == class.Name {
				sim.Update(w, wl, func(wl *workload) { wl.Spec.Priority = &class.Value })
			}
		}
	}
	c.classValues = values
}
