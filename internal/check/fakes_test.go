package check

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial-k8s/seatrial/internal/report"
)

func TestFakesRefuseWhatTheyCannotMeasure(t *testing.T) {
	const quota = "{apiVersion: v1, kind: ResourceQuota, metadata: {name: budget, namespace: a}}"
	const job = "{apiVersion: batch/v1, kind: Job, metadata: {name: j, labels: {kueue.x-k8s.io/queue-name: q}}}"
	for name, tc := range map[string]struct{ fake, object, err string }{
		"real controllers":    {object: quota},
		"another fake":        {fake: "kuberay", object: quota},
		"only queues":         {fake: "kube-scheduler", object: queueWithSpec("v1beta2", "")},
		"a namespace's quota": {fake: "kube-controller-manager", object: quota, err: "file:1: the ResourceQuota a/budget"},
		"a workload":          {fake: "kube-scheduler", object: job, err: "file:1: the Job j"},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := report.Cluster{Components: []report.Component{{Name: tc.fake, Fake: tc.fake != ""}}}
			err := sideOf(t, "file", tc.object, "").Result.requireRealKubernetes(cluster)
			if tc.err == "" {
				assert.NoError(t, err)
			} else {
				assert.ErrorContains(t, err, tc.err)
			}
		})
	}
}
