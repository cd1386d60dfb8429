package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/trace"
)

// PriorityClass is the kind that gives pods their priority.
var PriorityClass = kube.KindOf("scheduling.k8s.io/v1", "PriorityClass")

// Described implements Scheduler from a component.yaml alone. A scheduler whose quotas are more than one map for each queue embeds it.
type Described struct {
	Component *component.Component
	Profile   profile.Profile
	// Objects has the configuration's objects by their kind and name.
	Objects map[string]map[string]*kube.Object

	queues []*Queue
	// onNodes has the nodes' resources, and taintKeys the keys of their taints.
	onNodes   sets.Set[corev1.ResourceName]
	taintKeys sets.Set[string]
	// createdClasses has the names of the priority classes that stand for the trace's numbers.
	createdClasses sets.Set[string]
}

// Describe describes a configuration. The profile has its nodes, and the scheduler's release and settings.
func Describe(c *component.Component, objects []*kube.Object, settings profile.Profile) (*Described, error) {
	s := &Described{
		Component: c, Profile: settings, Objects: map[string]map[string]*kube.Object{},
		onNodes: sets.New[corev1.ResourceName](), taintKeys: sets.New[string](), createdClasses: sets.New[string](),
	}
	for _, group := range settings.Simulation.Nodes {
		s.onNodes.Insert(capacity.Names(capacity.Of(group.Allocatable))...)
		for _, taint := range group.Taints {
			s.taintKeys.Insert(taint.Key)
		}
	}
	for _, object := range objects {
		if s.Objects[object.GetKind()] == nil {
			s.Objects[object.GetKind()] = map[string]*kube.Object{}
		}
		s.Objects[object.GetKind()][object.GetName()] = object
		if object.GroupVersionKind().GroupKind() != c.Scheduler.Queue.GroupVersionKind().GroupKind() {
			continue
		}
		quota, err := c.QuotaOf(settings, object.Object)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", kube.Describe(object), err)
		}
		queue := &Queue{Namespace: object.GetNamespace(), Name: object.GetName(), Object: object}
		queue.Pool = &Pool{Name: queue.String(), Quota: usageOf(capacity.Of(quota), 1), Attempts: func(int, int) int { return 1 }}
		s.queues = append(s.queues, queue)
	}
	slices.SortFunc(s.queues, func(a, b *Queue) int { return cmp.Compare(a.String(), b.String()) })
	return s, nil
}

func usageOf(amounts capacity.Amounts, times int64) Usage {
	usage := Usage{}
	for name, amount := range amounts {
		usage[Resource{Name: name}] = amount * times
	}
	return usage
}

// Words implements Scheduler.
func (s *Described) Words() report.Words {
	kind := s.Component.Scheduler.Queue.Kind
	return report.Words{Scheduler: s.Component.Title(), Queue: kind, Pool: kind}
}

// Queues implements Scheduler.
func (s *Described) Queues() []*Queue { return s.queues }

// PriorityClasses implements Scheduler.
func (s *Described) PriorityClasses() []string {
	return slices.Sorted(maps.Keys(s.Objects[PriorityClass.Kind]))
}

// Prepare implements Scheduler.
func (*Described) Prepare(context.Context, *engine.Session) error { return nil }

// Timing implements Scheduler.
func (s *Described) Timing() Timing {
	cycle := s.Component.Scheduler.CycleTime()
	return Timing{Cycle: cycle, React: cycle / 20, Retry: cycle, TriesNodesAtRandom: true}
}

// ObjectsOf implements Scheduler.
func (s *Described) ObjectsOf(ctx context.Context, session *engine.Session, job Submission) ([]*kube.Object, error) {
	class, err := s.ClassFor(ctx, session, PriorityClass, job.Priority)
	if err != nil {
		return nil, err
	}
	template := s.Template(job, s.Profile.Tolerations)
	template.Spec.PriorityClassName = class
	return s.Render(job, template)
}

// ClassFor returns the name of a job's priority class. If the priority is a number, it creates a class of the given kind for it.
func (s *Described) ClassFor(ctx context.Context, session *engine.Session, kind kube.Kind, priority string) (string, error) {
	value, isNumber := PriorityValue(priority)
	if !isNumber {
		return priority, nil
	}
	class := kube.NewObject(kind, "", "seatrial-"+strings.Replace(strconv.FormatInt(value, 10), "-", "minus-", 1))
	if s.createdClasses.Has(class.GetName()) {
		return class.GetName(), nil
	}
	class.Object["value"] = value
	if _, err := session.Create(ctx, class); err != nil {
		return "", err
	}
	s.createdClasses.Insert(class.GetName())
	return class.GetName(), session.Settle(ctx)
}

// PriorityValue parses a priority that is a number.
func PriorityValue(priority string) (_ int64, isNumber bool) {
	value, err := strconv.ParseInt(priority, 10, 32)
	return value, err == nil
}

