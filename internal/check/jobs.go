package check

import (
	"context"
	"maps"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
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
	// placed is what its pods on nodes ask for.
	placed capacity.Amounts
	// by and reason are empty if all pods were placed.
	by, reason string
}

func (o outcome) String() string { return "\n  " + o.by + " says: " + o.reason }

// run submits probes as Jobs, and returns when each has all its pods on nodes, or a reason why not.
func (p *prober) run(ctx context.Context, probes []*probe) (map[*probe]outcome, error) {
	refused := map[*probe]outcome{}
	for _, each := range probes {
		err := p.submitJobs(ctx, each)
		if apierrors.IsForbidden(err) || apierrors.IsInvalid(err) {
			refused[each] = outcome{by: byAPIServer, reason: err.Error()}
		} else if err != nil {
			return nil, err
		}
	}
	submitted := slices.DeleteFunc(slices.Clone(probes), func(each *probe) bool { return refused[each].by != "" })
	allPlaced := func() bool {
		return !slices.ContainsFunc(submitted, func(each *probe) bool { return p.firstUnplaced(each) != nil })
	}
	for waited := restTime; ; waited += restTime {
		if _, err := p.await(ctx, restTime, allPlaced); err != nil {
			return nil, err
		}
		outcomes, allExplained := maps.Clone(refused), true
		for _, each := range submitted {
			found, err := p.outcomeOf(ctx, each)
			if err != nil {
				return nil, err
			}
			if found.by != "" && found.reason == "" {
				found.reason, allExplained = "nothing, and it has not acted on the Job for "+patience.String(), false
			}
			outcomes[each] = found
		}
		if allExplained || waited >= patience {
			return outcomes, nil
		}
	}
}

func (p *prober) submitJobs(ctx context.Context, submitted *probe) error {
	for _, job := range submitted.jobs(p.nextName()) {
		makeDistinct(&job.Spec.Template, job.Name)
		object, err := kube.Untyped(kube.Job, job)
		if err == nil {
			object, err = p.client.Create(ctx, object)
		}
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

// firstUnplaced returns a Job that lacks a pod on a node, or nil.
func (p *prober) firstUnplaced(of *probe) *kube.Object {
	for i, job := range of.objects {
		if p.placedPods(job) < of.sets[i].count || !p.isAdmitted(job.GetName()) {
			return job
		}
	}
	return nil
}

func (p *prober) outcomeOf(ctx context.Context, of *probe) (outcome, error) {
	found := outcome{placed: capacity.Amounts{}}
	for i, job := range of.objects {
		found.placed.Add(of.sets[i].requests, p.placedPods(job))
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
			// The rest is about preemption and claims, of which a probe has none.
			found.by, found.reason = byScheduler, schedulerAside.ReplaceAllString(scheduled.Message, "")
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

var (
	schedulerAside = regexp.MustCompile(` (no new claims|preemption:).*`)
	podName        = regexp.MustCompile(`pods "[^"]*" `)
)

// flavorsOf returns the flavor that Kueue gave each resource of a probe's first Job.
func (p *prober) flavorsOf(of *probe) map[string]any {
	for _, workload := range p.get(workloadKind, of.objects[0].GetName()) {
		for _, entry := range kube.Field[[]any](workload, "status", "admission", "podSetAssignments") {
			fields, _ := entry.(map[string]any)
			return kube.Field[map[string]any](&kube.Object{Object: fields}, "flavors")
		}
	}
	return nil
}
