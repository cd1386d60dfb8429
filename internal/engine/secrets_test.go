package engine

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestASecretIsHiddenInStepNames(t *testing.T) {
	run := newFakeSandbox(t).load(`
		values: {token: from-values}
		steps:
		- {name: log in with hunter2 or from-values, apply: {apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {a: hunter2, b: "${{ values.token }}"}}}
		- {when: "!has(params.hunter2)", expect: {POD}, name: hunter2 works}`)
	assert.Equal(t, "01 log in with [hidden] or [hidden]", run.StepName(0))
	result, err := json.Marshal(run.Play(t.Context()))
	require.NoError(t, err)
	assert.Contains(t, string(result), "[hidden] works")
	assert.NotContains(t, string(result), "hunter2")
}
