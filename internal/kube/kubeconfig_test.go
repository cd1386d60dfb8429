package kube

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
)

func TestFromSecret(t *testing.T) {
	const kubeconfig = `
clusters: [{name: c, cluster: {server: "https://127.0.0.1:1"}}]
users: [{name: u, user: {token: sesame}}]
contexts: [{name: x, context: {cluster: c, user: u}}]
current-context: x`
	from := func(text string) (*Client, error) {
		return FromSecret(&corev1.Secret{Data: map[string][]byte{KubeconfigKey: []byte(text)}})
	}
	client, err := from(kubeconfig)
	require.NoError(t, err)
	assert.Equal(t, "https://127.0.0.1:1", client.Config.Host)
	assert.Equal(t, "sesame", client.Config.BearerToken)

	for text, want := range map[string]string{
		"":          "holds no kubeconfig",
		"sesame: [": "holds no kubeconfig",
		strings.Replace(kubeconfig, "current-context: x", "current-context: sesame", 1): "no usable current context",
		strings.Replace(kubeconfig, "token: sesame", "exec: {command: sesame}", 1):      "a program or a file",
		strings.Replace(kubeconfig, "token: sesame", "tokenFile: sesame", 1):            "a program or a file",
	} {
		_, err := from(text)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "sesame")
	}
}
