package kueue

import (
	"reflect"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

func v1beta1(kind kube.Kind) kube.Kind {
	kind.Version = "v1beta1"
	return kind
}

func v1beta1Kinds() []sim.CustomKind {
	return []sim.CustomKind{
		{Kind: v1beta1(ResourceFlavor), Type: reflect.TypeFor[resourceFlavorV1beta1](), ClusterScoped: true},
		{Kind: v1beta1(priorityClass), Type: reflect.TypeFor[workloadPriorityClassV1beta1](), ClusterScoped: true},
		{
			Kind: v1beta1(ClusterQueue), Type: reflect.TypeFor[clusterQueueV1beta1](), ClusterScoped: true,
			ToStored:   clusterQueueToStored,
			FromStored: func(queue *kube.Object) { rename(kube.Part(queue, "spec"), "cohortName", "cohort") },
		},
		{
			Kind: v1beta1(LocalQueue), Type: reflect.TypeFor[localQueueV1beta1](),
			ToStored:   func(queue *kube.Object) { rename(kube.Part(queue, "status"), "flavorUsage", "flavorsUsage") },
			FromStored: func(queue *kube.Object) { rename(kube.Part(queue, "status"), "flavorsUsage", "flavorUsage") },
		},
		{Kind: v1beta1(Workload), Type: reflect.TypeFor[workloadV1beta1](), ToStored: workloadToStored, FromStored: workloadFromStored},
	}
}

func rename(holder *kube.Object, from, to string) {
	if value, set := holder.Object[from]; set {
		holder.Object[to] = value
		delete(holder.Object, from)
	}
}

func clusterQueueToStored(queue *kube.Object) {
	spec := kube.Part(queue, "spec")
	rename(spec, "cohort", "cohortName")
	search := kube.Part(spec, "flavorFungibility").Object
	for key, policy := range search {
		if policy == "Borrow" || policy == "Preempt" {
			search[key] = "MayStopSearch"
		}
	}
	var checks []any
	for _, name := range kube.Field[[]any](spec, "admissionChecks") {
		checks = append(checks, map[string]any{"name": name})
	}
	delete(spec.Object, "admissionChecks")
	if len(checks) > 0 {
		spec.Object["admissionChecksStrategy"] = map[string]any{"admissionChecks": checks}
	}
}

// workloadToStored converts a v1beta1 Workload to v1beta2. As Kueue does, it drops a priorityClassName that has no priorityClassSource.
func workloadToStored(wl *kube.Object) {
	spec := kube.Part(wl, "spec")
	group, _, _ := strings.Cut(kube.Field[string](spec, "priorityClassSource"), "/")
	if kind := classKinds[group]; kind != "" {
		spec.Object["priorityClassRef"] = map[string]any{"group": group, "kind": kind, "name": kube.Field[string](spec, "priorityClassName")}
	}
	delete(spec.Object, "priorityClassSource")
	delete(spec.Object, "priorityClassName")
}

func workloadFromStored(wl *kube.Object) {
	spec := kube.Part(wl, "spec")
	if ref := kube.Part(spec, "priorityClassRef"); ref.Object != nil {
		spec.Object["priorityClassName"] = kube.Field[string](ref, "name")
		spec.Object["priorityClassSource"] = kube.Field[string](ref, "group") + "/" + strings.ToLower(kube.Field[string](ref, "kind"))
	}
	delete(spec.Object, "priorityClassRef")
}

// The types below only give v1beta1 its schema. The fake itself reads every object as v1beta2.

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
