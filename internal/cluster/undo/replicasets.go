package undo

import (
	"context"
	"errors"
	"reflect"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// cleanUpReplicaSets removes the revisions that a run added to a Deployment's history. They carry the restore
// annotation, because the Deployment controller copies annotations to each ReplicaSet that it uses.
func cleanUpReplicaSets(ctx context.Context, client *kube.Client, deployment *kube.Object) error {
	sets, err := client.List(ctx, kube.Scope{Kind: kube.KindOf("apps/v1", "ReplicaSet"), Namespace: deployment.GetNamespace()})
	for _, set := range sets {
		if _, used := set.GetAnnotations()[recordAnnotation]; !used || !metav1.IsControlledBy(set, deployment) {
			continue
		}
		unstructured.RemoveNestedField(set.Object, "spec", "template", "metadata", "labels", appsv1.DefaultDeploymentUniqueLabelKey)
		if !reflect.DeepEqual(kube.Field[any](set, "spec", "template"), kube.Field[any](deployment, "spec", "template")) {
			err = errors.Join(err, client.Delete(ctx, set))
			continue
		}
		// This is the restored revision, so keep it and remove only the annotation.
		_, mergeErr := client.Merge(ctx, set, map[string]any{"metadata": map[string]any{"annotations": map[string]any{recordAnnotation: nil}}})
		err = errors.Join(err, mergeErr)
	}
	return err
}
