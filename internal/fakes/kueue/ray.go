package kueue

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/fakes/ray"
	"github.com/seatrial-k8s/seatrial/internal/kube"
)

const (
	headPodSet      = "head"
	submitterPodSet = "submitter"
	// maxWorkerGroups is the limit in Kueue v0.19.2. The fake refuses a number between maxPodSets and this, because the releases differ there.
	maxWorkerGroups = 17
)

var rayClusters = integration{
	kind:      ray.RayCluster,
	podSets:   func(cluster *kube.Object) []podSetRef { return rayPodSets(kube.Part(cluster, "spec")) },
	ending:    func(*kube.Object) (bool, bool) { return false, false },
	isActive:  clusterIsReady,
	podsReady: clusterIsReady,
	validate:  func(cluster *kube.Object) error { return validateRaySpec(kube.Part(cluster, "spec"), "spec") },

	checksQueuedUpdatesOnly: true,
}

func clusterIsReady(cluster *kube.Object) bool {
	return kube.Field[string](cluster, "status", "state") == "ready"
}

var rayJobs = integration{
	kind: ray.RayJob,
	podSets: func(job *kube.Object) []podSetRef {
		sets := rayPodSets(kube.Part(job, "spec", "rayClusterSpec"))
		if kube.Field[string](job, "spec", "submissionMode") == "K8sJobMode" {
			sets = append(sets, submitterOf(job, sets[0]))
		}
		return sets
	},
	ending: func(job *kube.Object) (bool, bool) {
		stage := kube.Field[string](job, "status", "jobDeploymentStatus")
		return stage == "Complete" || stage == "Failed", kube.Field[string](job, "status", "jobStatus") == "SUCCEEDED"
	},
	isActive: func(job *kube.Object) bool {
		return !slices.Contains([]string{"", "Suspended"}, kube.Field[string](job, "status", "jobDeploymentStatus"))
	},
	podsReady: func(job *kube.Object) bool {
		return kube.Field[string](job, "status", "jobDeploymentStatus") == "Running"
	},
	validate: validateRayJob,

	checksQueuedUpdatesOnly: true,
}

func rayPodSets(spec *kube.Object) []podSetRef {
	sets := []podSetRef{{name: headPodSet, template: kube.Part(spec, "headGroupSpec", "template").Object, count: 1}}
	for _, group := range kube.Entries(spec, "workerGroupSpecs") {
		sets = append(sets, podSetRef{
			name: strings.ToLower(kube.Field[string](group, "groupName")), template: kube.Part(group, "template").Object,
			count: kube.Field[int64](group, "replicas") * max(kube.Field[int64](group, "numOfHosts"), 1),
		})
	}
	return sets
}

// submitterOf returns the pod set of a RayJob's submitter. If the job has no template for it, KubeRay's
// default is used. That default is written into the job on admission, to carry the node selector and tolerations.
func submitterOf(job *kube.Object, head podSetRef) podSetRef {
	set := podSetRef{name: submitterPodSet, template: kube.Part(job, "spec", "submitterPodTemplate").Object, count: 1}
	if containers := kube.Entries(&kube.Object{Object: head.template}, "spec", "containers"); set.template == nil && len(containers) > 0 {
		template, _ := kube.Untyped(kube.Kind{}, ray.DefaultSubmitter(kube.Field[string](containers[0], "image")))
		set.template = map[string]any{"spec": template.Object["spec"]}
		set.placement = func() map[string]any {
			kube.Part(job, "spec").Object["submitterPodTemplate"] = set.template
			return kube.Part(template, "spec").Object
		}
	}
	return set
}

func selectsCluster(job *kube.Object) bool {
	return len(kube.Part(job, "spec", "clusterSelector").Object) > 0
}

func validateRayJob(job *kube.Object) error {
	switch spec := kube.Part(job, "spec", "rayClusterSpec"); {
	case selectsCluster(job) && spec.Object != nil:
		return errors.New("spec.clusterSelector: a kueue managed job should not use an existing cluster")
	case selectsCluster(job):
		return nil
	case spec.Object == nil:
		return errors.New("spec.rayClusterSpec: Required value")
	case !kube.Field[bool](job, "spec", "shutdownAfterJobFinishes"):
		return errors.New("spec.shutdownAfterJobFinishes: Invalid value: false: a kueue managed job should delete the cluster after finishing")
	default:
		return validateRaySpec(spec, "spec.rayClusterSpec")
	}
}

func validateRaySpec(spec *kube.Object, path string) error {
	groups := kube.Entries(spec, "workerGroupSpecs")
	switch i := slices.IndexFunc(groups, func(g *kube.Object) bool { return kube.Field[string](g, "groupName") == headPodSet }); {
	case kube.Field[bool](spec, "enableInTreeAutoscaling"):
		return fmt.Errorf("%s.enableInTreeAutoscaling: Invalid value: true: a kueue managed job can use autoscaling only as an elastic job", path)
	case len(groups) > maxWorkerGroups:
		return fmt.Errorf("%s.workerGroupSpecs: Too many: must have at most %d items", path, maxWorkerGroups)
	case i >= 0:
		return fmt.Errorf("%s.workerGroupSpecs[%d].groupName: Forbidden: %q is reserved for the head group", path, i, headPodSet)
	}
	return nil
}
