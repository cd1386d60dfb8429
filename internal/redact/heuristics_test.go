package redact

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestLooksLikeContents(t *testing.T) {
	const kubeconfig = "apiVersion: v1\nkind: Config\nusers: [{name: u, user: {token: abc}}]\n"
	for text, want := range map[string]bool{
		kubeconfig: true, strings.ReplaceAll(kubeconfig, "\n", " "): true, strings.ReplaceAll(kubeconfig, "\n", `\n`): true,
		base64.StdEncoding.EncodeToString([]byte(kubeconfig)): true, `{"users":[]}`: true, "apiVersion:": true,
		"config": false, "/home/runner/work/platform/platform/deploy/clusters/prod/kubeconfig1": false, `C:\Users\me\.kube\config`: false,
		"arn:aws:eks:us-east-2:123456789012:cluster/prod": false, "out/" + strings.Repeat("0123456789abcdef", 4): false, "run: {1}": false,
	} {
		assert.Equal(t, want, LooksLikeContents(text), text)
	}
}
