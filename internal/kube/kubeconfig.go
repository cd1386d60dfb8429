package kube

import (
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http/httptest"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// KubeconfigKey is the data key under which Cluster API stores a kubeconfig in a Secret.
const KubeconfigKey = "value"

// FromSecret returns a client for the kubeconfig in a Secret. Its errors never quote the kubeconfig.
func FromSecret(secret *corev1.Secret) (*Client, error) {
	client, err := fromKubeconfig(secret.Data[KubeconfigKey])
	if err != nil {
		return nil, fmt.Errorf("the key %s of the Secret %s/%s: %w", KubeconfigKey, secret.Namespace, secret.Name, err)
	}
	return client, nil
}

func fromKubeconfig(data []byte) (*Client, error) {
	kubeconfig, err := clientcmd.Load(data)
	if err != nil || len(kubeconfig.Clusters) == 0 {
		return nil, errors.New("it holds no kubeconfig")
	}
	if !selfContained(kubeconfig) {
		return nil, errors.New("its kubeconfig names a program or a file, which is not allowed in a kubeconfig that comes from a cluster")
	}
	config, err := clientcmd.NewNonInteractiveClientConfig(*kubeconfig, "", &clientcmd.ConfigOverrides{}, nil).ClientConfig()
	if err != nil {
		return nil, errors.New("its kubeconfig has no usable current context")
	}
	return New(config)
}

func selfContained(kubeconfig *clientcmdapi.Config) bool {
	for _, user := range kubeconfig.AuthInfos {
		if user.Exec != nil || user.AuthProvider != nil {
			return false
		}
	}
	for _, file := range clientcmd.GetConfigFileReferences(kubeconfig) {
		if *file != "" {
			return false
		}
	}
	return true
}

// StartTLS starts a server that logs no errors, and returns the certificate that its clients must trust.
func StartTLS(server *httptest.Server) (authority []byte) {
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
}

// Kubeconfig returns a kubeconfig for a server, with a token as its credentials.
func Kubeconfig(server string, authority []byte, namespace, token string) ([]byte, error) {
	const name = "default"
	return clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: server, CertificateAuthorityData: authority}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name, Namespace: namespace}},
		CurrentContext: name,
	})
}
