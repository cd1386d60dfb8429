package checker

import (
	"fmt"
	"math"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
)

// maxPodSets is how many pod sets a Workload may have in each supported release of Kueue.
const maxPodSets = 8

// template returns the set's pod template. A dummy toleration with the name of the Job or Workload makes the template unique. Otherwise Kueue would skip a
// Workload that is identical to one that did not fit, and give no reason.
func (s podSet) template(name string) corev1.PodTemplateSpec {
	distinct := []corev1.Toleration{{Key: "seatrial.test/probe", Value: name}}
	settings := s.shape.rows[0].nodes.profile
	list := s.requests.ResourceList()
	template := corev1.PodTemplateSpec{Spec: corev1.PodSpec{
		RestartPolicy: corev1.RestartPolicyNever, TerminationGracePeriodSeconds: new(int64(0)),
		NodeSelector: settings.NodeSelector, Tolerations: slices.Concat(s.shape.tolerations(), s.shape.markers(), distinct),
		Containers: []corev1.Container{{
			Name: "probe", Image: settings.Images["base"], Command: []string{"sleep", "infinity"}, SecurityContext: settings.SecurityContext(false),
			Resources: corev1.ResourceRequirements{Requests: list, Limits: list},
		}},
	}}
	if s.shape.hasTopology() {
		template.Annotations = map[string]string{kueue.Group + "/podset-unconstrained-topology": "true"}
	}
	template.Spec.Affinity = capacity.OnHosts(s.hostnames)
	return template
}

// markers returns tolerations for the marker taints of the shape's flavors. In resource groups where the shape has no flavor, it tolerates all markers.
func (s shape) markers() (tolerations []corev1.Toleration) {
	for _, sibling := range s.rows[0].siblings {
		if _, mayGet := s.with(sibling); mayGet && sibling.flavor != nil && sibling.flavor.needsMarker {
			tolerations = append(tolerations, corev1.Toleration{Key: markerKey, Value: markerValue(sibling.flavor.Name)})
		}
	}
	return tolerations
}

// jobs returns a Job for each pod set, named NAME-1 and so on.
func (p *probe) jobs(name string) (jobs []*kube.Object, _ error) {
	for i, set := range p.sets {
		count := int32(min(set.count, math.MaxInt32))
		meta := metav1.ObjectMeta{
			Namespace: p.row.local.Namespace, Name: fmt.Sprintf("%s-%d", name, i+1), Labels: map[string]string{kueue.QueueLabel: p.row.local.Name},
		}
		job, err := kube.Untyped(kube.Job, &batchv1.Job{
			ObjectMeta: meta, Spec: batchv1.JobSpec{Suspend: new(true), Parallelism: &count, Completions: &count, Template: set.template(meta.Name)},
		})
		if err != nil {
			return nil, err
		}
		delete(job.Object, "status")
		jobs = append(jobs, job)
	}
	return jobs, nil
}

// workloads returns Workloads that use the same quota as the Jobs, and are much faster. Most probes need only one.
func (p *probe) workloads(name string) (workloads []*kube.Object, _ error) {
	for chunk := range slices.Chunk(p.sets, maxPodSets) {
		workload := kube.NewObject(kueue.Workload, p.row.local.Namespace, fmt.Sprintf("%s-%d", name, len(workloads)+1))
		var sets []any
		for i, set := range chunk {
			// Keep only the fields that Kueue reads, since each field costs the API server time.
			template := set.template(workload.GetName())
			container := corev1.Container{Name: "probe", Resources: template.Spec.Containers[0].Resources}
			if p.row.rules.isEmpty() {
				container.Resources.Limits = nil
			}
			template.Spec.Containers, template.Spec.TerminationGracePeriodSeconds = []corev1.Container{container}, nil
			fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&template)
			if err != nil {
				return nil, err
			}
			entry := map[string]any{"name": fmt.Sprint("set-", i), "count": min(set.count, math.MaxInt32), "template": fields}
			if set.shape.hasTopology() {
				entry["topologyRequest"] = map[string]any{"unconstrained": true}
			}
			sets = append(sets, entry)
		}
		workload.Object["spec"] = map[string]any{"queueName": p.row.local.Name, "priority": int64(p.priority), "podSets": sets}
		workloads = append(workloads, workload)
	}
	return workloads, nil
}
