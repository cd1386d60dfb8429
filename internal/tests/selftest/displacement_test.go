package selftest

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/tests/testconfig"
	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

// testPreemption fills a node with another user's pod, which the real scheduler would preempt for the scenario's urgent pod.
func (c sharedCluster) testPreemption(t *testing.T) {
	nodes, err := cluster.ReadNodes(t.Context(), c.Client)
	require.NoError(t, err)
	node := nodes[0]
	podSpec := fmt.Sprintf(`nodeSelector: {kubernetes.io/hostname: %s}, containers: [{name: c, image: i, resources: {requests: {cpu: %dm}}}]`,
		node.Labels["kubernetes.io/hostname"], node.Free["cpu"])
	urgent := "{apiVersion: v1, kind: Pod, metadata: {name: urgent}, spec: {priorityClassName: crowds-out, " + podSpec + "}}"
	c.create(t, "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: crowds-out}, value: 100}")
	c.create(t, "{apiVersion: v1, kind: Namespace, metadata: {name: crowded}}")
	c.waitForCount(t, kube.Scope{Kind: kube.ServiceAccount, Namespace: "crowded"}, 1)

	const named = "the scenario's work has preempted other people's: Pod crowded/"
	for name, tc := range map[string]struct {
		step            string
		allowed         bool
		status          report.Status
		reason, warning string
	}{
		"skipped": {step: "apply: " + urgent, status: report.Skipped, reason: "could preempt Pod crowded/skipped"},
		"allowed": {step: "apply: " + urgent, allowed: true, status: report.Passed, warning: named + "allowed"},
		"unseen":  {step: "validate: submit", status: report.Failed, reason: named + "unseen"},
	} {
		t.Run(name, func(t *testing.T) {
			c.create(t, fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: %s, namespace: crowded}, spec: {nodeName: %s, %s}}", name, node.Name, podSpec))
			theirs := kube.NewObject(kube.Pod, "crowded", name)
			config := newConfig(t)
			config.Hooks["test"] = hook.Hook{Validators: map[string]hook.Validator{"submit": func(ctx context.Context, scene *hook.Scene) error {
				pod := testkit.Objects(t, urgent)[0]
				pod.SetNamespace(scene.Namespace)
				_, err := scene.Client.Create(ctx, pod)
				return err
			}}}
			opened := open(t, cluster.Existing{Config: config, Kubeconfig: c.kubeconfig, AllowDisruptive: tc.allowed})
			text := "description: d\nsteps: [{" + tc.step + "}, {expect: {apiVersion: v1, kind: Pod, status: {phase: Running}}}]"
			result := prepare(t, text, opened, testconfig.Options(t, config)).Play(t.Context())

			assert.Equal(t, tc.status, result.Status, result.Reason)
			assert.Contains(t, result.Reason, tc.reason)
			assert.Contains(t, strings.Join(result.Warnings, "\n"), tc.warning)
			if tc.status == report.Skipped {
				pod, err := c.Client.Get(t.Context(), kube.Pod, "crowded", name)
				require.NoError(t, err)
				assert.Nil(t, pod.GetDeletionTimestamp())
			}
			require.NoError(t, c.Client.Delete(t.Context(), theirs))
			c.waitForCount(t, kube.ScopeOf(theirs), 0)
		})
	}
}
