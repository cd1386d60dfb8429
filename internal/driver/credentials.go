package driver

import (
	"cmp"
	"context"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

const (
	serviceAccountDir = "/var/run/secrets/kubernetes.io/serviceaccount"
	kubeconfigFile    = "/tmp/.kube/config"
)

// writeCredentials gives the container its ServiceAccount's token, both as a pod has it and in a kubeconfig.
func (c *container) writeCredentials(ctx context.Context) error {
	token, err := c.requestToken(ctx, "")
	if err != nil {
		return err
	}
	kubeconfig, err := kube.Kubeconfig(c.server.config.Host, c.server.config.CAData, c.pod.Namespace, token)
	if err != nil {
		return err
	}
	for name, content := range map[string][]byte{
		kubeconfigFile:                   kubeconfig,
		serviceAccountDir + "/token":     []byte(token),
		serviceAccountDir + "/ca.crt":    c.server.config.CAData,
		serviceAccountDir + "/namespace": []byte(c.pod.Namespace),
	} {
		if err := c.writeFile(name, content); err != nil {
			return err
		}
	}
	return nil
}

// requestToken returns a token of the pod's ServiceAccount. An empty audience means the API server.
func (c podFiles) requestToken(ctx context.Context, audience string) (string, error) {
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(24 * 60 * 60))}}
	if audience != "" {
		request.Spec.Audiences = []string{audience}
	}
	account := cmp.Or(c.pod.Spec.ServiceAccountName, "default")
	granted, err := c.client.CoreV1().ServiceAccounts(c.pod.Namespace).CreateToken(ctx, account, request, metav1.CreateOptions{})
	if err != nil {
		return "", err
	}
	return granted.Status.Token, nil
}
