package replayer

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/replay"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
)

// tolerations returns what a team would write in its pods, which a trace does not record. They tolerate the taints that the flavors of their
// ClusterQueue declare.
func (k *Kueue) tolerations(pool *replay.Pool) []corev1.Toleration {
	tolerations := slices.Clone(k.Profile.Tolerations)
	add := func(toleration corev1.Toleration) {
		if !slices.Contains(tolerations, toleration) {
			tolerations = append(tolerations, toleration)
		}
	}
	for _, entry := range k.clusterQueue(pool.Name).Flavors {
		if flavor := k.Objects[kueue.ResourceFlavor.Kind][entry.FlavorName]; flavor != nil {
			for _, taint := range kube.Entries(flavor, "spec", "nodeTaints") {
				text := func(key string) string { return kube.Field[string](taint, key) }
				add(corev1.Toleration{Key: text("key"), Value: text("value"), Effect: corev1.TaintEffect(text("effect"))})
			}
		}
	}
	return tolerations
}

// Notes names each taint that keeps all jobs off some nodes. The real jobs may have tolerated it.
func (k *Kueue) Notes() []string {
	tolerations := slices.Clone(k.Profile.Tolerations)
	for _, queue := range k.queues {
		tolerations = append(tolerations, k.tolerations(queue.Pool)...)
	}
	for _, flavor := range k.Objects[kueue.ResourceFlavor.Kind] {
		if spec, err := kube.Typed[corev1.PodSpec](kube.Part(flavor, "spec")); err == nil {
			tolerations = append(tolerations, spec.Tolerations...)
		}
	}
	return k.NotesOnTaints(tolerations)
}
