// Package appwrapper is the fake of the AppWrapper controller, whose API is workload.codeflare.dev/v1beta2.
package appwrapper

import (
	"reflect"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/fakes/ray"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

// Kind is the AppWrapper.
var Kind = kube.KindOf("workload.codeflare.dev/v1beta2", "AppWrapper")

const (
	wrapperLabel     = "workload.codeflare.dev/appwrapper"
	finalizer        = "workload.codeflare.dev/finalizer"
	annotationPrefix = "workload.codeflare.dev.appwrapper/"
	warmupAnnotation = annotationPrefix + "warmupGracePeriodDuration"
)

// The uses that the fake refuses, in addition to the fields that are tagged as refused.
const (
	resets            = "the reset of an AppWrapper whose pods fail or do not start in time"
	invalidComponents = "an AppWrapper with a component that cannot be created"
	otherAnnotations  = "annotations under " + annotationPrefix + " other than warmupGracePeriodDuration"
)

var (
	noRayRights = &sim.Fault{
		Name: "no-rights-on-rayclusters", Description: "The controller may not create RayClusters, so a wrapped one never appears.",
		Upstream: "the CodeFlare stack bound that role to the wrong subject until August 2023",
	}
	ignoreSuspend = &sim.Fault{Name: "ignore-suspend", Description: "A new AppWrapper creates its components although it is suspended."}
	keepWrapped   = &sim.Fault{Name: "keep-components", Description: "An AppWrapper that is suspended again gives up its quota and keeps its components."}
)

// Model describes the fake.
var Model = &sim.Model{
	Name: "appwrapper", ComparedWith: "AppWrapper v1.2.3",
	Kinds:       []sim.CustomKind{{Kind: Kind, Type: reflect.TypeFor[appWrapper]()}},
	Watches:     []kube.Kind{Kind, kube.Pod, kube.Job, kube.Deployment, ray.RayCluster, ray.RayJob},
	RefusedUses: []string{resets, invalidComponents, otherAnnotations},
	Writes:      writes,
	Faults:      []*sim.Fault{noRayRights, ignoreSuspend, keepWrapped},
	Webhooks: []sim.Webhook{{
		Name: "vappwrapper.workload.codeflare.dev", Kind: Kind, OnUpdate: true,
		Validate:     func(_ *sim.World, wrapper, old *kube.Object) error { return validate(wrapper, old) },
		WrappedKinds: wrappedKinds,
	}},
	Start: sim.Stateless(pass),
}

var writes = []sim.Writes{{
	Kind: Kind, Status: []string{"phase"},
	Conditions: map[string][]string{
		QuotaReserved:     {string(resuming), string(suspended), string(succeeded), string(failed), string(terminating)},
		ResourcesDeployed: {string(resuming), string(suspended), string(succeeded), string(failed), string(terminating)},
		PodsReady:         {string(resuming), string(suspended), enoughPods, tooFewPods},
		unhealthy:         {string(resuming), missingComponent},
	},
	MissingConditions: []string{"DeletingResources"},
	MissingFields:     []string{"status.conditions[].message", "metadata.labels[workload.codeflare.dev/user]", "metadata.labels[workload.codeflare.dev/userid]"},
}}

type appWrapper struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`
	Spec              struct {
		Components []wrapped `json:"components" required:"true"`
		Suspend    bool      `json:"suspend,omitempty"`
		ManagedBy  any       `json:"managedBy,omitempty" sim:"refused"`
	} `json:"spec"`
	Status struct {
		Phase      phase              `json:"phase,omitempty"`
		Conditions []metav1.Condition `json:"conditions,omitempty"`

		ComponentStatus any `json:"componentStatus,omitempty" sim:"refused"`
		ResettingCount  any `json:"resettingCount,omitempty" sim:"refused"`
	} `json:"status,omitzero"`
}

type wrapped struct {
	Template    map[string]any    `json:"template" required:"true" embedded:"true"`
	PodSets     []declaredPodSet  `json:"podSets,omitempty"`
	PodSetInfos []podSetInfo      `json:"podSetInfos,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty" sim:"ignored"`
}

type declaredPodSet struct {
	Path        string            `json:"path" required:"true"`
	Replicas    *int32            `json:"replicas,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty" sim:"ignored"`
}

// podSetInfo has the labels, annotations and placement that Kueue adds to the pods that it admits.
type podSetInfo struct {
	Labels          map[string]string   `json:"labels,omitempty"`
	Annotations     map[string]string   `json:"annotations,omitempty"`
	NodeSelector    map[string]string   `json:"nodeSelector,omitempty"`
	Tolerations     []corev1.Toleration `json:"tolerations,omitempty"`
	SchedulingGates any                 `json:"schedulingGates,omitempty" sim:"refused"`
}
