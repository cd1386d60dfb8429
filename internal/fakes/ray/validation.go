package ray

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

// KubeRay limits the length of names, because it derives the names of Services from them.
const (
	maxClusterName = 53
	maxJobName     = 47
)

// templateCheck returns a webhook that validates pod templates, because the real CRD does so and the generated CRD does not.
func templateCheck[T any](kind kube.Kind) sim.Webhook {
	return sim.Webhook{
		Name: strings.ToLower(kind.Kind) + ".schema.seatrial.test", Kind: kind, OnUpdate: true, WhileStopped: true,
		Validate: func(_ *sim.World, object, _ *kube.Object) error {
			if problems := sim.ValidateTemplates[T](object); len(problems) > 0 {
				return problems.ToAggregate()
			}
			if key := sim.UnmodelledKey(kind.Group+"/", nil, object.GetAnnotations()); key != "" {
				return sim.Unmodelled("the annotation " + key)
			}
			return nil
		},
	}
}

func isValidName(name string, maxLength int) bool {
	return len(name) <= maxLength && len(validation.IsDNS1035Label(name)) == 0
}

// isValid reports whether the operator accepts the spec. The API server accepts some specs that the operator does not.
func (s *clusterSpec) isValid() bool {
	if !s.Head.isValid() || len(s.Head.Template.Spec.Containers) == 0 || s.Head.RayStartParams["redis-username"] != "" {
		return false
	}
	if timeout := s.AutoscalerOptions.IdleTimeoutSeconds; timeout != nil && *timeout < 0 {
		return false
	}
	return !slices.ContainsFunc(s.Head.Template.Spec.Containers[0].Env, needsOtherOptions) &&
		!slices.ContainsFunc(s.Workers, func(g workerGroup) bool { return !g.isValid() })
}

// needsOtherOptions reports whether an environment variable of the head is valid only with fault tolerance or the autoscaler.
func needsOtherOptions(variable corev1.EnvVar) bool {
	switch variable.Name {
	case "RAY_REDIS_ADDRESS", "REDIS_USERNAME":
		return true
	case "RAY_enable_autoscaler_v2":
		return variable.Value == "1" || variable.Value == "true"
	}
	return false
}

func (g workerGroup) isValid() bool {
	return g.nodeOptions.isValid() && len(g.Template.Spec.Containers) > 0 && 0 <= g.MinReplicas && g.MinReplicas <= g.MaxReplicas
}

func (o nodeOptions) isValid() bool {
	_, labelsAsParameter := o.RayStartParams["labels"]
	resourcesTwice := len(o.Resources) > 0 &&
		slices.ContainsFunc([]string{"num-cpus", "num-gpus", "memory", "resources"}, func(key string) bool { return o.RayStartParams[key] != "" })
	return !labelsAsParameter && !resourcesTwice && len(metavalidation.ValidateLabels(o.Labels, nil)) == 0
}

// unmodelled says what the fake does not model in a spec that is valid, or returns "".
func (s *clusterSpec) unmodelled() string {
	serviceTypes := []corev1.ServiceType{"", corev1.ServiceTypeClusterIP, corev1.ServiceTypeNodePort, corev1.ServiceTypeLoadBalancer}
	switch {
	case !slices.Contains(serviceTypes, s.Head.ServiceType):
		return otherServiceTypes
	case slices.ContainsFunc(s.Workers, func(g workerGroup) bool { return g.Priority != 0 }):
		return groupPriorities
	}
	return ""
}
