package trial

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/check/quote"
	"github.com/seatrial-k8s/seatrial/internal/cluster/clock"
	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/manifests"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// submission is one attempt to run a workload.
type submission struct {
	*runner
	adapter
	w  *Workload
	to destination
	// sources are the workload's documents, and a TrainJob's runtime if the files have it.
	sources []*yamlfile.Node
	// runtime is the name of the local copy of a TrainJob's runtime.
	runtime string
	// guessesRuntime is set if the runtime is a stand-in. The real one may add selectors, tolerations and requests.
	guessesRuntime bool
	created        []*kube.Object
	// earlier has the UIDs of the objects that existed before the workload was created. Trials run one at a time, so all other objects belong to this trial.
	earlier sets.Set[types.UID]
	// placed counts the workload's pods that were ever scheduled, because some may finish before others start.
	placed atomic.Int64
}

func (s *submission) assume(assumption string) {
	s.to.assumptions = append(s.to.assumptions, assumption)
}

// tryIn runs one trial of a workload in a namespace. It changes "never" to "not measured" if the verdict may depend on a guess.
func (r *runner) tryIn(ctx context.Context, w *Workload, namespace string) (Outcome, error) {
	to, unknown, err := r.destinationIn(ctx, w, namespace)
	if err != nil {
		return Outcome{}, err
	}
	s := &submission{runner: r, w: w, to: to, sources: slices.Clone(w.documents)}
	s.adapter = adapter{templates: r.allTemplates, keepsTemplates: labelOrAnnotation(w.job(), prebuiltKey) != nil}
	outcome, err := s.try(ctx, unknown)
	outcome.Quote.Message = withoutVariables(outcome.Quote.Message, s.sources)
	if outcome.Refusal == nil || s.guessesRuntime {
		outcome.Assumptions = s.to.assumptions
		dependsOnRuntime := !outcome.isExcess && outcome.At != queuePos(w)
		if outcome.Verdict == Never && (s.to.isGuess || s.guessesRuntime && dependsOnRuntime) {
			outcome.Verdict = NotMeasured
		}
	}
	return outcome, err
}

// try does a dry run of the workload, and then submits it unless the outcome is already known.
func (s *submission) try(ctx context.Context, known Outcome) (Outcome, error) {
	if _, err := s.session.EnsureNamespace(ctx, s.to.namespace); kube.IsRefusal(err) {
		return refused(s.w.documents[0], err), nil
	} else if err != nil {
		return Outcome{}, err
	}
	if outcome, err := s.provide(ctx); outcome.Verdict != "" || err != nil {
		return outcome, err
	}
	objects, outcome, err := s.dryRun(ctx)
	if err != nil {
		return outcome, err
	}
	for _, early := range []Outcome{outcome, known, s.whyIgnored(s.w, s.to.namespace), s.whyHeld(s.w, s.to)} {
		if early.Verdict != "" {
			return early, nil
		}
	}
	if err := s.ensureLocalQueue(ctx, s.to); kube.IsRefusal(err) {
		return because(Never, queuePos(s.w), "no LocalQueue can be named %q", s.to.localQueue).quoting(quote.APIServer, err.Error()), nil
	} else if err != nil {
		return Outcome{}, err
	}
	used := s.resourceQuotaUsage()
	defer s.track()()
	if outcome, err = s.create(ctx, objects); outcome.Verdict == "" && err == nil {
		outcome, err = s.waitForOutcome(ctx)
	}
	if err != nil {
		return Outcome{}, err
	}
	return outcome, s.remove(ctx, used)
}

// dryRun validates the unchanged documents with the API server, and returns their objects.
func (s *submission) dryRun(ctx context.Context) (objects []*kube.Object, _ Outcome, _ error) {
	for _, document := range s.w.documents {
		object, err := manifests.Object(document)
		if err != nil {
			return nil, refused(document, err), nil
		}
		object.SetNamespace(s.to.namespace)
		if s.runtime != "" {
			_ = unstructured.SetNestedField(object.Object, s.runtime, "spec", "runtimeRef", "name")
		}
		err = retryNotFound(ctx, s.session, func() error { return s.session.DryRun(ctx, object) })
		if kube.IsRefusal(err) {
			return nil, s.explainRefusal(document, err), nil
		} else if err != nil {
			return nil, Outcome{}, err
		}
		objects = append(objects, object)
	}
	return objects, Outcome{}, nil
}

