// Package kueue describes Kueue to the rest of Seatrial: its kinds, the status of its Workloads, and its quota rules. Kueue's fake must not import this
// package, because the code that tests the fake relies on it.
package kueue

import (
	"cmp"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// Name is the name of Kueue's component, and Title is its name in messages.
const (
	Name  = "kueue"
	Title = "Kueue"
)

// Group is the API group of Kueue's objects.
const Group = "kueue.x-k8s.io"

// The labels by which a job chooses its LocalQueue and its WorkloadPriorityClass.
const (
	QueueLabel    = Group + "/queue-name"
	PriorityLabel = Group + "/priority-class"
)

// Kueue's kinds, in the version that Seatrial writes.
var (
	Workload              = Kind("Workload")
	LocalQueue            = Kind("LocalQueue")
	ClusterQueue          = Kind("ClusterQueue")
	Cohort                = Kind("Cohort")
	ResourceFlavor        = Kind("ResourceFlavor")
	AdmissionCheck        = Kind("AdmissionCheck")
	WorkloadPriorityClass = Kind("WorkloadPriorityClass")
)

// Kind returns one of Kueue's kinds in v1beta2.
func Kind(name string) kube.Kind { return kube.KindOf(Group+"/v1beta2", name) }

// IsWorkload reports whether a kind is Kueue's Workload, in any version.
func IsWorkload(kind kube.Kind) bool { return kind.GroupKind() == Workload.GroupKind() }

// IsClusterScoped reports whether a kind is one of Kueue's, and has no namespace.
func IsClusterScoped(kind kube.Kind) bool {
	return kind.Group == Group && kind.Kind != LocalQueue.Kind && kind.Kind != Workload.Kind
}

// IsAdmitted reports whether a Workload may run. The Workload may be nil.
func IsAdmitted(workload *kube.Object) bool { return kube.IsTrue(workload, "Admitted") }

// PendingReason returns Kueue's reason why a Workload has no quota. The Workload may be nil. It returns "" until Kueue has tried the Workload, and also if
// another Workload took the quota in the same scheduling cycle, because Kueue then retries at once.
func PendingReason(workload *kube.Object) string {
	reserved := kube.ConditionOf(workload, "QuotaReserved")
	isUndecided := reserved.Reason == "PendingEvaluation" || reserved.Reason == "OnHold" || strings.Contains(reserved.Message, "no longer fits")
	if reserved.Status != metav1.ConditionFalse || isUndecided {
		return ""
	}
	return cmp.Or(reserved.Message, reserved.Reason)
}

// IsPreempting reports whether a pending reason says that Kueue waits for the work that it has evicted.
func IsPreempting(reason string) bool { return strings.Contains(reason, "Pending the preemption") }

// ClusterQueueOf returns the ClusterQueue in which a Workload has reserved quota, or "".
func ClusterQueueOf(workload *kube.Object) string {
	return kube.Field[string](workload, "status", "admission", "clusterQueue")
}

// Assignments returns the podSetAssignments of a Workload's admission.
func Assignments(workload *kube.Object) []*kube.Object {
	return kube.Entries(workload, "status", "admission", "podSetAssignments")
}

// Reserved sums the quota that Kueue has reserved for some Workloads.
func Reserved(workloads ...*kube.Object) map[FlavorResource]resource.Quantity {
	total := map[FlavorResource]resource.Quantity{}
	for _, workload := range workloads {
		for _, set := range Assignments(workload) {
			for name, amount := range kube.Field[map[string]any](set, "resourceUsage") {
				fr := FlavorResource{kube.Field[string](set, "flavors", name), corev1.ResourceName(name)}
				// The API server has validated the amount, which is a string or a number.
				sum, _ := resource.ParseQuantity(fmt.Sprint(amount))
				sum.Add(total[fr])
				total[fr] = sum
			}
		}
	}
	return total
}
