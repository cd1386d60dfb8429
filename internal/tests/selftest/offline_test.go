package selftest

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

const readsALog = `
description: d
steps:
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {restartPolicy: Never, containers: [{name: c, image: busybox, command: [echo, hello]}]}}
  - {logs: {apiVersion: v1, kind: Pod}, pattern: hello}
`

func TestAWarmRunUsesNeitherMicromambaNorTheUsersProxy(t *testing.T) {
	needsEnclosure(t)
	dir := testkit.WriteFiles(t, map[string]string{"s/scenario.yaml": readsALog, "bin/micromamba": "#!/bin/sh\n: >\"$0.called\"\nexit 1\n"})
	exitsWith(t, 0, dir, "run", "s", "--run-pods")

	proxy := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
		t.Errorf("the proxy was asked for %s", in.Host)
		out.WriteHeader(http.StatusForbidden)
	}))
	defer proxy.Close()
	t.Setenv("HTTPS_PROXY", proxy.URL)
	t.Setenv("PATH", filepath.Join(dir, "bin")+string(os.PathListSeparator)+os.Getenv("PATH"))
	exitsWith(t, 0, dir, "run", "s", "--run-pods")
	assert.NoFileExists(t, filepath.Join(dir, "bin", "micromamba.called"))
}
