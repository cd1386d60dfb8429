package e2e_test

import (
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/seatrial-k8s/seatrial/e2e"
)

var quota = e2e.Feature{
	Name:       "platform/quota",
	Needs:      []string{"kueue"},
	Catches:    []string{"kueue/ignore-quota"},
	Disruptive: true,
	Setup:      createQueueWithOneCPU,
	Assess: []e2e.Step{
		{Name: "the first Job is admitted", Run: func(t *e2e.T) {
			submit(t, "first")
			t.Wait(time.Minute, func(t *e2e.T) { assert.False(t, isSuspended(t, "first")) })
		}},
		{Name: "the second waits, also after a restart", Run: func(t *e2e.T) {
			submit(t, "second")
			t.Restart("kueue")
			t.Hold(3*time.Second, func(t *e2e.T) { assert.True(t, isSuspended(t, "second")) })
		}},
	},
}

func isSuspended(t *e2e.T, name string) bool {
	jobs := kubernetes.NewForConfigOrDie(t.Config()).BatchV1().Jobs(t.Namespace())
	job, err := jobs.Get(t.Context(), name, metav1.GetOptions{})
	require.NoError(t, err)
	return *job.Spec.Suspend
}

func submit(t *e2e.T, name string) {
	job := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"kueue.x-k8s.io/queue-name": "team"}}}
	job.Spec.Template.Spec = corev1.PodSpec{RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{{
		Name: "main", Image: "busybox", Command: []string{"sleep", "600"},
		Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1")}},
	}}}
	_, err := kubernetes.NewForConfigOrDie(t.Config()).BatchV1().Jobs(t.Namespace()).Create(t.Context(), job, metav1.CreateOptions{})
	require.NoError(t, err)
}

// createQueueWithOneCPU uses unstructured objects, so that the example need not import Kueue. Its typed client works as well.
func createQueueWithOneCPU(t *e2e.T) {
	type fields = map[string]any
	c, err := client.New(t.Config(), client.Options{})
	require.NoError(t, err)
	create := func(kind, name string, spec fields) {
		object := fields{"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": kind, "metadata": fields{"name": name, "namespace": t.Namespace()}, "spec": spec}
		require.NoError(t, c.Create(t.Context(), &unstructured.Unstructured{Object: object}))
	}
	flavor := fields{"name": t.ID(), "resources": []any{fields{"name": "cpu", "nominalQuota": "1"}}}
	create("ResourceFlavor", t.ID(), fields{})
	create("ClusterQueue", t.ID(), fields{
		"namespaceSelector": fields{}, "resourceGroups": []any{fields{"coveredResources": []any{"cpu"}, "flavors": []any{flavor}}},
	})
	create("LocalQueue", "team", fields{"clusterQueue": t.ID()})
}

// This feature shows that Kueue keeps a Job waiting across a restart. Give the suite a TestMain and a TestScenarios, and run it with:
//
//	go test -run TestScenarios/platform/quota                      # in simulation
//	go test -run TestScenarios/platform/quota -args --real=kueue   # on real Kueue
func Example() {
	_ = e2e.Suite{Features: []e2e.Feature{quota}}
}
