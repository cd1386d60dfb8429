package trial

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/seatrial-k8s/seatrial/internal/check/quote"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

var (
	priorityClassKind = kube.KindOf("scheduling.k8s.io/v1", "PriorityClass")
	runtimeClassKind  = kube.KindOf("node.k8s.io/v1", "RuntimeClass")
	claimTemplateKind = kube.KindOf("resource.k8s.io/v1", "ResourceClaimTemplate")
)

func (r *runner) ensure(ctx context.Context, object *kube.Object) error {
	_, err := r.session.Create(ctx, object)
	return ctrlclient.IgnoreAlreadyExists(err)
}

// provide creates the objects that a workload refers to, or stand-ins for them. It returns an outcome with a Verdict if an object is certainly missing.
func (s *submission) provide(ctx context.Context) (Outcome, error) {
	if outcome, err := s.provideRuntime(ctx); outcome.Verdict != "" || err != nil {
		return outcome, err
	}
	if outcome, err := s.providePriorities(ctx); outcome.Verdict != "" || err != nil {
		return outcome, err
	}
	var standIns []string
	for _, reference := range referencesIn(s.sources) {
		isKnown, err := s.provideOne(ctx, reference)
		if err != nil && !kube.IsRefusal(err) {
			return Outcome{}, err
		}
		if !isKnown {
			standIns = append(standIns, reference.kind.Kind+" "+reference.name)
		}
	}
	if len(standIns) > 0 {
		s.assume("these are not in the files, and were assumed to exist: " + strings.Join(standIns, ", "))
	}
	return Outcome{}, nil
}

type reference struct {
	kind kube.Kind
	name string
}

// referencesIn returns the objects that some documents need in order to start their pods.
func referencesIn(documents []*yamlfile.Node) (references []reference) {
	kinds := map[string]kube.Kind{
		"serviceAccountName": kube.ServiceAccount, "serviceAccount": kube.ServiceAccount, "runtimeClassName": runtimeClassKind,
		"resourceClaimTemplateName": claimTemplateKind, "persistentVolumeClaim": kube.PersistentVolumeClaim,
		"configMap": kube.ConfigMap, "configMapRef": kube.ConfigMap, "configMapKeyRef": kube.ConfigMap,
		"secret": kube.Secret, "secretRef": kube.Secret, "secretKeyRef": kube.Secret,
	}
	for _, document := range documents {
		visit(document, func(_ *yamlfile.Node, field yamlfile.Field) {
			value := field.Value
			found := reference{kinds[field.Key], cmp.Or(value.Get("name"), value.Get("secretName"), value.Get("claimName"), value).Text()}
			isNeeded := value.Get("optional").Text() != "true" && found != reference{kube.ServiceAccount, "default"}
			if isNeeded && !found.kind.Empty() && found.name != "" && !slices.Contains(references, found) {
				references = append(references, found)
			}
		})
	}
	return references
}

// provideOne creates the object or a stand-in, if pods need it to start. It reports whether the real object is known.
func (s *submission) provideOne(ctx context.Context, to reference) (bool, error) {
	namespace := s.to.namespace
	switch to.kind {
	case runtimeClassKind:
		// A RuntimeClass matters, because its overhead counts as a request, and it may restrict the nodes.
		object, _, err := s.lookUp(ctx, to.kind, "", to.name)
		standIn := kube.NewObject(to.kind, "", to.name)
		standIn.Object["handler"] = "stand-in"
		return object != nil, cmp.Or(err, s.ensure(ctx, cmp.Or(object, standIn)))
	case claimTemplateKind:
		object, _, err := s.lookUp(ctx, to.kind, namespace, to.name)
		if object == nil {
			s.missingClaims = append(s.missingClaims, to.name)
			s.assume(fmt.Sprintf("the devices that %s claims were not counted", to.name))
			return false, err
		}
		return true, s.ensure(ctx, object)
	}
	isKnown := s.find(to.kind.Kind, namespace, to.name) != nil
	// A TrainJob's initializers read a whole Secret, which cannot be made optional.
	if to.kind == kube.ServiceAccount || to.kind == kube.Secret && s.w.Kind.Kind == "TrainJob" {
		return isKnown, s.ensure(ctx, kube.NewObject(to.kind, namespace, to.name))
	}
	return isKnown, nil
}

