package engine

import (
	"context"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// Guard is a Sandbox whose nodes and controllers others use too. Its own methods refuse a disruption that
// the Requirements did not announce. The engine asks it before a write that is one.
type Guard interface {
	// CheckDisruption returns a hook.Skip if the run may not disturb the cluster, and an error if it is not the scenario's turn.
	CheckDisruption(ctx context.Context, disruption string) error
	// AllowsDisruption reports whether the run may disturb the cluster.
	AllowsDisruption(ctx context.Context) bool
}

// addsANode is a disruption, because other people's pods would go to the node, and be deleted with it.
const addsANode = "adds a node"

// checkDisruption asks a shared sandbox whether the scenario may create an object.
func checkDisruption(ctx context.Context, sandbox Sandbox, object *kube.Object) error {
	guard, isShared := sandbox.(Guard)
	if !isShared || object.GroupVersionKind() != kube.Node {
		return nil
	}
	return guard.CheckDisruption(ctx, addsANode)
}
