package kueue

import (
	"strings"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

// defaultQueue is the name of a namespace's default LocalQueue. Jobs without a queue label go to it.
const defaultQueue = "default"

var (
	queuePath    = field.NewPath("metadata", "labels").Key(QueueLabel)
	priorityPath = field.NewPath("metadata", "labels").Key(priorityLabel)
)

func queueWebhooks() []sim.Webhook {
	pass := func(*sim.World, *kube.Object) error { return nil }
	return []sim.Webhook{
		{Name: "vresourceflavor.kb.io", Kind: ResourceFlavor, OnUpdate: true, Validate: validating(validateFlavor)},
		{Name: "vclusterqueue.kb.io", Kind: ClusterQueue, OnUpdate: true, Validate: validating(validateClusterQueue)},
		{Name: "vworkload.kb.io", Kind: Workload, OnUpdate: true, Validate: validating(validateWorkload)},
		// These webhooks change nothing. They exist because, like the real ones, they make writes fail while Kueue is down.
		{Name: "mpod.kb.io", Kind: kube.Pod, Mutate: pass},
		{Name: "mdeployment.kb.io", Kind: kube.Deployment, OnUpdate: true, Mutate: pass},
	}
}

// validating adapts a check of Go values to a webhook's Validate function. For a create request, old is nil.
func validating[T any](check func(object, old *T) error) func(*sim.World, *kube.Object, *kube.Object) error {
	return func(_ *sim.World, object, old *kube.Object) error {
		if problems := sim.ValidateTemplates[T](object); len(problems) > 0 {
			return problems.ToAggregate()
		}
		typed, err := kube.Typed[T](object)
		if err != nil {
			return err
		}
		if old == nil {
			return check(typed, nil)
		}
		typedOld, err := kube.Typed[T](old)
		if err != nil {
			return err
		}
		return check(typed, typedOld)
	}
}

func (i integration) webhooks() []sim.Webhook {
	name := strings.ToLower(i.kind.Kind) + ".kb.io"
	return []sim.Webhook{
		{Name: "m" + name, Kind: i.kind, Mutate: suspendQueued},
		{Name: "v" + name, Kind: i.kind, OnUpdate: true, Validate: i.validateJob},
	}
}

func suspendQueued(w *sim.World, job *kube.Object) error {
	if job.GetLabels()[QueueLabel] == "" && !hasQueuedAncestor(w, job) && hasDefaultQueue(w, job.GetNamespace()) {
		kube.AddLabels(job, map[string]string{QueueLabel: defaultQueue})
	}
	if isQueued(w, job) && !w.HasFault(skipSuspend) {
		setSuspend(job, true)
	}
	return nil
}

func hasDefaultQueue(w *sim.World, namespace string) bool {
	return sim.Get[localQueue](w, namespace, defaultQueue) != nil
}

func (i integration) validateJob(w *sim.World, job, old *kube.Object) error {
	queued := job.GetLabels()[QueueLabel] != ""
	if old != nil && !queued && i.checksQueuedUpdatesOnly {
		return nil
	}
	if err := checkJobLabels(job, old, hasDefaultQueue(w, job.GetNamespace())); err != nil {
		return err
	}
	if queued && i.validate != nil {
		if err := i.validate(job); err != nil {
			return err
		}
	}
	return unmodelledJob(job, i.podSets(job))
}

// checkJobLabels checks the labels that name a job's queue and priority class. For a create request, old is nil.
func checkJobLabels(job, old *kube.Object, defaultQueueExists bool) error {
	var found problems
	queue, named := job.GetLabels()[QueueLabel]
	if named {
		reasons := validation.IsDNS1123Subdomain(queue)
		found.invalidIf(len(reasons) > 0, queuePath, queue, strings.Join(reasons, ","))
	}
	if old == nil {
		return found.ToAggregate()
	}
	runs := !kube.Field[bool](job, "spec", "suspend")
	oldQueue := old.GetLabels()[QueueLabel]
	found.invalidIf(runs && queue != oldQueue, queuePath, queue, apivalidation.FieldImmutableErrorMsg)
	found.invalidIf(queue == "" && oldQueue != "" && defaultQueueExists, queuePath, queue, "queue-name must not be empty in namespace with default queue")
	class, oldClass := job.GetLabels()[priorityLabel], old.GetLabels()[priorityLabel]
	found.invalidIf(runs && class != "" && oldClass == "", priorityPath, class, "WorkloadPriorityClass cannot be added to a non-suspended workload")
	found.invalidIf(class == "" && oldClass != "", priorityPath, class, "WorkloadPriorityClass cannot be removed from a workload")
	return found.ToAggregate()
}
