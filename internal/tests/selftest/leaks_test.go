package selftest

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

// assertNowhere checks that no secret appears in a command's output or in its artifacts.
func assertNowhere(t *testing.T, dir, out string, secrets ...string) {
	t.Helper()
	files := filesUnder(t, filepath.Join(dir, "artifacts"))
	require.Contains(t, files, "report.json")
	files["the output"] = out
	for name, text := range files {
		for _, secret := range secrets {
			assert.False(t, strings.Contains(text, secret), "%s holds %s:\n%.3000s", name, secret, text)
		}
	}
}

func TestASecretOfOneScenarioIsHiddenInTheWholeRun(t *testing.T) {
	dir := testkit.WriteFiles(t, map[string]string{
		"s/fails/scenario.yaml": `
description: d
steps:
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {a: "${{ params.word }}", b: "${{ params.other }}", c: written-in-a-file, d: "${{ params.apiKey }}"}}
  - {expect: {apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {a: x, b: x, c: x, d: "${{ params.queue }}"}}, timeout: 1s}
`,
		"s/left-out/scenario.yaml": `
description: d
steps:
  - apply: {apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {a: "user:${{ params.word }}", b: written-in-a-file}}
  - expect: {apiVersion: v1, kind: Secret, metadata: {name: s}}
`,
		"p.yaml": "params: {apiKey: from-the-profile}",
	})
	settings := " --config p.yaml --set params.word=sesame --set params.other=Zx81'Qq7 --set params.queue=team-a"
	for _, args := range []string{"run s --simulate --skip left-out", "--scenarios=s -test.v -test.skip=/left-out"} {
		t.Run(args, func(t *testing.T) {
			out := exitsWith(t, 1, dir, strings.Fields(args+settings)...)
			assertNowhere(t, dir, out, "sesame", "Zx81", "written-in-a-file", "from-the-profile")
			assert.Contains(t, out, `want "team-a", got "[hidden]"`)

			repeat := advised(t, dir, out, "repeat")
			repeat.Env = append(os.Environ(), "PARAMS_WORD=sesame", "PARAMS_OTHER=Zx81Qq7")
			again, _ := repeat.CombinedOutput()
			assert.Contains(t, string(again), `want "team-a", got "[hidden]"`)
		})
	}
}

func TestASecretThatIsFoundLateIsHiddenInEarlierResults(t *testing.T) {
	const configMap = "{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {a: met-only-later}}"
	dir := testkit.WriteFiles(t, map[string]string{"s/scenario.yaml": `
description: d
cases: [{name: first}, {name: second}]
steps:
  - apply: ` + configMap + `
  - {expect: ` + configMap + `, save: c}
  - {when: "case.name == 'second'", apply: {apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {a: "${{ saved.c[0].data.a }}"}}}
  - {expect: {apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {a: x}}, timeout: 1s}
`})
	out := exitsWith(t, 1, dir, "run", "s", "--simulate", "--parallel=1")
	assertNowhere(t, dir, out, "met-only-later")
}

func TestAWrongCommandLineShowsNoSecret(t *testing.T) {
	for _, args := range []string{
		"run params.token=Zx81Qq", "run -set=params.token=Zx81Qq", "run -tokn=Zx81Qq", "run --set params.token Zx81Qq", "run --seed params.token=Zx81Qq",
		"run --set params.mnist.epochs=Zx81Qq", "run --set params.token=[*Zx81Qq]", "check q --set params.token:Zx81Qq", "explore kueue --config params.token=Zx81Qq",
		"-test.short params.token=Zx81Qq", "--seed=params.token=Zx81Qq", "--set params.mnist.epochs=Zx81Qq",
	} {
		t.Run(args, func(t *testing.T) {
			dir := t.TempDir()
			out, err := run(t, dir, strings.Fields(args)...)
			require.Error(t, err, out)
			assertNowhere(t, dir, out, "Zx81Qq")
		})
	}
}

func TestNoCredentialOfAKubeconfigIsShown(t *testing.T) {
	// The server quotes the credentials that it rejects.
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
		http.Error(out, "refused: "+in.Header.Get("Authorization")+in.Header.Get("Proxy-Authorization"), http.StatusTeapot)
	}))
	defer server.Close()
	const secret = "Zx81Qq7wv"
	host := server.Listener.Addr().String()
	kubeconfig := func(cluster, user string) string {
		return fmt.Sprintf("apiVersion: v1\nkind: Config\ncurrent-context: c\ncontexts: [{name: c, context: {cluster: c, user: u}}]\n"+
			"clusters: [{name: c, cluster: {%s}}]\nusers: [{name: u, user: {%s}}]\n", strings.ReplaceAll(cluster, "HOST", host), user)
	}
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	withToken := kubeconfig(`server: "http://HOST"`, "token: "+secret)
	for name, tc := range map[string]struct{ file, flag, variable, want string }{
		"contents as the flag":       {flag: withToken, want: "--kubeconfig takes a path"},
		"contents on one line":       {flag: strings.ReplaceAll(withToken, "\n", " "), want: "--kubeconfig takes a path"},
		"contents in base64":         {flag: encode(withToken), want: "--kubeconfig takes a path"},
		"contents as the variable":   {variable: withToken, want: "$KUBECONFIG takes a path"},
		"base64 as the variable":     {variable: encode(withToken), want: "$KUBECONFIG takes a path"},
		"a file in base64":           {file: encode(withToken), want: "not a valid kubeconfig"},
		"a file that cannot parse":   {file: kubeconfig(`server: "http://HOST"`, "token: *"+secret), want: "not a valid kubeconfig"},
		"a password of the server":   {file: kubeconfig(`server: "http://me:`+secret+`@HOST"`, ""), want: "cannot reach context c at http://" + host},
		"a token as the user":        {file: kubeconfig(`server: "http://`+secret+`@HOST"`, ""), want: "cannot reach"},
		"a server without a scheme":  {file: kubeconfig(`server: "me:`+secret+`@HOST"`, ""), want: "cannot reach"},
		"a password with a slash":    {file: kubeconfig(`server: "http://me:`+secret+`/x@HOST"`, ""), want: "its server is not a valid URL"},
		"a password of the proxy":    {file: kubeconfig(`server: "http://HOST", proxy-url: "http://me:`+secret+`@HOST"`, ""), want: "cannot reach"},
		"a proxy that is not served": {file: kubeconfig(`server: "http://HOST", proxy-url: "ftp://me:`+secret+`@HOST"`, ""), want: "invalid 'proxy-url'"},
	} {
		for _, command := range []string{"run s", "check", "--scenarios=s"} {
			t.Run(name+"/"+command, func(t *testing.T) {
				dir := testkit.WriteFiles(t, map[string]string{"s/scenario.yaml": configMapIs("one"), "file": tc.file})
				target := "--kubeconfig=file"
				switch {
				case tc.flag != "":
					target = "--kubeconfig=" + tc.flag
				case tc.variable != "":
					target = "--context=c"
				}
				running := program(t, dir, append(strings.Fields(command), target)...)
				running.Env = append(running.Env, "KUBECONFIG="+tc.variable)
				out, err := running.CombinedOutput()
				require.Error(t, err)
				assert.Contains(t, string(out), tc.want)
				assertNowhere(t, dir, string(out), secret, encode("me:"+secret), encode(secret+":"), encode(withToken)[:40])
			})
		}
	}
}
