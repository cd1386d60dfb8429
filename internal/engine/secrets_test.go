package engine

import (
	"testing"

	"github.com/stretchr/testify/assert"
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
