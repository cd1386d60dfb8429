package engine

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

func TestTakeovers(t *testing.T) {
	const (
		set     = "{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: r, namespace: team}, spec: {selector: {matchLabels: {app: web}}}}"
		refusal = "it would adopt Pod team/web, which is not this scenario's; put ${{ id }} into the labels"
	)
	harmless := strings.Replace(set, "app: web", "app: db", 1)
	theirPod := func(f *fakeSandbox) {
		pod := kube.NewObject(kube.Pod, "team", "web")
		pod.SetLabels(map[string]string{"app": "web"})
		_, err := f.client.Create(f.t.Context(), pod)
		require.NoError(f.t, err)
	}
	runRows(t, map[string]row{
		"by apply":              {prepare: theirPod, steps: "apply: " + set + "\nCHECK", mistake: refusal},
		"by a second apply":     {prepare: theirPod, steps: "apply: " + harmless + "\napply: " + set + "\nCHECK", mistake: refusal},
		"by patch":              {prepare: theirPod, steps: "apply: " + harmless + "\npatch: " + set + "\nCHECK", mistake: refusal},
		"by reject":             {prepare: theirPod, steps: "{reject: " + set + ", message: adopt}", mistake: refusal},
		"by a wrapped manifest": {prepare: theirPod, steps: "apply: {CLUSTER, metadata: {name: c}, spec: {items: [" + set + "]}}\nCHECK", mistake: refusal},
		"of the scenario's own pod": {
			steps: "apply: [{POD, metadata: {name: web, namespace: team, labels: {app: web}}}, " + set + "]\nCHECK",
		},
		"in a namespace that the scenario created": {
			prepare: theirPod, steps: "apply: [{NAMESPACE, metadata: {name: team}}, " + set + "]\nCHECK",
		},
	})
}
