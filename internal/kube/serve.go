package kube

import (
	"encoding/pem"
	"io"
	"log"
	"net/http/httptest"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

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
