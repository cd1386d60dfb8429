package engine

import (
	"context"
	"errors"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/seatrial-k8s/seatrial/internal/engine/assertion"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// runGiven creates or verifies the objects that a scenario treats as existing cluster configuration. They never count as the scenario's own objects.
func runGiven(ctx context.Context, e *execution, step *scenario.Step, vars expr.Vars) error {
	// On an existing cluster the objects are only verified, because the run must not configure a cluster that it did not create.
	existing := e.session.cluster.Info().Existing
	for _, warning := range e.GivenWarnings {
		e.warn(yamlfile.Pos{File: warning.At}, "%s", warning.Text)
	}
	for _, template := range step.Objects {
		if kind := (&kube.Object{Object: template.Body}).GroupVersionKind(); isForeignKind(e, kind, existing) {
			e.warn(step.Pos, "the given objects of the kind %s were left out, because no component that the scenario needs has it", kind.GroupKind())
			continue
		}
		if template.StandIn && existing {
			continue
		}
		object, err := e.resolver.render(template, vars)
		if err != nil {
			return err
		}
		found, err := e.session.get(ctx, object)
		switch {
		case err == nil:
			err = compareGiven(ctx, e.session, template, object, found)
		case !apierrors.IsNotFound(err):
		case existing:
			err = errors.New("the cluster does not have this given object")
		default:
			e.session.tracker.MarkGiven(object)
			e.authors[kube.KeyOf(object)] = e.where
			err = e.session.apply(ctx, e.session.Client(), object)
		}
		if err != nil {
			return template.Errorf("%s: %w", kube.Describe(object), err)
		}
	}
	return nil
}

// isForeignKind reports whether a kind belongs to a controller that does not run for the scenario, such as Flux.
// It is false for a misspelled kind, group or version, so that applying the object fails.
func isForeignKind(e *execution, kind kube.Kind, existing bool) bool {
	isLike := func(other kube.Kind) bool { return other.Group == kind.Group || other.Kind == kind.Kind }
	if slices.ContainsFunc(e.needs, func(c *component.Component) bool { return slices.ContainsFunc(c.FakeKinds, isLike) }) {
		return false
	}
	_, err := e.session.Client().Namespaced(kind)
	return e.session.checkNeeded(kind) != nil || meta.IsNoMatchError(err) && !existing && strings.Contains(kind.Group, ".") && !scheme.Scheme.IsGroupRegistered(kind.Group)
}

func compareGiven(ctx context.Context, s *Session, template scenario.Object, wanted, found *kube.Object) error {
	schema, err := s.Client().Schema(ctx, wanted.GroupVersionKind())
	if err == nil {
		err = schema.Check(wanted.Object)
	}
	if err != nil {
		return err
	}
	s.options.Secrets.AddObject(found.Object)
	if differences := assertion.NewSelection(template.Pos, wanted.DeepCopy(), schema, s.cache).Differences(found); len(differences) > 0 {
		return errors.New("the cluster's object differs from the given manifest:\n    " + strings.Join(differences, "\n    "))
	}
	return nil
}
