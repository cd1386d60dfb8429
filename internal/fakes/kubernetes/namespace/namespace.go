// Package namespace is the fake of the namespace controller.
package namespace

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/sim"
)

// Model describes the fake.
var Model = &sim.Model{
	Name: "namespace", ComparedWith: sim.KubernetesRelease,
	Writes: []sim.Writes{{
		Kind: kube.Namespace, Owner: true, Status: []string{"phase"},
		MissingConditions: []string{
			"NamespaceContentRemaining", "NamespaceFinalizersRemaining", "NamespaceDeletionContentFailure",
			"NamespaceDeletionDiscoveryFailure", "NamespaceDeletionGroupVersionParsingFailure",
		},
	}},
	Start: sim.Stateless(pass),
}

func pass(w *sim.World) {
	for _, namespace := range sim.List[corev1.Namespace](w) {
		if namespace.DeletionTimestamp == nil || len(namespace.Spec.Finalizers) == 0 {
			continue
		}
		if wasEmpty := deleteContents(w, namespace.Name); !wasEmpty {
			continue
		}
		finalized := namespace.DeepCopy()
		finalized.Spec.Finalizers = nil
		_, err := w.Client().CoreV1().Namespaces().Finalize(w.Context(), finalized, metav1.UpdateOptions{})
		w.HandleWriteResult("finalize", namespace, err)
	}
}

// deleteContents deletes what is in a namespace, and reports whether it was empty already.
func deleteContents(w *sim.World, namespace string) bool {
	wasEmpty := true
	for _, object := range w.Objects() {
		if object.GetNamespace() != namespace {
			continue
		}
		wasEmpty = false
		if object.GroupVersionKind() == kube.Pod && object.GetDeletionTimestamp() == nil {
			w.Kill(object)
		} else {
			w.Delete(object)
		}
	}
	return wasEmpty
}
