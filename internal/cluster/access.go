package cluster

import (
	"bytes"
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/driver"
	"github.com/seatrial-k8s/seatrial/internal/driver/cache"
	"github.com/seatrial-k8s/seatrial/internal/driver/process"
	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// localMarker names a ConfigMap in kube-public. It tells other runs that this is a local cluster, whose pods do not run real containers.
const localMarker = "seatrial-local-cluster"

// Publish makes the cluster available to other runs and to kubectl, and returns the path of its kubeconfig.
func (c *LocalCluster) Publish(ctx context.Context) (string, error) {
	if _, err := c.Client.Create(ctx, kube.NewObject(kube.ConfigMap, metav1.NamespacePublic, localMarker)); err != nil {
		return "", err
	}
	return c.writeKubeconfig(c.Client.Config.Host)
}

func isPublished(ctx context.Context, client *kube.Client) bool {
	_, err := client.Get(ctx, kube.ConfigMap, metav1.NamespacePublic, localMarker)
	return err == nil
}

// writeKubeconfig writes an admin's kubeconfig, which is deleted with the control plane.
func (p *ControlPlane) writeKubeconfig(server string) (string, error) {
	file := filepath.Join(p.workspace.Dir, "admin.kubeconfig")
	return file, os.WriteFile(file, bytes.ReplaceAll(p.Kubeconfig, []byte(p.Client.Config.Host), []byte(server)), 0o600)
}

func (p *ControlPlane) accessAt(server string) ([]string, error) {
	file, err := p.writeKubeconfig(server)
	return []string{"--kubeconfig=" + file}, err
}

// relay lets users reach a run that has its own network namespace. It forwards a loopback port of the host to a Unix socket in a shared directory.
type relay struct{ Address, Socket string }

const relayKey = "relay"

// OpenRelay lets users reach the API server of a run in its own namespaces. Call it outside those namespaces. The relay lasts until this process exits.
func OpenRelay(dir string) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	opened := relay{Address: listener.Addr().String(), Socket: filepath.Join(dir, "relay.sock")}
	go process.Serve(listener, process.ForwardTo("unix", opened.Socket))
	_, err = cache.Carried(relayKey, func() (relay, error) { return opened, nil })
	return err
}

func (c *LocalCluster) openAccess() ([]string, error) {
	if !c.target.RunPods {
		return c.accessAt(c.Client.Config.Host)
	}
	opened, err := cache.Carried(relayKey, func() (relay, error) { return relay{}, errors.New("no relay leads into this run") })
	if err != nil {
		return nil, err
	}
	listener, err := process.ListenUnix(opened.Socket)
	if err != nil {
		return nil, err
	}
	c.closers = append(c.closers, func(context.Context) error { return listener.Close() })
	go process.Serve(listener, process.ForwardTo("tcp", driver.Address(c.Client.Config)))
	return c.accessAt("https://" + opened.Address)
}
