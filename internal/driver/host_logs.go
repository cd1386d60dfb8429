package driver

import (
	"fmt"
	"path/filepath"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/internal/driver/process"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
)

// chooseLog returns the log of a new pod. It appends to that of an earlier pod, but never shares one with another replica. The caller holds the lock.
func (h *Host) chooseLog(c *component.Component, index int, replicas []*podRunner) string {
	name := c.Name
	if index >= len(c.Controllers) {
		name += "-job-" + c.Jobs[index-len(c.Controllers)].Name
	} else if index > 0 {
		name += "-" + c.Controllers[index].Deployment
	}
	file := filepath.Join(h.Workspace.Dir, name+".log")
	for number := 2; slices.ContainsFunc(replicas, func(r *podRunner) bool { return r.log == file }); number++ {
		file = filepath.Join(h.Workspace.Dir, fmt.Sprintf("%s.%d.log", name, number))
	}
	h.logFiles[c.Name] = sets.New(file).Union(h.logFiles[c.Name])
	return file
}

// LogFiles returns the paths of the logs of a component's controllers and jobs, in the order of their names.
func (h *Host) LogFiles(c *component.Component) []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return sets.List(h.logFiles[c.Name])
}

// PodLog returns what the program of a controller's pod has printed so far, without the output of earlier pods.
// It returns false for any other pod.
func (h *Host) PodLog(pod *kube.Object) ([]byte, bool) {
	runner := h.runnerOf(pod.GetUID())
	if runner == nil {
		return nil, pod.GetLabels()[kube.ControllerLabel] != ""
	}
	return process.ReadFrom(runner.log, runner.logStart), true
}
