package node

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
)

func TestResizeOnANodeWithFourCPUs(t *testing.T) {
	cpus := func(amount string) corev1.ResourceList {
		return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(amount), corev1.ResourcePods: resource.MustParse("9")}
	}
	host := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n"}, Status: corev1.NodeStatus{Allocatable: cpus("4")}}
	pod := func(uid types.UID, cpu string) *corev1.Pod {
		container := corev1.Container{Resources: corev1.ResourceRequirements{Requests: cpus(cpu)}}
		return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{UID: uid}, Spec: corev1.PodSpec{NodeName: "n", Containers: []corev1.Container{container}}}
	}
	// free is the most that a third pod can get afterwards. A second pod has one CPU.
	for _, tc := range []struct{ to, reason, free, tooMuch string }{
		{to: "1", free: "2", tooMuch: "2001m"},
		{to: "3", free: "0", tooMuch: "1m"},
		{to: "4", reason: "Deferred", free: "1", tooMuch: "1001m"},
		{to: "5", reason: "Infeasible", free: "1", tooMuch: "1001m"},
	} {
		t.Run("from 2 to "+tc.to, func(t *testing.T) {
			var a Admissions
			require.NoError(t, errors.Join(a.Admit(host, pod("resized", "2")), a.Admit(host, pod("second", "1"))))
			assert.Equal(t, tc.reason, ptr.Deref(a.Resize(host, pod("resized", tc.to)), Rejection{}).Reason)
			assert.Error(t, a.Admit(host, pod("third", tc.tooMuch)))
			assert.NoError(t, a.Admit(host, pod("third", tc.free)))
		})
	}
}
