package displace

import (
	"context"
	"fmt"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// isMCADWrapper tells MCAD's AppWrapper from the later kind of that name, which Kueue queues.
func isMCADWrapper(object *kube.Object) bool {
	return object.GetKind() == "AppWrapper" && object.GroupVersionKind().Version == "v1beta1"
}

// mcadRisk counts each running AppWrapper as a victim. MCAD takes borrowed quota back whatever the priorities are,
// and only its memory knows who has borrowed.
func mcadRisk(ctx context.Context, v *view) (string, error) {
	for _, w := range v.work {
		if !isMCADWrapper(w.Object) {
			continue
		}
		wrappers, err := v.list(ctx, w.GroupVersionKind().GroupKind(), "")
		for _, other := range wrappers {
			if kube.Field[bool](other, "status", "canrun") && !v.IsOwn(other) {
				return fmt.Sprintf("%s could preempt %s (MCAD takes quota back from running work)", kube.Describe(w.Object), kube.Describe(other)), nil
			}
		}
		return "", err
	}
	return "", nil
}
