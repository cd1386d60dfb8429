package kueue

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

type resourceFlavor struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              flavorSpec `json:"spec,omitzero"`
}

type flavorSpec struct {
	NodeLabels   map[string]string   `json:"nodeLabels,omitempty" max:"8"`
	NodeTaints   []corev1.Taint      `json:"nodeTaints,omitempty" max:"8"`
	Tolerations  []corev1.Toleration `json:"tolerations,omitempty" max:"8"`
	TopologyName string              `json:"topologyName,omitempty" sim:"refused"`
}

type clusterQueue struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              clusterQueueSpec `json:"spec" default:"{}"`
	Status            queueStatus      `json:"status,omitzero"`
}

type clusterQueueSpec struct {
	ResourceGroups    []resourceGroup       `json:"resourceGroups,omitempty" max:"16"`
	CohortName        string                `json:"cohortName,omitempty" name:"subdomain"`
	QueueingStrategy  string                `json:"queueingStrategy,omitempty" default:"BestEffortFIFO" enum:"StrictFIFO|BestEffortFIFO"`
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector,omitempty"`
	FlavorFungibility fungibility           `json:"flavorFungibility,omitzero" default:"{}"`
	Preemption        preemptionPolicies    `json:"preemption,omitzero" default:"{}"`
	StopPolicy        string                `json:"stopPolicy,omitempty" default:"None" enum:"None|Hold|HoldAndDrain"`

	AdmissionChecksStrategy   map[string]any `json:"admissionChecksStrategy,omitempty" sim:"refused"`
	FairSharing               map[string]any `json:"fairSharing,omitempty" sim:"refused"`
	AdmissionScope            map[string]any `json:"admissionScope,omitempty" sim:"refused"`
	ConcurrentAdmissionPolicy map[string]any `json:"concurrentAdmissionPolicy,omitempty" sim:"refused"`
}

type resourceGroup struct {
	CoveredResources []corev1.ResourceName `json:"coveredResources" required:"true" min:"1" max:"64"`
	Flavors          []flavorQuotas        `json:"flavors" required:"true" min:"1" max:"64" key:"name"`
}

type flavorQuotas struct {
	Name      string          `json:"name" required:"true" name:"subdomain"`
	Resources []resourceQuota `json:"resources" required:"true" min:"1" max:"64" key:"name"`
}

type resourceQuota struct {
	Name           corev1.ResourceName `json:"name" required:"true"`
	NominalQuota   resource.Quantity   `json:"nominalQuota" required:"true"`
	BorrowingLimit *resource.Quantity  `json:"borrowingLimit,omitempty"`
	LendingLimit   *resource.Quantity  `json:"lendingLimit,omitempty"`
}

type fungibility struct {
	WhenCanBorrow  string `json:"whenCanBorrow,omitempty" default:"MayStopSearch" enum:"MayStopSearch|TryNextFlavor"`
	WhenCanPreempt string `json:"whenCanPreempt,omitempty" default:"TryNextFlavor" enum:"MayStopSearch|TryNextFlavor"`
	Preference     string `json:"preference,omitempty" sim:"refused"`
}

type preemptionPolicies struct {
	ReclaimWithinCohort string             `json:"reclaimWithinCohort,omitempty" default:"Never" enum:"Never|LowerPriority|Any"`
	WithinClusterQueue  string             `json:"withinClusterQueue,omitempty" default:"Never" enum:"Never|LowerPriority|LowerOrNewerEqualPriority"`
	BorrowWithinCohort  borrowWithinCohort `json:"borrowWithinCohort,omitzero" default:"{}"`
}

type borrowWithinCohort struct {
	Policy               string `json:"policy,omitempty" default:"Never" enum:"Never|LowerPriority"`
	MaxPriorityThreshold *int32 `json:"maxPriorityThreshold,omitempty" sim:"refused"`
}

// queueStatus is the status of both a ClusterQueue and a LocalQueue.
type queueStatus struct {
	queueState   `json:",inline"`
	FlavorsUsage []flavorUsage `json:"flavorsUsage,omitempty"`
}

// queueState is the part of a queue's status that is the same in all versions.
type queueState struct {
	Conditions         []metav1.Condition `json:"conditions,omitempty"`
	PendingWorkloads   int32              `json:"pendingWorkloads,omitempty"`
	ReservingWorkloads int32              `json:"reservingWorkloads,omitempty"`
	AdmittedWorkloads  int32              `json:"admittedWorkloads,omitempty"`
	FlavorsReservation []flavorUsage      `json:"flavorsReservation,omitempty"`
	FairSharing        map[string]any     `json:"fairSharing,omitempty" sim:"refused"`
}

type flavorUsage struct {
	Name      string          `json:"name"`
	Resources []resourceUsage `json:"resources"`
}

type resourceUsage struct {
	Name     corev1.ResourceName `json:"name"`
	Total    resource.Quantity   `json:"total"`
	Borrowed *resource.Quantity  `json:"borrowed,omitempty"`
}

type localQueue struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              localQueueSpec `json:"spec" default:"{}"`
	Status            queueStatus    `json:"status,omitzero"`
}

type localQueueSpec struct {
	ClusterQueue string         `json:"clusterQueue,omitempty" name:"subdomain" immutable:"true"`
	StopPolicy   string         `json:"stopPolicy,omitempty" default:"None" enum:"None|Hold|HoldAndDrain"`
	FairSharing  map[string]any `json:"fairSharing,omitempty" sim:"refused"`
}

type workloadPriorityClass struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Value             int32  `json:"value" required:"true"`
	Description       string `json:"description,omitempty" max:"2048" sim:"ignored"`
}
