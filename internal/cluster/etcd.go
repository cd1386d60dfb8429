package cluster

import (
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// etcd has no authentication, so it listens only on Unix sockets in the workspace, which other users cannot enter.
// The sockets' names look like HOST:PORT because etcd 3.4 accepts no other form. They are relative to the
// working directory, so etcd and the API server must both run in the workspace.
var (
	etcdClientURL = &url.URL{Scheme: "unix", Host: "etcd-client:0"}
	etcdPeerURL   = &url.URL{Scheme: "unix", Host: "etcd-peer:0"}
)

// startEtcd starts etcd, and waits until it listens. envtest cannot do this, because its health check needs a TCP port.
func (p *ControlPlane) startEtcd() error {
	command := exec.Command(filepath.Join(p.bin, "etcd"),
		"--listen-client-urls="+etcdClientURL.String(), "--advertise-client-urls="+etcdClientURL.String(), "--listen-peer-urls="+etcdPeerURL.String(),
		"--data-dir=data", "--unsafe-no-fsync", "--heartbeat-interval=10", "--election-timeout=100",
		// By default etcd keeps the last 100,000 writes in memory for other members, and this etcd has none.
		"--snapshot-count=5000",
	)
	// Do not pass on the user's environment, because etcd also reads flags from ETCD_* variables, and one could open a port.
	command.Dir, command.Env = p.workspace.Dir, goTuning("200MiB")
	etcd, err := p.workspace.Start(command, p.logPath())
	if err != nil {
		return err
	}
	timeout := time.After(startTimeout)
	for {
		if _, err := os.Stat(filepath.Join(p.workspace.Dir, etcdClientURL.Host)); err == nil {
			return nil
		}
		select {
		case <-etcd.Done:
			return fmt.Errorf("etcd exited with code %d", etcd.ExitCode())
		case <-timeout:
			return fmt.Errorf("etcd did not listen within %s", startTimeout)
		case <-time.After(5 * time.Millisecond):
		}
	}
}
