package check

import (
	"context"
	"regexp"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/check/trial"
	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// Who kept a Job's pods from a node.
const (
	byAPIServer     = "the API server"
	byKueue         = "Kueue"
	byJobController = "the Job controller"
	byScheduler     = "the scheduler"
)

// outcome is what became of a probe's Jobs.
type outcome struct {
	// placed has, for each pod set, the number of its pods on nodes.
	placed []int64
	// by and reason are empty if all pods were placed.
	by, reason string
}

func (o outcome) String() string {
	if o.by == "" {
		return ""
	}
	return "\n  " + o.by + " says: " + o.reason
}

func (p *prober) run(ctx context.Context, probes []*probe) (map[*probe]outcome, error) {
	p.track(probes)
	names, refusals := make([]string, len(probes)), make([]error, len(probes))
	for i := range probes {
		names[i] = p.nextName()
	}
	err := inParallel(ctx, len(probes), func(ctx context.Context, i int) error {
		err := p.submitJobs(ctx, probes[i], names[i])
		if apierrors.IsForbidden(err) || apierrors.IsInvalid(err) {
			refusals[i], err = err, nil
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	for waited := restTime; ; waited += restTime {
		if err := p.awaitAll(ctx, restTime, len(probes), func(i int) bool { return p.firstUnplaced(probes[i]) == nil }); err != nil {
			return nil, err
		}
		outcomes, allExplained := map[*probe]outcome{}, true
		for i, each := range probes {
			found, err := p.outcomeOf(ctx, each)
			switch {
			case err != nil:
				return nil, err
			case refusals[i] != nil:
				found.by, found.reason = byAPIServer, refusals[i].Error()
			case found.by == byKueue && found.reason == "" && each.row.local.isUnmanaged:
				found.reason = "nothing, since it makes no Workload for the Job"
			case found.by == byKueue && found.reason == "" && p.isBlocked(each):
				found.reason = "nothing, since under StrictFIFO it waits behind a Job that cannot run"
			case found.by != "" && found.reason == "":
				found.reason, allExplained = "nothing, and it has not acted on the Job for "+patience.String(), false
			}
			outcomes[each] = found
		}
		if allExplained || waited >= patience {
			return outcomes, nil
		}
	}
}

func (p *prober) submitJobs(ctx context.Context, submitted *probe, name string) error {
	jobs, err := submitted.jobs(name)
	if err != nil {
		return err
	}
	for _, job := range jobs {
		object, err := p.client.Create(ctx, job)
		if err != nil {
			return err
		}
		submitted.objects = append(submitted.objects, object)
	}
	return nil
}

func (p *prober) placedPods(job *kube.Object) (count int64) {
	for _, pod := range p.get(kube.Pod, job.GetName()) {
		if kube.Field[string](pod, "spec", "nodeName") != "" {
			count++
		}
	}
	return count
}

// firstUnplaced returns a Job that lacks a pod on a node, or nil. A Job whose pods run on other nodes than the given ones only has to be admitted.
func (p *prober) firstUnplaced(of *probe) *kube.Object {
	for i, job := range of.objects {
		if !p.isAdmitted(job.GetName()) || p.placedPods(job) < of.sets[i].count && !of.sets[i].shape.isOffNodes() {
			return job
		}
	}
	return nil
}

func (p *prober) outcomeOf(ctx context.Context, of *probe) (outcome, error) {
	found := outcome{placed: make([]int64, len(of.sets))}
	for i, job := range of.objects {
		found.placed[i] = p.placedPods(job)
	}
	job := p.firstUnplaced(of)
	if job == nil {
		return found, nil
	}
	if !p.isAdmitted(job.GetName()) {
		found.by, found.reason = byKueue, p.whyPending(job.GetName())
		return found, nil
	}
	for _, pod := range p.get(kube.Pod, job.GetName()) {
		if scheduled := conditionOf(pod, string(corev1.PodScheduled)); scheduled.Reason == corev1.PodReasonUnschedulable {
			found.by, found.reason = byScheduler, trial.SchedulerReason(scheduled.Message)
			return found, nil
		}
	}
	events, err := p.client.CoreV1().Events(job.GetNamespace()).List(ctx, metav1.ListOptions{FieldSelector: "reason=FailedCreate,involvedObject.name=" + job.GetName()})
	if err != nil {
		return found, err
	}
	found.by = byJobController
	if count := len(events.Items); count > 0 {
		found.reason = podName.ReplaceAllString(events.Items[count-1].Message, "the pod ")
	}
	return found, nil
}

var podName = regexp.MustCompile(`pods "[^"]*" `)
