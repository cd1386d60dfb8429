package engine

import (
	"context"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// runApply creates objects, or updates those that the scenario has applied before.
func runApply(ctx context.Context, e *execution, step *scenario.Step, vars expr.Vars) error {
	if step.Given {
		return runGiven(ctx, e, step, vars)
	}
	times, err := step.Times(vars)
	if err != nil {
		return err
	}
	client, _, err := e.resolver.clientFor(ctx, step, vars)
	if err != nil {
		return err
	}
	if e.session.neighbors.Guards() {
		if err := e.session.neighbors.Check(ctx, e.resolver.drafts(step, vars, times)...); err != nil {
			return err
		}
	}
	written := sets.New[kube.Key]()
	for index := range times {
		for _, template := range step.Objects {
			object, err := e.resolver.manifest(template, vars.With("index", int64(index)))
			if err != nil {
				return err
			}
			if index > 0 && written.Has(kube.KeyOf(object)) {
				return template.Errorf("repeat writes %s again; put ${{ index }} into its name", kube.Describe(object))
			}
			if written.Len() > 0 {
				if err := e.session.sandbox.Yield(ctx); err != nil {
					return err
				}
			}
			written.Insert(kube.KeyOf(object))
			if isSubresource(object.GroupVersionKind()) {
				if err := applySubresource(ctx, e, client, template.Pos, object); err != nil {
					return err
				}
				continue
			}
			e.beforeWrite(template.Pos, object)
			if err := e.session.apply(ctx, client, object); err != nil {
				return writeError(template.Pos, object, err)
			}
		}
	}
	return nil
}

// writeError returns a failed assertion if admission or a disruption budget denied the write. Any other error is a mistake in the scenario, or a fault of the cluster.
func writeError(at yamlfile.Pos, object *kube.Object, cause error) error {
	err := at.Errorf("%s: %w", kube.Describe(object), cause)
	switch text := err.Error(); {
	case strings.Contains(text, "denied the request"), strings.Contains(text, "denied request"), strings.Contains(text, "disruption budget"):
		err = hook.Failf("%s", text)
	case strings.Contains(text, "pod updates may not change fields") && strings.Contains(text, "Resources"):
		err = fmt.Errorf("%w\nto change the resources of a running pod, patch it with subresource: resize", err)
	}
	return failedWrite{err, cause}
}

// failedWrite is the error of a step whose write has failed. A reject step looks at the cause, which has neither the position nor the object's name.
type failedWrite struct {
	error
	cause error
}

func (f failedWrite) Unwrap() error { return f.error }
