package engine

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRedact(t *testing.T) {
	for name, tc := range map[string]struct{ secret, text, want string }{
		"as it is":           {"hunter2\n", "a hunter2 b", "a [hidden] b"},
		"in base64":          {"hunter2", "aHVudGVyMg==", "[hidden]"},
		"in JSON":            {`p&ss"word`, `"p\u0026ss\"word" or "p&ss\"word"`, `"[hidden]" or "[hidden]"`},
		"in JSON twice":      {`p&ss"word`, `p\\u0026ss\\\"word`, "[hidden]"},
		"one of its lines":   {"USER=someone\nPW=hunter2\n", "set PW=hunter2", "set [hidden]"},
		"but no common line": {"apiVersion: v1\ntoken: hunter2-hunter2", "apiVersion: v1, token: hunter2-hunter2", "apiVersion: v1, [hidden]"},
	} {
		t.Run(name, func(t *testing.T) {
			var known secrets
			known.add(tc.secret)
			assert.Equal(t, tc.want, known.redact(tc.text))
		})
	}
}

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
