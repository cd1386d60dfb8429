package own

import (
	"context"
	"fmt"
	"slices"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/origin"
)

// CheckDelete returns an error if deleting a Namespace or a CRD would delete other users' objects. The function seen lists the session's cached objects.
func (t *Tracker) CheckDelete(ctx context.Context, target *kube.Object, seen func(...kube.Kind) []*kube.Object) (err error) {
	origins := origin.NewClassifier(t.client, t.isProvenOwn)
	var others []*kube.Object
	switch target.GroupVersionKind() {
	case kube.CRD:
		origins.Learn(ctx, seen())
		others, err = origins.OfCRD(ctx, target)
	case kube.Namespace:
		var contents []*kube.Object
		contents, err = t.client.PermittedInventory(ctx, target.GetName())
		origins.Learn(ctx, slices.Concat(seen(), contents))
		others = origins.InNamespace(ctx, target, contents)
	}
	if err == nil && len(others) > 0 {
		err = fmt.Errorf("it stays, because the scenario did not create %s, which would be deleted with it", origin.Describe(others))
	}
	return err
}
