package cluster

import (
	"context"
	"slices"
	"time"

	apiextensionsclient "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	"github.com/seatrial-k8s/seatrial/internal/cluster/clock"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

func crdsOf(models ...*sim.Model) (objects []*kube.Object, err error) {
	for _, model := range models {
		for _, crd := range model.CRDs() {
			object, err := kube.Untyped(kube.CRD, crd)
			if err != nil {
				return nil, err
			}
			delete(object.Object, "status")
			objects = append(objects, object)
		}
	}
	return objects, nil
}

func crdsAmong(objects []*kube.Object) []*kube.Object {
	return slices.DeleteFunc(slices.Clone(objects), func(o *kube.Object) bool { return o.GroupVersionKind() != kube.CRD })
}

// backdateCRDs makes the CRDs' conditions look a minute old. For a newly established CRD, the API server delays create requests by 2 s so that
// other API servers can catch up. That delay is useless here, because there is only one API server.
func backdateCRDs(ctx context.Context, client *kube.Client, objects []*kube.Object) error {
	crds := apiextensionsclient.NewForConfigOrDie(client.Config).CustomResourceDefinitions()
	for _, object := range crdsAmong(objects) {
		err := retry.RetryOnConflict(retry.DefaultBackoff, func() error {
			crd, err := crds.Get(ctx, object.GetName(), metav1.GetOptions{})
			if err != nil {
				return err
			}
			for i := range crd.Status.Conditions {
				crd.Status.Conditions[i].LastTransitionTime = metav1.NewTime(clock.Now(ctx).Add(-time.Minute))
			}
			_, err = crds.UpdateStatus(ctx, crd, metav1.UpdateOptions{})
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
