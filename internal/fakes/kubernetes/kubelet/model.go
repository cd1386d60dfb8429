// Package kubelet is the fake of the nodes' agents. It runs no container, and only writes the status that one would have.
package kubelet

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

// Model is the fake beside the fakes of Kubernetes' controllers. Together they are all that writes to a pod.
var Model = newModel(true, "")

// LocalModel is the fake beside the real controller manager and scheduler, which write to pods too.
var LocalModel = newModel(false, "")

// ModelFor is LocalModel for one node, on a cluster whose other nodes run their pods' programs.
func ModelFor(node string) *sim.Model {
	model := newModel(false, node)
	// The other nodes' pods get their status from package driver, which lacks only this.
	model.Writes = []sim.Writes{{
		Kind: kube.Pod, MissingConditions: model.Writes[0].MissingConditions,
		MissingFields: []string{"status.hostIPs", "status.containerStatuses[].imageID", "status.containerStatuses[].containerID"},
		MissingEvents: []string{"Pulling", "Pulled", "Created", "Started", "Killing", "BackOff", "DeadlineExceeded"},
	}}
	return model
}

func newModel(ownsPods bool, onlyNode string) *sim.Model {
	return &sim.Model{
		Name: "kubelet", ComparedWith: "KWOK v0.7.0, not a real kubelet",
		Watches: []kube.Kind{kube.Pod, kube.Node, kube.Secret, kube.ConfigMap},
		Writes: []sim.Writes{{
			Kind: kube.Pod, Owner: ownsPods,
			Status: []string{
				"phase", "podIP", "podIPs", "qosClass", "reason", "startTime",
				"containerStatuses[].image", "containerStatuses[].name", "containerStatuses[].ready", "containerStatuses[].restartCount",
				"containerStatuses[].started", "containerStatuses[].state.running", "containerStatuses[].state.terminated.exitCode",
				"containerStatuses[].state.terminated.finishedAt", "containerStatuses[].state.terminated.reason",
				"containerStatuses[].state.terminated.startedAt",
			},
			Conditions:        map[string][]string{"PodScheduled": nil, "Initialized": nil, "ContainersReady": {"PodCompleted"}, "Ready": {"PodCompleted"}},
			MissingConditions: []string{"PodReadyToStartContainers", "PodResizePending", "PodResizeInProgress"},
			MissingFields: []string{
				"status.hostIP", "status.hostIPs", "status.initContainerStatuses", "status.containerStatuses[].lastState",
				"status.containerStatuses[].imageID", "status.containerStatuses[].state.waiting",
			},
			Events:        []string{"Failed"},
			MissingEvents: []string{"Pulling", "Pulled", "Created", "Started", "Killing", "BackOff", "FailedMount", "Unhealthy", "DeadlineExceeded"},
			EventMessages: []string{`secret "*" not found`, `configmap "*" not found`},
		}},
		Start: func(*sim.World, map[string]any) (sim.Fake, error) {
			return &kubelet{started: map[types.UID]time.Time{}, lacks: map[types.UID]reference{}, onlyNode: onlyNode}, nil
		},
	}
}
