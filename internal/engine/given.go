package engine

import (
	"context"
	"errors"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// givenVerb provides the configuration that a scenario takes as given. On no target are those objects the scenario's.
type givenVerb struct {
	resolver *resolver
	writer   *writer
	// existing is set for a cluster that the run did not create, and so must not configure.
	existing bool
}

func (v givenVerb) run(ctx context.Context, step *scenario.Step, vars expr.Vars) error {
	for _, template := range step.Objects {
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
