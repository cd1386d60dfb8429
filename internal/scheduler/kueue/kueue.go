// Package kueue describes Kueue to the rest of Seatrial: its kinds, the status of its Workloads, and its quota rules. Kueue's fake must not import this
// package, because the code that tests the fake relies on it.
package kueue

import "github.com/seatrial-k8s/seatrial/internal/kube"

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
