package displace

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// YuniKorn is the name of the YuniKorn scheduler, and of its component.
const YuniKorn = "yunikorn"

const (
	yuniKornEnabled    = "yunikorn.apache.org/namespace.enableYuniKorn"
	yuniKornGuaranteed = "yunikorn.apache.org/namespace.guaranteed"
)

// yuniKornVictim returns a pod that YuniKorn could preempt for a set, or nil. YuniKorn preempts only for a queue with guaranteed resources, and it
// then also preempts pods of the same priority. Its placement rules choose the queue, so a guarantee on any queue counts.
func (v *view) yuniKornVictim(ctx context.Context, set podSet) (*corev1.Pod, error) {
	namespace, err := v.get(ctx, kube.Namespace.GroupKind(), "", set.pod.Namespace)
	if namespace == nil {
		return nil, err
	}
	// YuniKorn's admission controller takes over every pod, except in a namespace that has opted out.
	if set.scheduler != YuniKorn && namespace.GetAnnotations()[yuniKornEnabled] == "false" {
		return nil, nil
	}
	guaranteed := namespace.GetAnnotations()[yuniKornGuaranteed] != ""
	for _, name := range []string{"yunikorn-configs", "yunikorn-defaults"} {
		config, err := v.get(ctx, kube.ConfigMap.GroupKind(), v.YuniKornNamespace, name)
		if ignoreForbidden(err) != nil {
			return nil, err
		}
		guaranteed = guaranteed || apierrors.IsForbidden(err) || config != nil && mayHaveGuarantee(config)
	}
	if !guaranteed {
		return nil, nil
	}
	return v.anyPodOf(ctx, YuniKorn)
}

// mayHaveGuarantee reports whether a ConfigMap may guarantee resources to a queue. It returns true for compressed data, which it does not unpack.
func mayHaveGuarantee(config *kube.Object) bool {
	for _, value := range kube.Field[map[string]any](config, "data") {
		if text, _ := value.(string); strings.Contains(text, "guaranteed") {
			return true
		}
	}
	return len(kube.Field[map[string]any](config, "binaryData")) > 0
}
