package inner

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

func TestAClusterSeesOnlyItsOwnNamespaces(t *testing.T) {
	requests := make(chan string, 10)
	echo := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
		body, _ := io.ReadAll(in.Body)
		requests <- fmt.Sprint(in.URL.RequestURI(), " ", in.Header["Authorization"], " ", string(body))
		out.Header().Set("Content-Type", "application/json")
		if len(body) == 0 {
			body = []byte("{}")
		}
		_, _ = out.Write(body)
	}))
	defer echo.Close()
	outer, err := kube.New(&rest.Config{Host: echo.URL})
	require.NoError(t, err)
	create := func(client *kube.Client) (*corev1.Pod, error) {
		return client.CoreV1().Pods("default").Create(t.Context(), &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "user"},
			Spec: corev1.PodSpec{Volumes: []corev1.Volume{{VolumeSource: corev1.VolumeSource{
				PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"},
			}}}},
		}, metav1.CreateOptions{})
	}
	clients := map[string]*kube.Client{}
	for _, prefix := range []string{"a-", "b-"} {
		kubeconfig, err := Open(outer, prefix)
		require.NoError(t, err)
		clients[prefix], err = kube.FromSecret(&corev1.Secret{Data: map[string][]byte{kube.KubeconfigKey: kubeconfig}})
		require.NoError(t, err)
		pod, err := create(clients[prefix])
		require.NoError(t, err)
		assert.Regexp(t, `^/api/v1/namespaces/`+prefix+`default/pods \[\] .*"namespace":"`+prefix+`default"`, <-requests)
		assert.Equal(t, "default", pod.Namespace)
		assert.Equal(t, []string{"data"}, Claims(pod))
	}

	core := clients["a-"].CoreV1()
	_, err = core.RESTClient().Get().Resource("nodes").DoRaw(t.Context())
	require.NoError(t, err)
	assert.Contains(t, <-requests, "/api/v1/nodes?labelSelector=seatrial.test%2Fworkload-cluster%3Da ")
	_, namespacesErr := core.Namespaces().List(t.Context(), metav1.ListOptions{})
	_, allPodsErr := core.Pods("").List(t.Context(), metav1.ListOptions{})
	_, volumesErr := core.PersistentVolumes().List(t.Context(), metav1.ListOptions{})
	for _, err := range []error{namespacesErr, allPodsErr, volumesErr} {
		assert.ErrorContains(t, err, "does not model this")
	}

	Close("a-")
	_, err = create(clients["a-"])
	assert.True(t, apierrors.IsUnauthorized(err), err)
	assert.Empty(t, requests)
	_, err = create(clients["b-"])
	assert.NoError(t, err)
}
