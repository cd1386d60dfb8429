package replayer

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/replay"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
)

const topologyAnnotation = kueue.Group + "/podset-required-topology"

// ObjectsOf returns a Job, or a bare Workload.
func (k *Kueue) ObjectsOf(ctx context.Context, session *engine.Session, job replay.Submission) ([]*kube.Object, error) {
	if k.quotaOnly {
		return k.workload(job)
	}
	class, err := k.ClassFor(ctx, session, kueue.WorkloadPriorityClass, job.Priority)
	if err != nil {
		return nil, err
	}
	return k.job(job, class)
}

func (k *Kueue) job(job replay.Submission, class string) ([]*kube.Object, error) {
	template := k.Template(job, k.tolerations(job.Queue.Pool))
	if job.Topology != "" {
		template.Annotations = map[string]string{topologyAnnotation: job.Topology}
	}
	isOfPods := class == job.Priority && k.Objects[kueue.WorkloadPriorityClass.Kind][class] == nil
	if isOfPods {
		template.Spec.PriorityClassName = class
	}
	objects, err := k.Render(job, template)
	if err == nil && !isOfPods {
		kube.AddLabels(objects[0], map[string]string{kueue.PriorityLabel: class})
	}
	return objects, err
}

func (k *Kueue) workload(job replay.Submission) ([]*kube.Object, error) {
	template := k.Template(job, k.tolerations(job.Queue.Pool))
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&template)
	if err != nil {
		return nil, err
	}
	set := map[string]any{"name": "main", "count": job.Pods, "template": fields}
	if job.Topology != "" {
		set["topologyRequest"] = map[string]any{"required": job.Topology}
	}
	workload := kube.NewObject(kueue.Workload, job.Queue.Namespace, job.Name)
	workload.Object["spec"] = map[string]any{"queueName": job.Queue.Name, "priority": k.priorityOf(job.Priority), "podSets": []any{set}}
	return []*kube.Object{workload}, nil
}

// priorityOf returns the number that Kueue would give to a Job with this priority.
func (k *Kueue) priorityOf(priority string) int64 {
	if value, isNumber := replay.PriorityValue(priority); isNumber {
		return value
	}
	if class := k.Objects[kueue.WorkloadPriorityClass.Kind][priority]; class != nil {
		return kube.Field[int64](class, "value")
	}
	for name, class := range k.Objects[replay.PriorityClass.Kind] {
		if name == priority || priority == "" && kube.Field[bool](class, "globalDefault") {
			return kube.Field[int64](class, "value")
		}
	}
	return 0
}
