package kube

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/meta/testrestmapper"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	dynamicfake "k8s.io/client-go/dynamic/fake"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// newEchoClient returns a client of a server that answers each request with an object named after its Authorization header.
func newEchoClient(t *testing.T, provider *clientcmdapi.AuthProviderConfig) *Client {
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
		out.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(out, `{"metadata": {"name": %q}}`, in.Header.Get("Authorization"))
	}))
	t.Cleanup(server.Close)
	client, err := New(&rest.Config{Host: server.URL, AuthProvider: provider})
	require.NoError(t, err)
	return client
}

// newFakeClient returns a client of a fake cluster that has these objects.
func newFakeClient(objects ...runtime.Object) (*Client, *dynamicfake.FakeDynamicClient) {
	dynamic := dynamicfake.NewSimpleDynamicClient(scheme.Scheme, objects...)
	return &Client{Dynamic: dynamic, Mapper: testrestmapper.TestOnlyStaticRESTMapper(scheme.Scheme)}, dynamic
}

func TestOIDCTokenIsSent(t *testing.T) {
	token := "e30." + base64.RawURLEncoding.EncodeToString([]byte(`{"exp": 99999999999}`)) + ".e30"
	client := newEchoClient(t, &clientcmdapi.AuthProviderConfig{
		Name: "oidc", Config: map[string]string{"idp-issuer-url": "https://127.0.0.1", "client-id": "test", "id-token": token},
	})
	got, err := client.CoreV1().Namespaces().Get(t.Context(), "a", metav1.GetOptions{})
	require.NoError(t, err)
	assert.Equal(t, "Bearer "+token, got.Name)
}

func TestGateBlocksDerivedClientsToo(t *testing.T) {
	client, closed := newEchoClient(t, nil), errors.New("closed")
	derived, err := client.As("a", "b")
	require.NoError(t, err)
	client.SetGate(func(context.Context) error { return closed })
	_, err = derived.CoreV1().Namespaces().Get(t.Context(), "a", metav1.GetOptions{})
	require.ErrorIs(t, err, closed)
	_, err = derived.CoreV1().Namespaces().Get(Ungated(t.Context()), "a", metav1.GetOptions{})
	assert.NoError(t, err)
}

func TestAssignsUsers(t *testing.T) {
	for kind, want := range map[Kind]bool{Pod: false, KindOf("security.openshift.io/v1", "SecurityContextConstraints"): true} {
		mapper := meta.NewDefaultRESTMapper(nil)
		mapper.Add(kind, meta.RESTScopeRoot)
		got, err := (&Client{Mapper: mapper}).AssignsUsers()
		require.NoError(t, err)
		assert.Equal(t, want, got, kind)
	}
}
