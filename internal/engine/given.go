package engine

import (
	"context"
	"errors"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// givenVerb provides the configuration that a scenario takes as given. On no target are those objects the scenario's.
type givenVerb struct {
	resolver *resolver
	writer   *writer
	warnings *warnings
	// existing is set for a cluster that the run did not create, and so must not configure.
	existing bool
}

func (v givenVerb) run(ctx context.Context, step *scenario.Step, vars expr.Vars) error {
	for _, warning := range v.resolver.GivenWarnings {
		v.warnings.add(yamlfile.Pos{File: warning.At}, "%s", warning.Text)
	}
	for _, template := range step.Objects {
		if kind := (&kube.Object{Object: template.Body}).GroupVersionKind(); v.isForeign(kind) {
			v.warnings.add(step.Pos, "the given objects of the kind %s were left out, because no component that the scenario needs has it", kind.GroupKind())
			continue
		}
		if template.StandIn && v.existing {
			continue
		}
		object, err := v.resolver.render(template, vars)
		if err != nil {
			return err
		}
		found, err := v.writer.read(ctx, object)
		switch {
		case err == nil:
			err = v.compare(ctx, template, object, found)
		case !apierrors.IsNotFound(err):
		case v.existing:
			err = errors.New("it is given, and this cluster does not have it")
		default:
			v.writer.cache.ownership.takeAsGiven(object)
			err = v.writer.write(ctx, v.writer.sandbox.Client(), object)
		}
		if err != nil {
			return template.Errorf("%s: %w", kube.Describe(object), err)
		}
	}
	return nil
}

// isForeign reports whether a kind is that of a controller which does not run for the scenario, such as Flux.
// A misspelt kind, group or version is not, and so fails when it is applied.
func (v givenVerb) isForeign(kind kube.Kind) bool {
	isLike := func(other kube.Kind) bool { return other.Group == kind.Group || other.Kind == kind.Kind }
	if slices.ContainsFunc(v.resolver.needs, func(c *component.Component) bool { return slices.ContainsFunc(c.FakeKinds, isLike) }) {
		return false
	}
	_, err := v.resolver.client.Namespaced(kind)
	return v.resolver.checkNeeded(kind) != nil || meta.IsNoMatchError(err) && !v.existing && strings.Contains(kind.Group, ".") && !scheme.Scheme.IsGroupRegistered(kind.Group)
}

func (v givenVerb) compare(ctx context.Context, template scenario.Object, wanted, found *kube.Object) error {
	schema, err := v.resolver.client.Schema(ctx, wanted.GroupVersionKind())
	if err == nil {
		err = schema.Check(wanted.Object)
	}
	if err != nil {
		return err
	}
	v.resolver.cache.secrets.learn(found)
	if differences := newSelection(template.Pos, wanted.DeepCopy(), schema, v.resolver.cache).differences(found); len(differences) > 0 {
		return errors.New("it is given, and this cluster has it otherwise:\n    " + strings.Join(differences, "\n    "))
	}
	return nil
}
