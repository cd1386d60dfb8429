package driver

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/driver/isolate"
	"github.com/seatrial-k8s/seatrial/internal/driver/process"
)

// kubeletAddress is where the API server looks for the kubelet of each node. Nothing listens there, since every pod
// could then read the logs of all others. The egress proxy connects the API server to kubeletSocket instead.
var kubeletAddress = netip.AddrPortFrom(isolate.Gateway.Addr(), kubeletPort).String()

const kubeletPort = 10250

func kubeletSocket(workspace *process.Workspace) string {
	return filepath.Join(workspace.Dir, "kubelet.sock")
}

// serveLogs serves the /containerLogs endpoint of the kubelet API.
func (n *Nodes) serveLogs(ctx context.Context) error {
	routes := http.NewServeMux()
	routes.HandleFunc("GET /containerLogs/{namespace}/{pod}/{container}", n.writeLog)
	return serveKubelet(ctx, kubeletSocket(n.Workspace), routes)
}

func (n *Nodes) writeLog(out http.ResponseWriter, in *http.Request) {
	query := in.URL.Query()
	var start *workloadProcess
	if c := n.find(in.PathValue("namespace"), in.PathValue("pod"), in.PathValue("container")); c != nil {
		start = c.latestStart(query.Get("previous") == "true")
	}
	if start == nil {
		http.Error(out, fmt.Sprintf("container %q in pod %q is waiting to start", in.PathValue("container"), in.PathValue("pod")), http.StatusBadRequest)
		return
	}
	file, err := os.Open(start.log)
	if err != nil {
		http.Error(out, err.Error(), http.StatusNotFound)
		return
	}
	defer file.Close()
	text, _ := io.ReadAll(file)
	if count, err := strconv.Atoi(query.Get("tailLines")); err == nil {
		lines := slices.Collect(bytes.Lines(text))
		text = bytes.Join(lines[max(len(lines)-count, 0):], nil)
	}
	_, _ = out.Write(text)
	for follow := query.Get("follow") == "true"; follow; {
		_ = http.NewResponseController(out).Flush()
		select {
		case <-in.Context().Done():
			return
		case <-start.process.Done:
			follow = false
		case <-time.After(100 * time.Millisecond):
		}
		_, _ = io.Copy(out, file)
	}
}
