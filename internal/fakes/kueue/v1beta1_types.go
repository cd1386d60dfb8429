package kueue

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// These types only give v1beta1 its schema. The fake itself reads every object as v1beta2.

type resourceFlavorV1beta1 resourceFlavor

type workloadPriorityClassV1beta1 struct {
	workloadPriorityClass `json:",inline"`
	Description           string `json:"description,omitempty" sim:"ignored"`
}

type clusterQueueV1beta1 struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		ResourceGroups    []resourceGroup       `json:"resourceGroups,omitempty" max:"16"`
		Cohort            string                `json:"cohort,omitempty" name:"subdomain"`
		QueueingStrategy  string                `json:"queueingStrategy,omitempty" default:"BestEffortFIFO" enum:"StrictFIFO|BestEffortFIFO"`
		NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector,omitempty"`
		FlavorFungibility struct {
			WhenCanBorrow  string `json:"whenCanBorrow,omitempty" default:"MayStopSearch" enum:"MayStopSearch|TryNextFlavor|Borrow"`
			WhenCanPreempt string `json:"whenCanPreempt,omitempty" default:"TryNextFlavor" enum:"MayStopSearch|TryNextFlavor|Preempt"`
			Preference     string `json:"preference,omitempty" sim:"refused"`
		} `json:"flavorFungibility,omitzero" default:"{}"`
		Preemption preemptionPolicies `json:"preemption,omitzero" default:"{}"`
		StopPolicy string             `json:"stopPolicy,omitempty" default:"None" enum:"None|Hold|HoldAndDrain"`

		AdmissionChecks         []string       `json:"admissionChecks,omitempty" sim:"refused"`
		AdmissionChecksStrategy map[string]any `json:"admissionChecksStrategy,omitempty" sim:"refused"`
		FairSharing             map[string]any `json:"fairSharing,omitempty" sim:"refused"`
		AdmissionScope          map[string]any `json:"admissionScope,omitempty" sim:"refused"`
	} `json:"spec" default:"{}"`
	Status struct {
		queueStatus            `json:",inline"`
		PendingWorkloadsStatus map[string]any `json:"pendingWorkloadsStatus,omitempty" sim:"refused"`
	} `json:"status,omitzero"`
}

type localQueueV1beta1 struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              localQueueSpec `json:"spec" default:"{}"`
	Status            struct {
		queueState  `json:",inline"`
		FlavorUsage []flavorUsage `json:"flavorUsage,omitempty"`
		Flavors     []any         `json:"flavors,omitempty" sim:"refused"`
	} `json:"status,omitzero"`
}

type workloadV1beta1 struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		PodSets             []podSet `json:"podSets" required:"true" min:"1" max:"18" key:"name"`
		QueueName           string   `json:"queueName,omitempty" name:"subdomain"`
		PriorityClassName   string   `json:"priorityClassName,omitempty" name:"subdomain"`
		PriorityClassSource string   `json:"priorityClassSource,omitempty" default:"" enum:"kueue.x-k8s.io/workloadpriorityclass|scheduling.k8s.io/priorityclass|"`
		Priority            *int32   `json:"priority,omitempty"`
		Active              *bool    `json:"active,omitempty" default:"true"`

		MaximumExecutionTimeSeconds *int32 `json:"maximumExecutionTimeSeconds,omitempty" sim:"refused"`
	} `json:"spec"`
	Status struct {
		workloadStatus `json:",inline"`
		// The misspelling is Kueue's.
		MisspeltExecutionTime *int32 `json:"accumulatedPastExexcutionTimeSeconds,omitempty" sim:"refused"`
	} `json:"status,omitzero"`
}
