package engine

import (
	"context"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// applyVerb creates objects, or updates those that the scenario wrote before.
type applyVerb struct {
	resolver   *resolver
	writer     *writer
	bystanders *bystanders
	// beforeWrite hears of each manifest.
	beforeWrite func(yamlfile.Pos, *kube.Object)
}

func (v applyVerb) run(ctx context.Context, step *scenario.Step, vars expr.Vars) error {
	times, err := step.Times(vars)
	if err != nil {
		return err
	}
	client, err := v.resolver.clientFor(ctx, step, vars)
	if err != nil {
		return err
	}
	if v.bystanders.guards() {
		if err := v.bystanders.check(ctx, v.resolver.drafts(step, vars, times)...); err != nil {
			return err
		}
	}
	written := sets.New[objectKey]()
	for index := range times {
		for _, template := range step.Objects {
			object, err := v.resolver.manifest(template, vars.With("index", int64(index)))
			if err != nil {
				return err
			}
			if index > 0 && written.Has(keyOf(object)) {
				return template.Errorf("repeat writes %s again; put ${{ index }} into its name", kube.Describe(object))
			}
			if written.Len() > 0 {
				if err := v.writer.sandbox.Yield(ctx); err != nil {
					return err
				}
			}
			written.Insert(keyOf(object))
			v.beforeWrite(template.Pos, object)
			if err := v.writer.write(ctx, client, object); err != nil {
				return writeError(template.Pos, object, err)
			}
		}
	}
	return nil
}
