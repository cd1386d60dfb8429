package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/origin"
)

// checkOthers refuses to delete a Namespace or a CRD of an existing cluster if other people's objects would go with it.
func (v deleteVerb) checkOthers(ctx context.Context, target *kube.Object) error {
	kind := target.GroupVersionKind()
	if !v.existing || kind != kube.Namespace && kind != kube.CRD {
		return nil
	}
	judge := origin.NewJudge(v.client, v.cache.ownership.isProvenOwn)
	known := slices.Concat(v.cache.clusterWide(), v.cache.namespaced())
	var others []*kube.Object
	var err error
	if kind == kube.CRD {
		judge.Learn(ctx, known)
		others, err = judge.OfCRD(ctx, target, func(*kube.Object) bool { return false })
	} else {
		var contents []*kube.Object
		contents, err = readContents(ctx, v.client, target)
		judge.Learn(ctx, slices.Concat(known, contents))
		others = judge.InNamespace(ctx, target, contents)
	}
	if err == nil && len(others) > 0 {
		err = fmt.Errorf("it stays, because the scenario did not create %s, which would be deleted with it", origin.Describe(others))
	}
	return err
}

// readContents returns the objects in a namespace. It skips the kinds that the user may not list, since few may list all.
func readContents(ctx context.Context, client *kube.Client, namespace *kube.Object) ([]*kube.Object, error) {
	contents, err := client.Inventory(ctx, namespace.GetName(), "")
	return contents, errors.Join(slices.DeleteFunc(kube.FailedLists(err), apierrors.IsForbidden)...)
}
