package trial

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/check/quote"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/manifests"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// runner runs trials on a local cluster, one at a time.
type runner struct {
	*Environment
	*view
	client *kube.Client
	// allTemplates is shared by the adapters, so that no two templates get the same toleration.
	allTemplates map[string]*yamlfile.Node
	// live is nil while the cluster is empty.
	live *LiveWork
	// nodeNames are by hostname, and evicted are the copies that the last trial has removed.
	nodeNames map[string]string
	evicted   []*runningWork
	// resourceQuotas are the local ones as they were before the cluster's work was taken from them.
	resourceQuotas []*kube.Object
	// chosen has the namespace in which each workload was last tried.
	chosen map[*Workload]string
}

func newRunner(ctx context.Context, client *kube.Client, env *Environment) (*runner, error) {
	v, err := newView(ctx, client)
	return &runner{Environment: env, view: v, client: client, allTemplates: map[string]*yamlfile.Node{}, chosen: map[*Workload]string{}}, err
}

// submission is one attempt to run a workload.
type submission struct {
	*runner
	adapter
	w  *Workload
	to destination
	// sources are the workload's documents, and that of a TrainJob's runtime.
	sources []*yamlfile.Node
	// runtime is the name of the copy of that runtime.
	runtime string
	// guessesRuntime is set if the runtime is a stand-in. The real one may add selectors, tolerations and requests.
	guessesRuntime bool
	created        []*kube.Object
}

func (s *submission) assume(assumption string) {
	s.to.assumptions = append(s.to.assumptions, assumption)
}

// tryWorkload tries a workload in each namespace that it may be meant for, until it runs in one.
func (r *runner) tryWorkload(ctx context.Context, w *Workload) (Outcome, error) {
	for _, kind := range w.kinds() {
		if isServed, err := r.client.Serves(kind); !isServed {
			return r.explainUnserved(w, kind), err
		}
	}
	var first Outcome
	namespaces := r.namespacesOf(w)
	for i, namespace := range namespaces {
		if i == maxNamespaces {
			first.Verdict = NotMeasured
			first.Assumptions = append(first.Assumptions, fmt.Sprintf("only %d of the %d namespaces with such a LocalQueue were tried", i, len(namespaces)))
			break
		}
		r.chosen[w] = namespace
		outcome, err := r.tryIn(ctx, w, namespace)
		if err != nil || outcome.Verdict != Never || outcome.Refusal != nil && !apierrors.IsForbidden(outcome.Refusal) {
			return outcome, err
		}
		if i == 0 {
			first = outcome
		}
	}
	return first, nil
}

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

// try submits the workload unless the outcome is known without that. It always does a dry run first.
func (s *submission) try(ctx context.Context, known Outcome) (Outcome, error) {
	if err := s.openNamespace(ctx, s.to.namespace); kube.IsRefusal(err) {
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
	s.mark()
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
		place, err := s.client.ResourceOf(object)
		if err != nil {
			return nil, Outcome{}, err
		}
		err = retryNotFound(func() error {
			_, err := place.Create(ctx, object, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}, FieldValidation: metav1.FieldValidationStrict})
			return err
		})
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
	// A prebuilt Workload comes last among the documents, and must exist first.
	for i, object := range slices.Backward(objects) {
		document := s.w.documents[i]
		if object.GetKind() == "CronJob" {
			object = jobOf(object)
		}
		s.adapt(object, jobIn(document))
		created, err := s.client.Create(ctx, object)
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
func retryNotFound(request func() error) error {
	backoff := wait.Backoff{Steps: 10, Duration: quietTime / 10}
	return retry.OnError(backoff, func(err error) bool { return notFoundMessage.MatchString(err.Error()) }, request)
}

// jobOf returns a Job as a CronJob would create it.
func jobOf(cronJob *kube.Object) *kube.Object {
	job := &kube.Object{Object: kube.Field[map[string]any](cronJob, "spec", "jobTemplate")}
	job.SetGroupVersionKind(kube.Job)
	job.SetNamespace(cronJob.GetNamespace())
	job.SetName(cronJob.GetName())
	job.SetGenerateName(cronJob.GetGenerateName())
	return job
}

func refused(document *yamlfile.Node, err error) Outcome {
	return Outcome{Verdict: Never, Reason: "it was refused", Refusal: err, Refused: document}.quoting(quote.APIServer, err.Error())
}

// leftovers returns what the submission has caused and is still there, owners first.
func (s *submission) leftovers() (objects []*kube.Object) {
	for _, kind := range ownedKinds {
		objects = append(objects, s.fresh(kind)...)
	}
	return objects
}

// remove removes the workload, and returns when its quota and its room are free.
func (s *submission) remove(ctx context.Context, used capacity.Amounts) error {
	if err := s.client.DeleteAll(ctx, s.created); err != nil {
		return err
	}
	isGone := func() bool {
		return len(s.leftovers()) == 0 && !slices.ContainsFunc(s.created, func(object *kube.Object) bool {
			_, err := s.client.Get(ctx, object.GroupVersionKind(), object.GetNamespace(), object.GetName())
			return err == nil
		})
	}
	for deadline := time.Now().Add(trialTimeout); ; {
		gone, err := s.await(ctx, quietTime/4, isGone)
		if err != nil {
			return err
		}
		if gone {
			break
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("it could not be removed within %s", trialTimeout)
		}
		// Some objects have no owner, and some have finalizers of controllers that do not run here.
		for _, object := range slices.Concat(s.created, s.leftovers()) {
			if err := s.forceRemoval(ctx, object); err != nil {
				return err
			}
		}
	}
	_, err := s.await(ctx, statusTimeout, func() bool { return used.Lacks(s.resourceQuotaUsage()) == "" })
	return err
}

func (r *runner) forceRemoval(ctx context.Context, object *kube.Object) error {
	if err := r.client.Delete(ctx, object); err != nil {
		return err
	}
	if _, err := r.client.Merge(ctx, object, map[string]any{"metadata": map[string]any{"finalizers": nil}}); !kube.IsRefusal(err) {
		return err
	}
	return nil
}
