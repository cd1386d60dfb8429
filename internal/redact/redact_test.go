package redact

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"

	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

func TestRedact(t *testing.T) {
	for name, tc := range map[string]struct{ secret, text, want string }{
		"as it is":                {"hunter2\n", "a hunter2 b", "a [hidden] b"},
		"in base64":               {"hunter2", "aHVudGVyMg==", "[hidden]"},
		"in base64 after a user":  {"hunter2", "Basic YWRtaW46aHVudGVyMg==", "Basic YWRtaW46[hidden]"},
		"in JSON":                 {`p&ss"word`, `"p\u0026ss\"word" or "p&ss\"word"`, `"[hidden]" or "[hidden]"`},
		"in JSON twice":           {`p&ss"word`, `p\\u0026ss\\\"word`, "[hidden]"},
		"in a shell and in YAML":  {"it's mine", `'it'"'"'s mine' 'it''s mine'`, "'[hidden]' '[hidden]'"},
		"in a URL":                {"a b/c&d", "/a%20b%2Fc&d?x=a+b%2Fc%26d", "/[hidden]?x=[hidden]"},
		"taken out of a URL":      {"pass%40word", "pass@word", "[hidden]"},
		"one of its lines":        {"USER=someone\nPW=hunter2\n", "set PW=hunter2", "set [hidden]"},
		"but no common line":      {"apiVersion: v1\ntoken: hunter2-hunter2", "apiVersion: v1, token: hunter2-hunter2", "apiVersion: v1, [hidden]"},
		"and no boolean":          {"true", "not true", "not true"},
		"overlapping itself":      {"abab", "ababab", "[hidden]"},
		"not inside the mark":     {"hidden", "hidden [hidden]", "[hidden] [hidden]"},
		"not in an exempt text":   {"test", "a test; go test ./e2e", "a [hidden]; go test ./e2e"},
		"any URL's password":      {"", `Get "https://me:p@w@host:1/a@b"`, `Get "https://me:[hidden]@host:1/a@b"`},
		"but no port or a digest": {"", "oci://host:5000/chart@sha256:1", "oci://host:5000/chart@sha256:1"},
	} {
		t.Run(name, func(t *testing.T) {
			var secrets Secrets
			secrets.Add(tc.secret)
			secrets.Exempt("go test ./e2e")
			assert.Equal(t, tc.want, secrets.Redact(tc.text))
			var out strings.Builder
			fmt.Fprint(secrets.Writer(&out), tc.want)
			assert.Equal(t, tc.want, out.String(), "a second pass changes nothing")
		})
	}
}

func TestASecretIsFoundInsideALongerBase64Text(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		secret := rapid.StringMatching(`[!-~]{8,20}`).Draw(t, "secret")
		around := rapid.StringMatching(`[ -~]{0,5}`)
		var secrets Secrets
		secrets.Add(secret)
		encoded := base64.StdEncoding.EncodeToString([]byte(around.Draw(t, "before") + secret + around.Draw(t, "after")))
		assert.Contains(t, secrets.Redact(encoded), Hidden)
	})
}
