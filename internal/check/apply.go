package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/manifests"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// AffectsAnyQueue reports whether a kind is one of Kubernetes' own that decide what a team gets.
func AffectsAnyQueue(kind kube.Kind) bool {
	return slices.Contains([]string{"Namespace", "LimitRange", "ResourceQuota", "PriorityClass.scheduling.k8s.io"}, kind.GroupKind().String())
}

// Applier applies a configuration to a cluster.
type Applier struct {
	// Findings gets a problem for each object that is refused.
	*Findings
	Session *engine.Session
	// AffectsQueues selects the kinds that are created. All others get a dry run.
	AffectsQueues func(kube.Kind) bool
	// Adapt, if set, returns a copy of an object with the changes that this cluster needs, or nil if it needs none.
	Adapt func(*Document, *kube.Object) *kube.Object
	// ReportUnserved, if set, is called for a document whose kind the cluster does not serve. It returns true if it has dealt with it.
	ReportUnserved func(*Document) bool

	// namespaces has the namespaces in which pods can already be created.
	namespaces, groups, skippedKinds sets.Set[string]
	created                          sets.Set[Identity]
	applied                          []*kube.Object
}

// Apply creates the objects, and returns them. If the API server refuses an object, it records a problem and returns no error.
func (a *Applier) Apply(ctx context.Context, documents Documents) ([]*kube.Object, error) {
	a.namespaces, a.groups, a.skippedKinds, a.created = sets.New[string](), sets.New[string](), sets.New[string](), sets.New[Identity]()
	served, err := a.Session.Client().Discovery().ServerGroups()
	if err != nil {
		return nil, err
	}
	for _, group := range served.Groups {
		a.groups.Insert(group.Name)
	}
	// A webhook can refuse an object until it has seen another, such as a queue's parent. So refused objects are tried again while any other gets through.
	for len(documents) > 0 {
		var refused Documents
		var refusals Findings
		for _, d := range documents {
			if err := a.applyOne(ctx, d); kube.IsRefusal(err) {
				refused = append(refused, d)
				refusals.Fatalf(RefusalPos(d.Node, err), "the %s was refused: %v", d, err)
			} else if err != nil {
				return nil, fmt.Errorf("%s: %s: %w", d.Pos, d, err)
			}
		}
		if len(refused) == len(documents) || len(refused) == 0 {
			a.Add(refusals)
			break
		}
		if err := a.Session.Sleep(ctx, time.Second); err != nil {
			return nil, err
		}
		documents = refused
	}
	if len(a.skippedKinds) > 0 {
		a.Notef("The local cluster does not have these kinds, so they were left out: %s.", strings.Join(sets.List(a.skippedKinds), ", "))
	}
	return a.applied, nil
}

func (a *Applier) applyOne(ctx context.Context, d *Document) error {
	namespaced, err := a.Session.Client().Namespaced(d.Kind)
	if meta.IsNoMatchError(err) {
		a.reportUnserved(d)
		return nil
	}
	if err != nil {
		return err
	}
	object, err := manifests.Object(d.Node)
	if located, isLocated := errors.AsType[*yamlfile.Error](err); isLocated {
		a.Fatalf(located.Pos, "the %s was refused: %v", d, located.Err)
		return nil
	}
	if err != nil {
		return err
	}
	object.SetNamespace("")
	if namespaced {
		object.SetNamespace(d.Namespace)
		if err := a.ensureNamespace(ctx, d); err != nil {
			return err
		}
	}
	if !a.AffectsQueues(d.Kind) {
		return a.dryRun(ctx, object)
	}
	if a.Adapt != nil {
		if adapted := a.Adapt(d, object); adapted != nil {
			if err := a.dryRun(ctx, object); err != nil {
				return err
			}
			object = adapted
		}
	}
	return a.create(ctx, object)
}

// reportUnserved handles a kind that the local cluster does not serve. A wrong kind or version is a problem, and another controller's kind is skipped.
func (a *Applier) reportUnserved(d *Document) {
	switch {
	case a.ReportUnserved != nil && a.ReportUnserved(d):
	case a.groups.Has(d.Kind.Group) && (d.Kind.Group != "" || d.Kind.Version == "v1") && d.Get("metadata") != nil:
		a.Fatalf(d.At("kind"), "Kubernetes has no kind %s in %s", d.Kind.Kind, d.Kind.GroupVersion())
	default:
		a.skippedKinds.Insert(d.Kind.GroupKind().String())
	}
}

// dryRun validates an object. It ignores errors that are not the fault of the configuration.
func (a *Applier) dryRun(ctx context.Context, object *kube.Object) error {
	err := a.Session.DryRun(ctx, object)
	// A pod may be forbidden only because this cluster lacks an object that it names, such as its ServiceAccount.
	if apierrors.IsAlreadyExists(err) || apierrors.IsForbidden(err) && object.GroupVersionKind() == kube.Pod {
		return nil
	}
	return err
}

func (a *Applier) create(ctx context.Context, object *kube.Object) error {
	id := IdentityOf(object.GroupVersionKind(), object.GetNamespace(), object.GetName())
	_, err := a.Session.Create(ctx, object)
	switch {
	case err == nil:
		a.applied = append(a.applied, object)
		a.created.Insert(id)
	case !apierrors.IsAlreadyExists(err):
	case object.GetKind() == "PriorityClass":
		// Ignore the error, because the class is built in.
		return nil
	case object.GroupVersionKind() == kube.Namespace:
		err = a.Session.Patch(ctx, object, map[string]any{"metadata": object.Object["metadata"]})
	case !a.created.Has(id):
		// The scheduler has made the object itself, as some do with a default queue.
		err = a.Session.Patch(ctx, object, object.Object)
	}
	return err
}

// ensureNamespace creates an object's namespace unless the configuration or the cluster has it. It returns once pods can be created in it.
func (a *Applier) ensureNamespace(ctx context.Context, d *Document) error {
	if a.namespaces.Has(d.Namespace) {
		return nil
	}
	created, err := a.Session.EnsureNamespace(ctx, d.Namespace)
	if err != nil {
		return err
	}
	if created {
		a.applied = append(a.applied, kube.NewObject(kube.Namespace, "", d.Namespace))
	}
	a.namespaces.Insert(d.Namespace)
	return nil
}

var refusedField = regexp.MustCompile(`unknown field "([^"]+)"|\b((?:spec|metadata)(?:\.[\w-]+|\[\d+\])*)`)

// RefusalPos returns the position of the field that err names. The error may come from the API server or from the YAML reader.
func RefusalPos(node *yamlfile.Node, err error) yamlfile.Pos {
	if mistake, ok := errors.AsType[*yamlfile.Error](err); ok {
		return mistake.Pos
	}
	var field string
	if match := refusedField.FindStringSubmatch(err.Error()); match != nil {
		field = cmp.Or(match[1:]...)
	}
	at, _ := node.Find(field)
	return at
}
