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

func TestWrittenSecrets(t *testing.T) {
	for name, tc := range map[string]struct {
		object string
		want   []string
	}{
		"data":        {`{apiVersion: v1, kind: Secret, metadata: {name: s}, data: {a: c2VzYW1l}}`, []string{"sesame"}},
		"a ConfigMap": {`{apiVersion: v1, kind: ConfigMap, metadata: {name: s}, data: {a: sesame}}`, nil},
		"wrapped":     {`{apiVersion: a.b/v1, kind: W, metadata: {name: w}, spec: {items: [{kind: Secret, stringData: {a: "${{ values.word }}"}}]}}`, []string{"sesame"}},
		"a variable": {
			`{apiVersion: a.b/v1, kind: W, metadata: {name: w}, spec: {env: [{name: HF_TOKEN, value: "${{ values.word }}"}, {name: AUTH, value: none}, {name: A, value: "${{ id }}"}]}}`,
			[]string{"sesame"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			run := newFakeSandbox(t).load(`
		values: {word: sesame}
		steps:
		- {apply: ` + tc.object + `}
		- {expect: {POD}, when: "values.word != ''"}`)
			assert.Equal(t, tc.want, WrittenSecrets(run.Run, run.options.Profile))
		})
	}
}
