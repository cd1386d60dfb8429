package displace

import (
	"context"
	"fmt"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// isMCADWrapper distinguishes MCAD's AppWrapper from the newer kind of the same name, which Kueue manages.
func isMCADWrapper(object *kube.Object) bool {
	return object.GetKind() == "AppWrapper" && object.GroupVersionKind().Version == "v1beta1"
}

// mcadRisk counts each running AppWrapper as a possible victim.
// MCAD reclaims borrowed quota regardless of priorities, and it records only in memory which AppWrappers have borrowed.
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
