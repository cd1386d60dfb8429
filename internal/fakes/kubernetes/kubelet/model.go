// Package kubelet is the fake of the kubelets. It runs each pod through the life cycle of package node, with simulated containers.
package kubelet

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/node"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

const (
	endlessFailures = "a controller that keeps replacing pods which fail at once"
	restartOfAll    = "a restart rule with the action RestartAllContainers"
)

// Model is the fake for use with the fakes of Kubernetes' controllers. Only fakes then write to a pod.
var Model = newModel(true, options{})

// LocalModel is the fake for use with the real controller manager and scheduler, which write to pods too.
var LocalModel = newResizingModel("")

// LeanModel is like LocalModel, but cannot resize pods. Their status is then smaller, which counts where there are very many.
var LeanModel = newModel(false, options{})

// ModelFor is like LocalModel, but serves only one node. It is for a cluster whose other nodes run their pods' programs.
func ModelFor(onlyNode string) *sim.Model {
	model := newResizingModel(onlyNode)
	// The other nodes use the same life cycle, but they do report a host IP.
	writes := &model.Writes[0]
	writes.MissingFields = slices.DeleteFunc(writes.MissingFields, func(path string) bool { return path == "status.hostIP" || path == "status.hostIPs" })
	return model
}

func newResizingModel(onlyNode string) *sim.Model {
	model := newModel(false, options{onlyNode: onlyNode, resizes: true})
	writes, written := &model.Writes[0], ofEachContainer("", "allocatedResources", "resources")
	writes.Status = append(writes.Status, written...)
	writes.MissingFields = slices.DeleteFunc(writes.MissingFields, func(path string) bool { return slices.Contains(written, strings.TrimPrefix(path, "status.")) })
	writes.Conditions[string(corev1.PodResizePending)] = []string{corev1.PodReasonDeferred, corev1.PodReasonInfeasible}
	writes.MissingConditions = []string{string(corev1.PodResizeInProgress)}
	return model
}

func newModel(ownsPods bool, o options) *sim.Model {
	notReady := []string{node.ContainersNotReady, node.PodCompleted, node.PodFailed}
	return &sim.Model{
		Name: "kubelet", ComparedWith: "the documented pod life cycle, not a real kubelet",
		Watches: []kube.Kind{kube.Pod, kube.Node, kube.Secret, kube.ConfigMap},
		Writes: []sim.Writes{{
			Kind: kube.Pod, Owner: ownsPods,
			Status: append(
				ofEachContainer("", "image", "lastState", "name", "ready", "restartCount", "started", "state"),
				"message", "phase", "podIP", "podIPs", "qosClass", "reason", "startTime",
			),
			Conditions: map[string][]string{
				string(corev1.PodScheduled):              nil,
				string(corev1.PodReadyToStartContainers): nil,
				string(corev1.PodInitialized):            {node.ContainersNotInitialized, node.PodCompleted},
				string(corev1.ContainersReady):           notReady,
				string(corev1.PodReady):                  slices.Concat(notReady, []string{node.ReadinessGatesNotReady}),
			},
			MissingConditions: []string{"PodResizePending", "PodResizeInProgress"},
			MissingFields: append(
				ofEachContainer("status.", "allocatedResources", "containerID", "imageID", "resources", "state.terminated.message", "user", "volumeMounts"),
				"status.ephemeralContainerStatuses", "status.hostIP", "status.hostIPs", "status.observedGeneration",
			),
			Events: []string{
				"BackOff", "DeadlineExceeded", "Failed", "FailedMount", "FailedPostStartHook", "FailedPreStopHook", "Unhealthy",
				"NodeAffinity", "NodePorts", "PodOSNotSupported", "TaintToleration",
				"OutOfcpu", "OutOfephemeral-storage", "OutOfmemory", "OutOfnvidia.com/gpu", "OutOfpods",
			},
			MissingEvents: []string{"Pulling", "Pulled", "Created", "Started", "Killing"},
			EventMessages: []string{`secret "*" not found`, `configmap "*" not found`},
		}},
		RefusedUses: []string{endlessFailures, restartOfAll},
		Start: func(w *sim.World, _ map[string]any) (sim.Fake, error) {
			return (&kubelet{world: w, options: o, pods: map[types.UID]*podState{}}).pass, nil
		},
	}
}

// ofEachContainer returns the paths of these fields in the statuses of containers and init containers.
func ofEachContainer(prefix string, fields ...string) (paths []string) {
	for _, list := range []string{"containerStatuses", "initContainerStatuses"} {
		for _, field := range fields {
			paths = append(paths, prefix+list+"[]."+field)
		}
	}
	return paths
}
