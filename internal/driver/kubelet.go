package driver

import (
	"context"
	"errors"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/seatrial-k8s/seatrial/internal/driver/install"
	"github.com/seatrial-k8s/seatrial/internal/driver/process"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/progress"
)

// ServePods stands in for a kubelet on a cluster that runs no containers, until life ends: for as long as a pod of
// the component's Deployment exists, the program of its image runs, as its ServiceAccount and with its settings.
func (h *Host) ServePods(life context.Context, client *kube.Client, binaries map[string]string) error {
	i := install.DeploymentIn(h.Objects, h.Component)
	if i < 0 {
		return fmt.Errorf("the manifests of %s have no Deployment %s", h.Component.Name, h.Component.Profile.Deployment)
	}
	deployment, err := kube.Typed[appsv1.Deployment](h.Objects[i])
	if err != nil {
		return err
	}
	// The manifests' own image stands for the current release where the profile names none.
	binaries[install.MainContainer(&deployment.Spec.Template).Image] = binaries[h.Component.Profile.TaggedImage()]
	server := &podServer{Host: h, life: life, client: client, binaries: binaries, ending: map[types.UID]chan time.Duration{}, slot: make(chan struct{}, 1)}
	scope := install.PodsOf(deployment, h.Component.Profile.Namespace)
	return kube.NewWatcher(life, client, server).Sync(life, scope)
}

type podServer struct {
	*Host
	life     context.Context
	client   *kube.Client
	binaries map[string]string
	// ending gives each pod's process its grace period.
	ending map[types.UID]chan time.Duration
	// slot lets one process run at a time, since they share the webhooks' port.
	slot chan struct{}
}

func (s *podServer) OnChange(change kube.Change) {
	pod, err := kube.Typed[corev1.Pod](change.Object)
	switch ending, known := s.ending[pod.UID]; {
	case err != nil:
		s.OnWatchError(err)
	case known && (change.Deleted || pod.DeletionTimestamp != nil):
		select {
		case ending <- time.Duration(kube.Field[int64](change.Object, "metadata", "deletionGracePeriodSeconds")) * time.Second:
		default:
		}
	case !known && !change.Deleted && pod.DeletionTimestamp == nil && pod.Spec.NodeName != "":
		s.ending[pod.UID] = make(chan time.Duration, 1)
		go s.serve(pod, s.ending[pod.UID])
	}
}

func (*podServer) OnRelist() {}

func (s *podServer) OnWatchError(err error) { progress.Say("%s: %v", s.Component.Name, err) }

func (s *podServer) serve(pod *corev1.Pod, ending <-chan time.Duration) {
	select {
	case s.slot <- struct{}{}:
		defer func() { <-s.slot }()
	case <-ending:
		return
	}
	for delay := time.Second; ; delay = min(2*delay, 10*time.Second) {
		running, err := s.start(pod)
		if err == nil {
			select {
			case grace := <-ending:
				running.Stop(grace)
				return
			case <-running.Done:
				err = running.Exit()
			}
		}
		if s.life.Err() != nil {
			return
		}
		progress.Say("the pod %s starts again in %s: %v", pod.Name, delay, err)
		select {
		case <-ending:
			return
		case <-time.After(delay):
		}
	}
}

func (s *podServer) start(pod *corev1.Pod) (*process.Process, error) {
	template := &corev1.PodTemplateSpec{ObjectMeta: pod.ObjectMeta, Spec: pod.Spec}
	image := install.MainContainer(template).Image
	binary, ok := s.binaries[image]
	if !ok {
		return nil, errors.New("no release of the profile has a program for the image " + image)
	}
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(24 * 60 * 60))}}
	token, err := s.client.CoreV1().ServiceAccounts(pod.Namespace).CreateToken(s.life, pod.Spec.ServiceAccountName, request, metav1.CreateOptions{})
	if err != nil {
		return nil, err
	}
	kubeconfig, err := Kubeconfig(s.client.Config, pod.Namespace, token.Status.Token)
	if err != nil {
		return nil, err
	}
	return s.Start(s.life, s.client, binary, template, kubeconfig, true)
}

// Kubeconfig writes a kubeconfig for the same server, with a token as its credentials.
func Kubeconfig(server *rest.Config, namespace, token string) ([]byte, error) {
	const name = "default"
	return clientcmd.Write(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{name: {
			Server: server.Host, CertificateAuthority: server.CAFile, CertificateAuthorityData: server.CAData, InsecureSkipTLSVerify: server.Insecure,
		}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name, Namespace: namespace}},
		CurrentContext: name,
	})
}
