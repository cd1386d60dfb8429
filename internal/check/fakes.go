package check

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/check/trial"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// getsVerdict reports whether a document is a workload that the report lists, whether or not it names a queue.
func (d *document) getsVerdict() bool { return len(trial.Collect([]*yamlfile.Node{d.Node})) > 0 }

// requireRealKubernetes returns an error if fakes stand in for Kubernetes' controllers, and the configuration needs the real ones.
// The fakes model all that the probes use. They would ignore a namespace's limits, and much of what a user's workload can ask for.
func (c *configuration) requireRealKubernetes(cluster report.Cluster) error {
	if !slices.ContainsFunc(cluster.Components, func(c report.Component) bool { return c.Fake && strings.HasPrefix(c.Name, "kube-") }) {
		return nil
	}
	var refused []error
	for _, d := range c.documents {
		if d.getsVerdict() || d.kind.Group == "" && (d.kind.Kind == "ResourceQuota" || d.kind.Kind == "LimitRange") {
			refused = append(refused, d.Errorf("the %s cannot be measured", d))
		}
	}
	if len(refused) == 0 {
		c.notef("Fakes stood in for Kubernetes' controller manager and scheduler, so a fake placed the pods.")
		return nil
	}
	return fmt.Errorf("these objects need Kubernetes' real controller manager and scheduler, for which fakes stand in on this machine:\n%w\n"+
		"Put kube-controller-manager and kube-scheduler into the folder that KUBEBUILDER_ASSETS names, or run the check on Linux", errors.Join(refused...))
}
