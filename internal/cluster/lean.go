package cluster

import (
	"strings"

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
