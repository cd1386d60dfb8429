package node_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/seatrial-k8s/seatrial/internal/node"
)

func TestAdmissions(t *testing.T) {
	var host corev1.Node
	require.NoError(t, yaml.UnmarshalStrict([]byte(`
metadata: {name: one, labels: {kubernetes.io/os: linux}}
spec: {taints: [{key: busy, effect: NoSchedule}, {key: drain, effect: NoExecute}]}
status: {allocatable: {cpu: 4, memory: 1Gi, pods: 10, nvidia.com/gpu: 1}}`), &host))
	bound := func(uid types.UID, spec string) *corev1.Pod {
		pod := newPod(t, "", spec)
		pod.UID, pod.Spec.NodeName = uid, host.Name
		if pod.Spec.Tolerations == nil {
			pod.Spec.Tolerations = []corev1.Toleration{{Key: "drain", Operator: corev1.TolerationOpExists}}
		}
		return pod
	}
	first := bound("first", "containers: [{resources: {requests: {cpu: 3, nvidia.com/gpu: 1}}, ports: [{hostPort: 80}]}]")
	for name, tc := range map[string]struct {
		spec, reason string
		// fitsAlone is set if the pod fits once the first pod is gone.
		fitsAlone bool
	}{
		"exactly the free CPU":   {spec: "containers: [{resources: {requests: {cpu: 1}}}]", fitsAlone: true},
		"more than the free CPU": {spec: "containers: [{resources: {requests: {cpu: 1001m}}}]", reason: "OutOfcpu", fitsAlone: true},
		"a taken device":         {spec: "containers: [{resources: {requests: {nvidia.com/gpu: 1}}}]", reason: "OutOfnvidia.com/gpu", fitsAlone: true},
		"a taken port":           {spec: "containers: [{ports: [{hostPort: 80, hostIP: 192.0.2.1}]}]", reason: "NodePorts", fitsAlone: true},
		"an init container":      {spec: "initContainers: [{resources: {requests: {memory: 2Gi}}}]", reason: "OutOfmemory"},
		"another pool":           {spec: "nodeSelector: {pool: other}", reason: "NodeAffinity"},
		"another OS":             {spec: "os: {name: windows}", reason: "PodOSNotSupported"},
		"no toleration":          {spec: "tolerations: []", reason: "TaintToleration"},
	} {
		t.Run(name, func(t *testing.T) {
			var admissions node.Admissions
			require.NoError(t, admissions.Admit(&host, first))
			require.NoError(t, admissions.Admit(&host, first), "a pod is counted once")
			reason := ""
			if rejection, ok := errors.AsType[*node.Rejection](admissions.Admit(&host, bound("second", tc.spec))); ok {
				reason = rejection.Reason
			}
			assert.Equal(t, tc.reason, reason)
			admissions.Release(first.UID)
			assert.Equal(t, tc.fitsAlone, admissions.Admit(&host, bound("third", tc.spec)) == nil)
		})
	}
}