// Template returns a pod template with only the fields that decide where a job runs. Its pods get the given tolerations,
// and tolerate each taint that is named after a device which they ask for. A trace does not record what a team has written.
func (s *Described) Template(job Submission, tolerations []corev1.Toleration) corev1.PodTemplateSpec {
	requests, tolerations := s.requestsOf(job), slices.Clone(tolerations)
	for _, name := range capacity.Names(requests) {
		if toleration := (corev1.Toleration{Key: string(name), Operator: corev1.TolerationOpExists}); s.taintKeys.Has(string(name)) && !slices.Contains(tolerations, toleration) {
			tolerations = append(tolerations, toleration)
		}
	}
	list := requests.ResourceList()
	return corev1.PodTemplateSpec{Spec: corev1.PodSpec{
		RestartPolicy: corev1.RestartPolicyNever, NodeSelector: labels.Merge(s.Profile.NodeSelector, job.NodeSelector), Tolerations: tolerations,
		Containers: []corev1.Container{{Name: "main", Resources: corev1.ResourceRequirements{Requests: list, Limits: list}}},
	}}
}

func (s *Described) requestsOf(job Submission) capacity.Amounts {
	known := sets.New[corev1.ResourceName]()
	for resource := range job.Queue.Pool.Quota {
		known.Insert(resource.Name)
	}
	requests := capacity.Amounts{}
	for name, amount := range job.Requests {
		requests[cmp.Or(resourceAmong(known, name), resourceAmong(s.onNodes, name), usualName(name))] += amount
	}
	return requests
}

// resourceAmong returns the resource that a trace's name means, or "". The letter case may differ, and gpu means any vendor's GPU.
func resourceAmong(known sets.Set[corev1.ResourceName], name corev1.ResourceName) (found corev1.ResourceName) {
	for _, candidate := range sets.List(known) {
		matches := strings.EqualFold(string(candidate), string(name)) || name == trace.GPU && strings.HasSuffix(string(candidate), "/gpu")
		if matches && (found == "" || candidate == usualName(name)) {
			found = candidate
		}
	}
	return found
}

func usualName(name corev1.ResourceName) corev1.ResourceName {
	if name == trace.GPU {
		return trace.UsualGPU
	}
	return name
}

// Render returns the objects that the description gives for a job. It completes the template so that its pods can run.
func (s *Described) Render(job Submission, template corev1.PodTemplateSpec) ([]*kube.Object, error) {
	// A queue without a namespace takes work from any. The trace's is used if the configuration has it, since it may have a ResourceQuota.
	namespaces := s.Objects[kube.Namespace.Kind]
	namespace := cmp.Or(job.Queue.Namespace, cmp.Or(namespaces[fold(job.Namespace)], namespaces[job.Queue.Name], &kube.Object{}).GetName(), metav1.NamespaceDefault)
	container := &template.Spec.Containers[0]
	container.Image, container.Command = s.Profile.Images["base"], []string{"sleep", "infinity"}
	if object := namespaces[namespace]; object != nil && object.GetLabels()["pod-security.kubernetes.io/enforce"] == "restricted" {
		container.SecurityContext = s.Profile.SecurityContext(false)
	}
	template.Spec.TerminationGracePeriodSeconds = new(int64(0))
	return s.Component.JobObjects(s.Profile, component.Job{Namespace: namespace, Name: job.Name, Queue: job.Queue.Name, Pods: job.Pods, Template: template})
}

// StatusKind implements Scheduler.
func (s *Described) StatusKind() kube.Kind { return s.Component.Scheduler.Status.GroupVersionKind() }

// Status implements Scheduler. An admitted job holds what its pods ask for.
func (s *Described) Status(object *kube.Object, job Submission) (Status, error) {
	read, err := s.Component.JobStatus(s.Profile, object.Object)
	status := Status{Evicted: read.Evicted, Preempted: read.Preempted, Reason: read.Reason, WaitsForNodes: read.WaitsForNodes}
	if usage := usageOf(s.requestsOf(job), job.Pods); read.Admitted {
		status.Usage = usage
	} else if !read.Evicted {
		status.Requested = usage
	}
	return status, err
}

// Release implements Scheduler.
func (*Described) Release(context.Context, *engine.Session, *kube.Object) error {
	return errors.New("each job has pods, so only its controller gives back its quota")
}

// Notes implements Scheduler.
func (s *Described) Notes() []string { return s.NotesOnTaints(s.Profile.Tolerations) }

// NotesOnTaints names each taint that keeps all jobs off some nodes. The real jobs may have tolerated it.
func (s *Described) NotesOnTaints(tolerations []corev1.Toleration) (notes []string) {
	closed := sets.New[string]()
	for _, node := range s.Profile.Simulation.Nodes {
		for _, taint := range node.Taints {
			_, isDevice := node.Allocatable[corev1.ResourceName(taint.Key)]
			if !isDevice && !strings.HasPrefix(taint.Key, "node-role.kubernetes.io/") && !capacity.Tolerates(tolerations, []corev1.Taint{taint}) {
				closed.Insert(taint.ToString())
			}
		}
	}
	for _, taint := range sets.List(closed) {
		notes = append(notes, fmt.Sprintf("No job is played on the nodes with the taint %s. If your jobs tolerate it, add it to the tolerations of a profile.", taint))
	}
	return notes
}
