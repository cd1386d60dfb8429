package replayer

import (
	"context"
	"math"
	"slices"
	"strconv"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/replay"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
	"github.com/seatrial-k8s/seatrial/internal/spec/trace"
)

const (
	podPriorityClass   = "PriorityClass"
	topologyAnnotation = kueue.Group + "/podset-required-topology"
)

// Submit creates a Job, or a bare Workload.
func (k *Kueue) Submit(ctx context.Context, session *engine.Session, name string, queue *replay.Queue, shape *trace.Shape) (*kube.Object, error) {
	build := k.workload
	if !k.quotaOnly {
		if err := k.ensureClass(ctx, session, shape.Priority); err != nil {
			return nil, err
		}
		build = k.job
	}
	object, err := build(name, queue, shape)
	if err != nil {
		return nil, err
	}
	return session.Create(ctx, object)
}

// classFor returns the WorkloadPriorityClass that stands for a priority which is a number. It returns "" for any other.
func classFor(priority string) (name string, value int64) {
	value, err := strconv.ParseInt(priority, 10, 32)
	if err != nil {
		return "", 0
	}
	return "seatrial-" + strings.Replace(priority, "-", "minus-", 1), value
}

// ensureClass creates the class for a number, because a Job can only get its priority from a class.
func (k *Kueue) ensureClass(ctx context.Context, session *engine.Session, priority string) error {
	name, value := classFor(priority)
	if name == "" || k.createdClasses[name] {
		return nil
	}
	class := kube.NewObject(kueue.WorkloadPriorityClass, "", name)
	class.Object["value"], k.createdClasses[name] = value, true
	if _, err := session.Create(ctx, class); err != nil {
		return err
	}
	return session.Settle(ctx)
}

func (k *Kueue) job(name string, queue *replay.Queue, shape *trace.Shape) (*kube.Object, error) {
	meta, pods := metav1.ObjectMeta{Namespace: queue.Namespace, Name: name, Labels: map[string]string{kueue.QueueLabel: queue.Name}}, int32(shape.Pods)
	template := k.template(queue, shape)
	container := &template.Spec.Containers[0]
	container.Image, container.Command = k.profile.Images["base"], []string{"sleep", "infinity"}
	if namespace := k.objects["Namespace"][queue.Namespace]; namespace != nil && namespace.GetLabels()["pod-security.kubernetes.io/enforce"] == "restricted" {
		container.SecurityContext = k.profile.SecurityContext(false)
	}
	template.Spec.TerminationGracePeriodSeconds = new(int64(0))
	if shape.Topology != "" {
		template.Annotations = map[string]string{topologyAnnotation: shape.Topology}
	}
	switch class, _ := classFor(shape.Priority); {
	case class != "":
		meta.Labels[kueue.PriorityLabel] = class
	case k.objects[kueue.WorkloadPriorityClass.Kind][shape.Priority] != nil:
		meta.Labels[kueue.PriorityLabel] = shape.Priority
	default:
		template.Spec.PriorityClassName = shape.Priority
	}
	job, err := kube.Untyped(kube.Job, &batchv1.Job{ObjectMeta: meta, Spec: batchv1.JobSpec{
		Suspend: new(true), Parallelism: &pods, Completions: &pods, BackoffLimit: new(int32(math.MaxInt32)), Template: template,
	}})
	if err == nil {
		delete(job.Object, "status")
	}
	return job, err
}

func (k *Kueue) workload(name string, queue *replay.Queue, shape *trace.Shape) (*kube.Object, error) {
	template := k.template(queue, shape)
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&template)
	if err != nil {
		return nil, err
	}
	set := map[string]any{"name": "main", "count": shape.Pods, "template": fields}
	if shape.Topology != "" {
		set["topologyRequest"] = map[string]any{"required": shape.Topology}
	}
	workload := kube.NewObject(kueue.Workload, queue.Namespace, name)
	workload.Object["spec"] = map[string]any{"queueName": queue.Name, "priority": k.priorityOf(shape.Priority), "podSets": []any{set}}
	return workload, nil
}

// priorityOf returns the number that Kueue would give to a Job with this priority.
func (k *Kueue) priorityOf(priority string) int64 {
	if class, value := classFor(priority); class != "" {
		return value
	}
	if class := k.objects[kueue.WorkloadPriorityClass.Kind][priority]; class != nil {
		return kube.Field[int64](class, "value")
	}
	for name, class := range k.objects[podPriorityClass] {
		if name == priority || priority == "" && kube.Field[bool](class, "globalDefault") {
			return kube.Field[int64](class, "value")
		}
	}
	return 0
}

// template has only the fields that Kueue reads, since each field costs the API server time.
func (k *Kueue) template(queue *replay.Queue, shape *trace.Shape) corev1.PodTemplateSpec {
	requests := capacity.Amounts{}
	for name, amount := range shape.Requests {
		requests[resourceOf(queue.Pool, name)] += amount
	}
	list := requests.ResourceList()
	return corev1.PodTemplateSpec{Spec: corev1.PodSpec{
		RestartPolicy: corev1.RestartPolicyNever, NodeSelector: labels.Merge(k.profile.NodeSelector, shape.NodeSelector),
		Tolerations: k.tolerations(queue.Pool, requests),
		Containers:  []corev1.Container{{Name: "main", Resources: corev1.ResourceRequirements{Requests: list, Limits: list}}},
	}}
}

// resourceOf returns the resource that a trace's name means in a pool. The letter case may differ, and gpu means the GPU that the pool has.
func resourceOf(pool *replay.Pool, name corev1.ResourceName) corev1.ResourceName {
	var matches []corev1.ResourceName
	for resource := range pool.Quota {
		if strings.EqualFold(string(resource.Name), string(name)) || name == trace.GPU && strings.HasSuffix(string(resource.Name), "/gpu") {
			matches = append(matches, resource.Name)
		}
	}
	switch {
	case name == trace.GPU && (len(matches) == 0 || slices.Contains(matches, trace.UsualGPU)):
		return trace.UsualGPU
	case len(matches) == 0 || slices.Contains(matches, name):
		return name
	}
	return slices.Min(matches)
}
