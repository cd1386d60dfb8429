package engine

import (
	"errors"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/report"
)

func TestSearchLog(t *testing.T) {
	for name, tc := range map[string]struct {
		pattern   string
		forbidden bool
		matched   bool
	}{
		"a match":                        {pattern: "^fake lo.s$", matched: true},
		"none in a pod that has ended":   {pattern: "accuracy"},
		"a 403 is not a log that misses": {pattern: "accuracy", forbidden: true},
	} {
		t.Run(name, func(t *testing.T) {
			pod := &corev1.Pod{
				ObjectMeta: metav1.ObjectMeta{Name: "p", Namespace: "ns", Annotations: map[string]string{"kubectl.kubernetes.io/default-container": "main"}},
				Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "sidecar"}, {Name: "main"}}},
				Status:     corev1.PodStatus{Phase: corev1.PodSucceeded},
			}
			client := fake.NewClientset(pod)
			client.PrependReactor("get", "pods", func(clienttesting.Action) (bool, runtime.Object, error) {
				return tc.forbidden, nil, apierrors.NewForbidden(corev1.Resource("pods"), "p", errors.New("no"))
			})
			object, err := kube.Untyped(kube.Pod, pod)
			require.NoError(t, err)
			_, matched, err := searchLog(t.Context(), client, object, regexp.MustCompile(tc.pattern))
			assert.Equal(t, tc.matched, matched)
			assert.Equal(t, tc.forbidden, apierrors.IsForbidden(err))
			assert.Equal(t, "main", mainContainer(object))
		})
	}
}

func TestLogs(t *testing.T) {
	const apply = "apply: {POD, metadata: {name: p}, spec: {containers: [{name: main}]}}\n"
	runsContainers := func(f *fakeSandbox) {
		f.info.RunsContainers = true
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "p", Namespace: testNamespace}, Status: corev1.PodStatus{Phase: corev1.PodSucceeded}}
		require.NoError(f.t, f.clientset.Tracker().Add(pod))
	}
	runRows(t, map[string]row{
		"a match": {prepare: runsContainers, steps: apply + "{logs: {POD}, pattern: ^fake}"},
		"no match": {
			prepare: runsContainers, steps: apply + "{logs: {POD}, pattern: accuracy}",
			failure: "the log of Pod seatrial-run-1/p does not match accuracy; it ends:\n    fake logs",
		},
		"no pod": {prepare: runsContainers, steps: "{logs: {POD}, pattern: a}", failure: "there is no Pod of this scenario"},
		"a misspelt pod where no containers run": {
			steps:   "apply: {POD, metadata: {name: trainer}}\n{logs: {POD, metadata: {name: traner}}, pattern: a}",
			failure: `there is no Pod named traner; did you mean "trainer"?`,
		},
		"a bad pattern where no containers run": {steps: apply + `{logs: {POD}, pattern: "${{ '(' }}"}`, mistake: "missing closing )"},
		"a pod that is applied only where containers run": {
			steps: "{apply: {POD, metadata: {name: p}}, when: cluster.runsContainers}\n{logs: {POD, metadata: {name: p}}, pattern: a}\nCHECK",
		},
		"no containers": {
			steps: apply + "{logs: {POD}, pattern: a}\nCHECK",
			verify: func(t *testing.T, _ *fakeSandbox, result report.Scenario) {
				assert.Equal(t, "no containers run on this cluster", result.Steps[1].Reason)
			},
		},
	})
}
