package workloads

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

func named(t *testing.T, objects []*kube.Object, kind, name string) *kube.Object {
	t.Helper()
	i := slices.IndexFunc(objects, func(o *kube.Object) bool { return o.GetKind() == kind && o.GetName() == name })
	require.GreaterOrEqual(t, i, 0, "the scenario applies no %s %s", kind, name)
	return objects[i]
}

func TestRayJobTrainsOnAWorker(t *testing.T) {
	Home(t)
	if !isolate(t) {
		return
	}
	startRay(t)
	for id, tc := range map[string]struct {
		params map[string]any
		ending string
	}{
		"reachable-threshold":   {ending: "succeeded"},
		"unreachable-threshold": {params: map[string]any{"minAccuracy": 0.999}, ending: "failed"},
	} {
		t.Run(id, func(t *testing.T) {
			objects := Objects(t, "ray/mnist-kueue", tc.params)
			local := Mount(t, objects, PodWith(t, objects, "ray-head"))
			words := strings.Fields(kube.Field[string](named(t, objects, "RayJob", "mnist"), "spec", "entrypoint"))
			for i := range words {
				words[i] = local(words[i])
			}
			// These are the two commands of KubeRay's submitter.
			_, err := runRay(t, append([]string{"job", "submit", "--no-wait", "--submission-id=" + id, "--"}, words...)...)
			require.NoError(t, err)
			log, err := runRay(t, "job", "logs", "--follow", id)
			assert.NoError(t, err, "the fakes rely on a submitter that ends well however its job ends")
			assert.Contains(t, log, "Job '"+id+"' "+tc.ending)
			assert.Contains(t, log, "trained on worker ")
			assert.GreaterOrEqual(t, Accuracy(t, log), 0.85)
		})
	}
}
