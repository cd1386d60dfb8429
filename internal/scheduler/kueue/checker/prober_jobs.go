package checker

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/check/quote"
	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
)

// outcome is the result of submitting a probe's Jobs.
type outcome struct {
	// placed has, for each pod set, the number of its pods on nodes.
	placed []int64
	// Quote says why some pods were not placed. It is empty if all were.
	quote.Quote
}

func pendingOutcome(reason string) outcome {
	return outcome{Quote: quote.Quote{By: kueue.Title, Message: reason}}
}

func (p *prober) submitJobs(ctx context.Context, probes []*probe) (_ map[*probe]outcome, err error) {
	p.track(probes)
	for _, each := range probes {
		if each.objects, err = each.jobs(p.nextName()); err != nil {
			return nil, err
		}
	}
	refusals := make([]error, len(probes))
	err = engine.InParallel(ctx, len(probes), func(ctx context.Context, i int) error {
		err := p.create(ctx, probes[i])
		if apierrors.IsForbidden(err) || apierrors.IsInvalid(err) {
			refusals[i], err = err, nil
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	// Wait until each Job has its pods on nodes, or some controller has said why not.
	for waited := quietTime; ; waited += quietTime {
		if err := p.waitForAll(ctx, quietTime, len(probes), func(i int) bool { return p.firstUnplaced(probes[i]) == nil }); err != nil {
			return nil, err
		}
		outcomes, allExplained := map[*probe]outcome{}, true
		for i, each := range probes {
			found, err := p.outcomeOf(ctx, each)
			switch {
			case err != nil:
				return nil, err
			case refusals[i] != nil:
				found.By, found.Message = quote.APIServer, refusals[i].Error()
			case found.By == kueue.Title && found.Message == "" && each.row.local.isUnmanaged:
				found.Message = "nothing, since it makes no Workload for the Job"
			case found.By == kueue.Title && found.Message == "" && p.isBlocked(each):
				found.Message = "nothing, since under StrictFIFO it waits behind a Job that cannot run"
			case found.By != "" && found.Message == "":
				found.Message, allExplained = "nothing, and it has not acted on the Job for "+stallTimeout.String(), false
			}
			outcomes[each] = found
		}
		if allExplained || waited >= stallTimeout {
			return outcomes, nil
		}
	}
}

func (p *prober) placedPods(job *kube.Object) int64 {
	isPlaced := func(pod *kube.Object) bool { return kube.Field[string](pod, "spec", "nodeName") != "" }
	return int64(len(lists.Filter(p.session.Objects().Dependents(job, kube.Pod), isPlaced)))
}

// firstUnplaced returns the first Job whose pods are not all scheduled, or nil. A Job whose pods do not run on the given nodes only has to be admitted.
func (p *prober) firstUnplaced(of *probe) *kube.Object {
	for i, job := range of.objects {
		if !p.isAdmitted(job) || p.placedPods(job) < of.sets[i].count && !of.sets[i].shape.isOffNodes() {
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
	if !p.isAdmitted(job) {
		found.By, found.Message = kueue.Title, kueue.PendingReason(p.workloadOf(job))
		return found, nil
	}
	for _, pod := range p.session.Objects().Dependents(job, kube.Pod) {
		if reason := quote.Unschedulable(pod); reason != "" {
			found.By, found.Message = quote.Scheduler, reason
			return found, nil
		}
	}
	events, err := p.session.Client().CoreV1().Events(job.GetNamespace()).List(ctx, metav1.ListOptions{FieldSelector: "reason=FailedCreate,involvedObject.name=" + job.GetName()})
	if err != nil {
		return found, err
	}
	found.By = quote.JobController
	if count := len(events.Items); count > 0 {
		found.Message = quote.WithoutPodName(events.Items[count-1].Message)
	}
	return found, nil
}
