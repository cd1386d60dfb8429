package explore

import (
	"fmt"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

func TestADescribedSchedulersProperties(t *testing.T) {
	components, err := component.LoadAll(scenario.Root{FS: fstest.MapFS{"component.yaml": {Data: []byte(`
name: mine
scheduler:
  queue: {apiVersion: v1, kind: ConfigMap, create: [{apiVersion: v1, kind: ConfigMap}]}
  submit: [{apiVersion: batch/v1, kind: Job, spec: {template: {}}}]
  status: {apiVersion: batch/v1, kind: Job, admitted: "!self.spec.suspend"}
`)}}})
	require.NoError(t, err)
	stack, err := Describe(components[0], profile.Profile{})
	require.NoError(t, err)

	// Each job has two pods, and the queue has room for three.
	job := func(name string, isAdmitted bool) string {
		return fmt.Sprintf(`{apiVersion: batch/v1, kind: Job, spec: {suspend: %t}, metadata: {name: %s, labels: {%s: %[2]s, %[4]s: q, %s: "2"}}}`,
			!isAdmitted, name, jobLabel, queueLabel, podsLabel)
	}
	queue := fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {labels: {%s: q, %s: "3"}}}`, queueLabel, roomLabel)
	pod := func(job, uid string) string {
		return fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {uid: %s, labels: {%s: %s}}, status: {phase: Running}}", uid, jobLabel, job)
	}
	running := []string{job("a", true), pod("a", "a1"), pod("a", "a2")}
	for rule, later := range map[string][]string{
		"":                         append([]string{job("b", false)}, running...),
		"over-quota":               append([]string{job("b", true), pod("b", "b1"), pod("b", "b2")}, running...),
		"runs-unadmitted":          append([]string{job("b", false), pod("b", "b1")}, running...),
		"admitted-but-not-running": append([]string{job("b", true), pod("b", "b1")}, running...),
		"waits-in-idle-queue":      {job("b", false)},
		"running-job-disturbed":    {job("a", true), pod("a", "a1"), pod("a", "a3")},
		"pods-outlive-job":         {pod("a", "a1")},
	} {
		violations, err := stack.Check(testkit.Objects(t, running...), testkit.Objects(t, append(later, queue)...))
		require.NoError(t, err)
		assert.ElementsMatch(t, lists.Filter([]string{rule}, func(rule string) bool { return rule != "" }), lists.Map(violations, func(v Violation) string { return v.Rule }))
	}

	violations, err := stack.Check(testkit.Objects(t, running...), testkit.Objects(t, job("a", false)))
	require.NoError(t, err)
	assert.Empty(t, violations, "a scheduler may stop the jobs of a deleted queue")
}
