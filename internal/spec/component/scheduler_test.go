package component

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

const described = named + `scheduler:
  queue: {apiVersion: a/v1, kind: Queue, quota: self.spec.quota}
  submit:
    - {apiVersion: a/v1, kind: Group, spec: {size: "${{ with.pods }}", class: "${{ with.priorityClass }}"}}
    - {apiVersion: a/v1, kind: Set, spec: {template: {queue: "${{ with.queue }}", template: {spec: {schedulerName: mine}}}}}
  status:
    apiVersion: a/v1
    kind: Group
    admitted: self.status.admitted
    evicted: has(self.status.evicted)
    reason: self.status.reason
`

func TestAMistakeInADescriptionHasItsLine(t *testing.T) {
	for name, test := range map[string]struct{ old, changed, want string }{
		"a queue without a kind": {"kind: Queue, ", "", ":3: a scheduler's queue, status and objects each need apiVersion and kind"},
		"a named job":            {"kind: Set,", "kind: Set, metadata: {name: a},", ":6: leave the name out"},
		"no pods":                {"template", "pods", ":5: submit needs an object with a field named template"},
		"no admission":           {"    admitted: self.status.admitted\n", "", "status needs admitted"},
		"a misspelled input":     {"with.pods", "with.pod", ":5: "},
		"an unknown variable":    {"self.status.reason", "job.status.reason", ":12: "},
		"a misspelled key":       {"evicted:", "evictd:", `did you mean "evicted"?`},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := loadFiles(map[string]string{"component.yaml": strings.ReplaceAll(described, test.old, test.changed)})
			assert.ErrorContains(t, err, test.want)
		})
	}
}

func TestJobObjectsFillOnlyTheInnermostTemplate(t *testing.T) {
	template := corev1.PodTemplateSpec{Spec: corev1.PodSpec{SchedulerName: "other", Containers: []corev1.Container{{Name: "main"}}}}
	objects, err := mustLoad(t, described)[0].JobObjects(profile.Profile{}, Job{Namespace: "lab", Name: "j", Queue: "q", Pods: 3, Template: template})
	require.NoError(t, err)
	assert.Equal(t, testkit.Objects(t,
		"{apiVersion: a/v1, kind: Group, metadata: {namespace: lab, name: j}, spec: {size: 3}}",
		`{apiVersion: a/v1, kind: Set, metadata: {namespace: lab, name: j},
		  spec: {template: {queue: q, template: {metadata: {}, spec: {schedulerName: mine, containers: [{name: main, resources: {}}]}}}}}`,
	), objects)
}

func TestJobStatus(t *testing.T) {
	c := mustLoad(t, described)[0]
	for status, test := range map[string]struct {
		want    JobStatus
		wantErr string
	}{
		"{admitted: true, evicted: 1}":               {want: JobStatus{Admitted: true}},
		"{admitted: false, reason: full}":            {want: JobStatus{Reason: "full"}},
		"{admitted: false, evicted: 1, reason: out}": {want: JobStatus{Evicted: true, Reason: "out"}},
		"{admitted: false, reason: 4}":               {wantErr: "component.yaml:12: this gives 4; want text"},
		"{admitted: maybe}":                          {wantErr: "component.yaml:10: "},
	} {
		got, err := c.JobStatus(profile.Profile{}, testkit.Fields(t, "status: "+status))
		if test.wantErr != "" {
			assert.ErrorContains(t, err, test.wantErr, status)
			continue
		}
		require.NoError(t, err, status)
		assert.Equal(t, test.want, got, status)
	}
}

func TestQuotaOf(t *testing.T) {
	c := mustLoad(t, described)[0]
	quota, err := c.QuotaOf(profile.Profile{}, testkit.Fields(t, "spec: {quota: {cpu: 1.5, memory: 1Ki}}"))
	require.NoError(t, err)
	assert.Equal(t, []int64{1500, 1024}, []int64{quota.Cpu().MilliValue(), quota.Memory().Value()})
	_, err = c.QuotaOf(profile.Profile{}, testkit.Fields(t, "spec: {quota: {cpu: lots}}"))
	assert.EqualError(t, err, "the quota lots for cpu is not a quantity")
}

func TestKAIHasNoQuotaWhereItsQueueIsUnlimited(t *testing.T) {
	text, err := os.ReadFile("../../../testdata/kai/component.yaml")
	require.NoError(t, err)
	kai := mustLoad(t, string(text))[0]
	for gpu, want := range map[string][]string{"{quota: 4}": {"4"}, "{quota: 0.5}": {"500m"}, "{}": {"0"}, "{quota: -1}": nil} {
		quota, err := kai.QuotaOf(profile.Profile{}, testkit.Fields(t, "spec: {resources: {gpu: "+gpu+"}}"))
		require.NoError(t, err, gpu)
		var got []string
		for _, amount := range quota {
			got = append(got, amount.String())
		}
		assert.Equal(t, want, got, gpu)
	}
}

func TestQueueObjectsReadTheQuota(t *testing.T) {
	creating := func(value string) string {
		return strings.Replace(described, "quota: self.spec.quota", `create: [{apiVersion: a/v1, kind: Queue, spec: {limit: "${{ `+value+` }}"}}]`, 1)
	}
	for value, want := range map[string]string{"with.quota": "{cpu: 30m}", "with.quota.cpu": "30m", "milli(with.quota.cpu)": "30"} {
		objects, err := mustLoad(t, creating(value))[0].QueueObjects(profile.Profile{}, "q", map[string]any{"cpu": "30m"})
		require.NoError(t, err, value)
		assert.Equal(t, testkit.Objects(t, "{apiVersion: a/v1, kind: Queue, spec: {limit: "+want+"}}"), objects, value)
	}
	_, err := loadFiles(map[string]string{"component.yaml": creating("with.quota.cpus")})
	assert.ErrorContains(t, err, "component.yaml:3: ")
}
