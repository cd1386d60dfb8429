package replayer

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/replay"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
)

// tolerations returns what a team would write in its pods, which a trace does not record. They tolerate the taints that the flavors of their
// ClusterQueue declare, and those that are named after a device which they ask for.
func (k *Kueue) tolerations(pool *replay.Pool, requests capacity.Amounts) []corev1.Toleration {
	tolerations := slices.Clone(k.profile.Tolerations)
	add := func(toleration corev1.Toleration) {
		if !slices.Contains(tolerations, toleration) {
			tolerations = append(tolerations, toleration)
		}
	}
	for _, entry := range k.clusterQueue(pool.Name).Flavors {
		if flavor := k.objects[kueue.ResourceFlavor.Kind][entry.FlavorName]; flavor != nil {
			for _, taint := range kube.Entries(flavor, "spec", "nodeTaints") {
				text := func(key string) string { return kube.Field[string](taint, key) }
				add(corev1.Toleration{Key: text("key"), Value: text("value"), Effect: corev1.TaintEffect(text("effect"))})
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(requests)) {
		if k.taintKeys.Has(string(name)) {
			add(corev1.Toleration{Key: string(name), Operator: corev1.TolerationOpExists})
		}
	}
	return tolerations
}

// Notes names each taint that keeps all jobs off some nodes. The real jobs may have tolerated it.
func (k *Kueue) Notes() (notes []string) {
	tolerations := slices.Clone(k.profile.Tolerations)
	for _, queue := range k.queues {
		tolerations = append(tolerations, k.tolerations(queue.Pool, nil)...)
	}
	for _, flavor := range k.objects[kueue.ResourceFlavor.Kind] {
		if spec, err := kube.Typed[corev1.PodSpec](kube.Part(flavor, "spec")); err == nil {
			tolerations = append(tolerations, spec.Tolerations...)
		}
	}
	closed := sets.New[string]()
	for _, node := range k.profile.Simulation.Nodes {
		for _, taint := range node.Taints {
			_, isDevice := node.Allocatable[corev1.ResourceName(taint.Key)]
			if !isDevice && !strings.HasPrefix(taint.Key, "node-role.kubernetes.io/") && !capacity.Tolerates(tolerations, []corev1.Taint{taint}) {
				closed.Insert(taint.ToString())
			}
		}
	}
	for _, taint := range sets.List(closed) {
		notes = append(notes, fmt.Sprintf("No job is played on the nodes with the taint %s. If your jobs tolerate it, add it to the tolerations of a profile.", taint))
	}
	return notes
}