func (s *submission) create(ctx context.Context, objects []*kube.Object) (Outcome, error) {
	// Create the objects in reverse order, because a prebuilt Workload is the last document but must exist first.
	for i, object := range slices.Backward(objects) {
		document := s.w.documents[i]
		if object.GetKind() == "CronJob" {
			object = jobOf(object)
		}
		s.adapt(object, jobIn(document))
		created, err := s.session.Create(ctx, object)
		if kube.IsRefusal(err) {
			return s.explainRefusal(document, err), nil
		} else if err != nil {
			return Outcome{}, err
		}
		s.created = append(s.created, created)
	}
	return Outcome{}, nil
}

var notFoundMessage = regexp.MustCompile(`not found|no PriorityClass`)

// retryNotFound retries a request briefly if it fails for a missing object. Admission plugins and webhooks see a new object only after a moment.
func retryNotFound(ctx context.Context, session *engine.Session, request func() error) error {
	const attempts = 10
	for attempt := 1; ; attempt++ {
		err := request()
		if err == nil || attempt == attempts || !notFoundMessage.MatchString(err.Error()) {
			return err
		}
		if err := session.Sleep(ctx, quietTime/attempts); err != nil {
			return err
		}
	}
}

// jobOf returns a Job as a CronJob would create it.
func jobOf(cronJob *kube.Object) *kube.Object {
	job := kube.Part(cronJob, "spec", "jobTemplate")
	job.SetGroupVersionKind(kube.Job)
	job.SetNamespace(cronJob.GetNamespace())
	job.SetName(cronJob.GetName())
	job.SetGenerateName(cronJob.GetGenerateName())
	return job
}

func refused(document *yamlfile.Node, err error) Outcome {
	return Outcome{Verdict: Never, Reason: "it was refused", Refusal: err, Refused: document}.quoting(quote.APIServer, err.Error())
}

// track records the existing objects, and then counts the new pods that get scheduled until stop is called.
func (s *submission) track() (stop func()) {
	objects, placed := s.session.Objects(), sets.New[types.UID]()
	return objects.Subscribe(func() { s.earlier = kube.UIDs(objects.List()) }, func(change kube.Change) {
		if pod := change.Object; pod.GroupVersionKind() == kube.Pod && isPlaced(pod) && !s.earlier.Has(pod.GetUID()) {
			s.placed.Store(int64(placed.Insert(pod.GetUID()).Len()))
		}
	})
}

func isPlaced(pod *kube.Object) bool { return text(pod, "spec", "nodeName") != "" }

// caused returns the existing objects of the given kinds that the submission created, directly or through controllers. They are sorted by kind, then age.
func (s *submission) caused(kinds ...kube.Kind) (all []*kube.Object) {
	for _, kind := range kinds {
		objects := slices.DeleteFunc(s.list(kind), func(object *kube.Object) bool { return s.earlier.Has(object.GetUID()) })
		slices.SortFunc(objects, kube.ByAge)
		all = append(all, objects...)
	}
	return all
}

// remove removes the workload, and waits until the ResourceQuotas are back at their earlier usage.
func (s *submission) remove(ctx context.Context, used capacity.Amounts) error {
	ctx, cancel := clock.WithTimeoutCause(ctx, trialTimeout, fmt.Errorf("it could not be removed within %s", trialTimeout))
	defer cancel()
	if err := s.session.ForceRemove(ctx, quietTime/4, s.created, func() []*kube.Object { return s.caused(ownedKinds...) }); err != nil {
		return err
	}
	_, err := s.session.WaitUnlessAtRest(ctx, statusTimeout, func() bool { return used.Lacks(s.resourceQuotaUsage()) == "" })
	return err
}
