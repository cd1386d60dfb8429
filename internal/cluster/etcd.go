package cluster

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/seatrial-k8s/seatrial/internal/cluster/clock"
	"github.com/seatrial-k8s/seatrial/internal/driver/process"
)

// etcd has no authentication, so it listens only on Unix sockets in the workspace, which other users cannot enter.
// The sockets' names look like HOST:PORT because etcd 3.4 accepts no other form. They are relative to the
// working directory, so etcd and the API server must both run in the workspace.
var (
	etcdClientURL = &url.URL{Scheme: "unix", Host: "etcd-client:0"}
	etcdPeerURL   = &url.URL{Scheme: "unix", Host: "etcd-peer:0"}
)

// startEtcd starts etcd, and waits until it listens. envtest cannot do this, because its health check needs a TCP port.
func (p *ControlPlane) startEtcd(ctx context.Context) error {
	command := exec.Command(filepath.Join(p.bin, etcd),
		"--listen-client-urls="+etcdClientURL.String(), "--advertise-client-urls="+etcdClientURL.String(), "--listen-peer-urls="+etcdPeerURL.String(),
		"--data-dir=data", "--unsafe-no-fsync", "--heartbeat-interval=10", "--election-timeout=100",
		// By default etcd keeps the last 100,000 writes in memory for other members, and this etcd has none.
		"--snapshot-count=5000",
		// Each read copies the writes that are not committed yet. By default a timer commits them, and a virtual clock stands still while the cluster is busy.
		"--backend-batch-limit=200",
	)
	// Do not pass on the user's environment, because etcd also reads flags from ETCD_* variables, and one could open a port.
	command.Dir, command.Env = p.workspace.Dir, goTuning("200MiB")
	running, err := p.workspace.Start(command, p.logPath(), p.clock.Starter(etcd, clock.Server))
	if err != nil {
		return err
	}
	return waitForStart(ctx, etcd, running, 5*time.Millisecond, func(context.Context) error {
		_, err := os.Stat(filepath.Join(p.workspace.Dir, etcdClientURL.Host))
		return err
	})
}

// objectKeys are the ranges of etcd's keys that hold all objects except events and Leases. Those two also change in an idle cluster.
var objectKeys = [][2]string{{"/registry/", "/registry/events/"}, {"/registry/events0", "/registry/leases/"}, {"/registry/leases0", "/registry0"}}

// reportChanges tells the virtual clock of each change to an object, until etcd ends. Only etcd sees all kinds, and it never sees a write that changes nothing.
//
// The watch is a gRPC call, made by hand. Its request is three pairs of keys and its responses need no decoding, which is not worth a dependency on gRPC.
func (p *ControlPlane) reportChanges(ctx context.Context) error {
	field := func(number protowire.Number, value []byte) []byte {
		return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), value)
	}
	var body []byte
	for _, keys := range objectKeys {
		// This is WatchRequest{create_request: {key, range_end}}, after gRPC's flag for compression and the length.
		message := field(1, append(field(1, []byte(keys[0])), field(2, []byte(keys[1]))...))
		body = append(binary.BigEndian.AppendUint32(append(body, 0), uint32(len(message))), message...)
	}
	request, err := http.NewRequestWithContext(context.WithoutCancel(ctx), http.MethodPost, "http://etcd/etcdserverpb.Watch/Watch", bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header = http.Header{"Content-Type": {"application/grpc"}, "Te": {"trailers"}}
	transport := &http.Transport{Protocols: &http.Protocols{}, DialContext: func(context.Context, string, string) (net.Conn, error) {
		return process.Dial("unix", filepath.Join(p.workspace.Dir, etcdClientURL.Host))
	}}
	transport.Protocols.SetUnencryptedHTTP2(true)
	response, err := transport.RoundTrip(request) //nolint:bodyclose // The goroutine below closes it.
	if err != nil {
		return fmt.Errorf("cannot watch etcd: %w", err)
	}
	go func() {
		defer response.Body.Close()
		for buffer := make([]byte, 64<<10); err == nil; p.clock.NoteEvent() {
			_, err = response.Body.Read(buffer)
		}
		p.clock.Fail(fmt.Errorf("the watch of etcd has ended: %w", err))
	}()
	return nil
}