// providePriorities creates the priority classes that the workload names and the files lack, from the user's cluster or as stand-ins.
func (s *submission) providePriorities(ctx context.Context) (Outcome, error) {
	type class struct {
		kind kube.Kind
		name *yamlfile.Node
	}
	var classes []class
	if label := labelOf(s.w.documents[0], kueue.PriorityLabel); label != nil {
		classes = append(classes, class{kueue.WorkloadPriorityClass, label})
	}
	for _, source := range s.sources {
		for _, template := range templatesIn(source) {
			if name := template.Get("spec", "priorityClassName"); name.Text() != "" && !kueue.IsWorkload(kindOf(source)) {
				classes = append(classes, class{priorityClassKind, name})
			}
		}
	}
	if name := s.w.job().Get("spec", "runPolicy", "schedulingPolicy", "priorityClass"); name.Text() != "" {
		classes = append(classes, class{priorityClassKind, name})
	}
	for _, c := range classes {
		name := c.name.Text()
		// If the files have no class of this kind, assume that another repository has them, unless a class of the other kind has this name. That is a mistake.
		isMistaken := s.find("PriorityClass", "", name) != nil || s.find("WorkloadPriorityClass", "", name) != nil
		if s.Cluster == nil && len(s.names(c.kind.Kind, "")) == 0 && !isMistaken && !strings.HasPrefix(name, "system-") {
			standIn := kube.NewObject(c.kind, "", name)
			standIn.Object["value"] = int64(0)
			if err := s.ensure(ctx, standIn); err != nil && !kube.IsRefusal(err) {
				return Outcome{}, err
			}
			s.assume(fmt.Sprintf("the files have no %s, so %s was assumed to exist", c.kind.Kind, name))
		}
		_, notFound := s.session.Client().Get(ctx, c.kind, "", name)
		if notFound == nil {
			continue
		}
		object, _, err := s.lookUp(ctx, c.kind, "", name)
		if err != nil {
			return Outcome{}, err
		}
		if object == nil {
			hint := s.Suggest(name, s.names(c.kind.Kind, ""))
			if c.kind == priorityClassKind && s.find("WorkloadPriorityClass", "", name) != nil {
				hint = "; the WorkloadPriorityClass of that name is chosen by the label " + kueue.PriorityLabel
			}
			return because(Never, c.name.Pos, "there is no %s %q%s", c.kind.Kind, name, hint).quoting(quote.APIServer, notFound.Error()), nil
		}
		delete(object.Object, "globalDefault")
		if err := s.ensure(ctx, object); err != nil {
			return Outcome{}, err
		}
	}
	return Outcome{}, nil
}

// provideRuntime creates the runtime that holds a TrainJob's pod templates. Each trial gets its own copy with a unique name.
func (s *submission) provideRuntime(ctx context.Context) (Outcome, error) {
	ref := s.w.job().Get("spec", "runtimeRef")
	if s.w.Kind.Kind != "TrainJob" || ref.Get("name").Text() == "" {
		return Outcome{}, nil
	}
	kind, name, namespace := s.w.Kind.GroupVersion().WithKind("ClusterTrainingRuntime"), ref.Get("name").Text(), ""
	if ref.Get("kind").Text() == "TrainingRuntime" {
		kind.Kind, namespace = "TrainingRuntime", s.to.namespace
	}
	runtime, document, err := s.lookUp(ctx, kind, namespace, name)
	if err != nil {
		return because(NotMeasured, ref.Pos, "its %s cannot be read: %v", kind.Kind, err), ctx.Err()
	}
	if runtime == nil {
		runtime, s.guessesRuntime = standInRuntime(kind, namespace), true
		s.assume(fmt.Sprintf("the %s %s is not in the files, and was assumed to have one plain pod for each node", kind.Kind, name))
	}
	if document != nil {
		s.sources = append(s.sources, document)
	}
	s.runtime = fmt.Sprint("seatrial-", len(s.templates)+1)
	runtime.SetName(s.runtime)
	s.adapt(runtime, document)
	if _, err = s.session.Create(ctx, runtime); kube.IsRefusal(err) && document != nil {
		return refused(document, err), nil
	} else if kube.IsRefusal(err) {
		return because(NotMeasured, ref.Pos, "the local Trainer refuses the cluster's %s", kind.Kind), nil
	}
	return Outcome{}, err
}

// standInRuntime returns a runtime like torch-distributed, which comes with Kubeflow Trainer.
func standInRuntime(kind kube.Kind, namespace string) *kube.Object {
	type fields = map[string]any
	pod := fields{"spec": fields{"containers": []any{fields{"name": "node", "image": "stand-in"}}}}
	job := fields{"metadata": fields{"labels": fields{"trainer.kubeflow.org/trainjob-ancestor-step": "trainer"}}, "spec": fields{"template": pod}}
	runtime := kube.NewObject(kind, namespace, "")
	runtime.Object["spec"] = fields{
		"mlPolicy": fields{"numNodes": int64(1), "torch": fields{}},
		"template": fields{"spec": fields{"replicatedJobs": []any{fields{"name": "node", "template": job}}}},
	}
	return runtime
}
