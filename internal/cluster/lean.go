package cluster

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// A lean cluster only runs Jobs, and does so for months of virtual time. Each long jump of the clock sets off all periodic work at once,
// so this file turns off whatever has no bearing on when a Job runs. Its nodes also send no heartbeats.

// leanServerFlags turn off events, which nobody reads and which would pile up.
var leanServerFlags = map[string]string{"runtime-config": "/v1/events=false,events.k8s.io/v1=false"}

// leanControllers lacks the garbage collector, which watches every kind and asks for new ones twice a minute.
var leanControllers = []string{
	"clusterrole-aggregation-controller", "deployment-controller", "job-controller", "node-lifecycle-controller", "replicaset-controller",
	"resourcequota-controller", "root-ca-certificate-publisher-controller", "serviceaccount-controller", "serviceaccount-token-controller",
}

// leanManagerFlags follow the controller manager's other flags, and so replace them.
var leanManagerFlags = []string{"--controllers=" + strings.Join(leanControllers, ","), "--node-monitor-period=" + (kube.Lifetime / 2).String()}

// collectOnlyAtLimit makes a program collect garbage only at its memory limit. Go would otherwise do so after each jump of two minutes or more.
const collectOnlyAtLimit = "GOGC=off"

// limitLogs empties each log in a folder whenever it has grown past a size, until the context ends. The controllers log some 60 KiB for each job,
// and only a log's end is ever shown.
func limitLogs(ctx context.Context, dir string, maxSize int64) {
	const interval = 10 * time.Second
	wait.UntilWithContext(ctx, func(context.Context) {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if info, err := entry.Info(); err == nil && info.Size() > maxSize && filepath.Ext(entry.Name()) == ".log" {
				// The programs append, so they go on at the new end.
				_ = os.Truncate(filepath.Join(dir, entry.Name()), 0)
			}
		}
	}, interval)
}
