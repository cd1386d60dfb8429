package sim

import (
	"context"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// Import adds the objects of a scope that belong to no run, such as the default namespace. All virtual worlds on the control plane share them.
func (l *Loop) Import(ctx context.Context, scope kube.Scope) error {
	w := l.World
	w.releaseEventsFor(ctx, scope.Kind)
	l.reportInVersion(scope.Kind)
	if scope.Namespace == w.config.Namespace || l.importedScopes[scope] {
		return nil
	}
	l.importedScopes[scope] = true
	scope.Labels = "!" + kube.RunLabel
	objects, err := w.client.List(ctx, scope)
	for _, object := range objects {
		l.imported[object.GetUID()] = w.Object(object.GetUID()) == nil
		l.record(kube.Change{Object: object})
	}
	return err
}
