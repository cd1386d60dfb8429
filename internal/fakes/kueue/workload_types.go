package kueue

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

type workload struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              workloadSpec   `json:"spec"`
	Status            workloadStatus `json:"status,omitzero"`
}

type workloadSpec struct {
	PodSets          []podSet          `json:"podSets,omitempty" min:"1" max:"18" key:"name"`
	QueueName        string            `json:"queueName,omitempty" name:"subdomain"`
	PriorityClassRef *priorityClassRef `json:"priorityClassRef,omitempty"`
	Priority         *int32            `json:"priority,omitempty"`
	Active           *bool             `json:"active,omitempty" default:"true"`

	MaximumExecutionTimeSeconds *int32 `json:"maximumExecutionTimeSeconds,omitempty" sim:"refused"`
	PreemptionGates             []any  `json:"preemptionGates,omitempty" sim:"refused"`
}

type priorityClassRef struct {
	Group string `json:"group" required:"true" enum:"kueue.x-k8s.io|scheduling.k8s.io"`
	Kind  string `json:"kind" required:"true" enum:"WorkloadPriorityClass|PriorityClass"`
	Name  string `json:"name" required:"true" name:"subdomain"`
}

type podSet struct {
	Name     string                 `json:"name,omitempty" default:"main" name:"label"`
	Template corev1.PodTemplateSpec `json:"template" required:"true"`
	Count    int32                  `json:"count" default:"1" min:"0"`

	MinCount        *int32         `json:"minCount,omitempty" sim:"refused"`
	TopologyRequest map[string]any `json:"topologyRequest,omitempty" sim:"refused"`
}

type workloadStatus struct {
	Conditions      []metav1.Condition `json:"conditions,omitempty"`
	Admission       *admission         `json:"admission,omitempty"`
	ReclaimablePods []reclaimablePods  `json:"reclaimablePods,omitempty"`
	SchedulingStats schedulingStats    `json:"schedulingStats,omitzero"`

	RequeueState          map[string]any `json:"requeueState,omitempty" sim:"refused"`
	AdmissionChecks       []any          `json:"admissionChecks,omitempty" sim:"refused"`
	ResourceRequests      []any          `json:"resourceRequests,omitempty" sim:"refused"`
	PastExecutionTime     *int32         `json:"accumulatedPastExecutionTimeSeconds,omitempty" sim:"refused"`
	NominatedClusterNames []string       `json:"nominatedClusterNames,omitempty" sim:"refused"`
	ClusterName           string         `json:"clusterName,omitempty" sim:"refused"`
	UnhealthyNodes        []any          `json:"unhealthyNodes,omitempty" sim:"refused"`
	PreemptionGates       []any          `json:"preemptionGates,omitempty" sim:"refused"`
}

type admission struct {
	ClusterQueue      string             `json:"clusterQueue"`
	PodSetAssignments []podSetAssignment `json:"podSetAssignments"`
}

type podSetAssignment struct {
	Name          string                         `json:"name"`
	Flavors       map[corev1.ResourceName]string `json:"flavors,omitempty"`
	ResourceUsage corev1.ResourceList            `json:"resourceUsage,omitempty"`
	Count         int32                          `json:"count"`

	TopologyAssignment     map[string]any `json:"topologyAssignment,omitempty" sim:"refused"`
	DelayedTopologyRequest string         `json:"delayedTopologyRequest,omitempty" sim:"refused"`
}

type reclaimablePods struct {
	Name  string `json:"name"`
	Count int32  `json:"count"`
}

type schedulingStats struct {
	Evictions []evictionCount `json:"evictions,omitempty"`
}

type evictionCount struct {
	Reason          string `json:"reason"`
	UnderlyingCause string `json:"underlyingCause"`
	Count           int32  `json:"count"`
}

// A Workload's conditions.
const (
	quotaReserved = "QuotaReserved"
	admitted      = "Admitted"
	evicted       = "Evicted"
	preempted     = "Preempted"
	requeued      = "Requeued"
	finished      = "Finished"
)

// Reasons of those conditions.
const (
	pending             = "Pending"
	inadmissible        = "Inadmissible"
	deactivated         = "Deactivated"
	clusterQueueStopped = "ClusterQueueStopped"
	localQueueStopped   = "LocalQueueStopped"
)

func (wl *workload) is(condition string) bool {
	return meta.IsStatusConditionTrue(wl.Status.Conditions, condition)
}

func (wl *workload) isActive() bool { return wl.Spec.Active == nil || *wl.Spec.Active }

// podsOf returns the number of a set's pods that still need quota.
func (wl *workload) podsOf(set podSet) int32 {
	for _, done := range wl.Status.ReclaimablePods {
		if done.Name == set.Name {
			return max(set.Count-done.Count, 0)
		}
	}
	return set.Count
}
