package appwrapper

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

const (
	podTemplate = `{spec: {containers: [{name: main}]}}`
	jobOfTwo    = `template: {apiVersion: batch/v1, kind: Job, spec: {parallelism: 3, completions: 2, template: ` + podTemplate + `}}`
	raySpec     = `{headGroupSpec: {template: ` + podTemplate + `}, workerGroupSpecs: [{replicas: 4, template: ` + podTemplate + `}]}`
)

func wrapperOf(t *testing.T, component string) *kube.Object {
	return testkit.Objects(t, `{kind: AppWrapper, metadata: {namespace: own}, spec: {components: [{`+component+`}]}}`)[0]
}

func TestPodSets(t *testing.T) {
	for component, want := range map[string]map[string]int64{
		jobOfTwo: {"template.spec.template": 2},
		`template: {apiVersion: v1, kind: Pod, spec: {containers: []}}`: {"template": 1},
		`template: {apiVersion: v1, kind: Service}`:                     {},
		`template: {apiVersion: ray.io/v1, kind: RayCluster, spec: ` + raySpec + `}`: {
			"template.spec.headGroupSpec.template": 1, "template.spec.workerGroupSpecs[0].template": 4,
		},
		`podSets: [{path: "template.a[1]", replicas: 5}], template: {apiVersion: x/v1, kind: Other, a: [0, ` + podTemplate + `]}`: {"template.a[1]": 5},
	} {
		sets := PodSets(Components(wrapperOf(t, component))[0])
		assert.Equal(t, want, countsByPath(sets), component)
		for _, set := range sets {
			assert.NotNil(t, set.Template, set.Path)
		}
	}
}

func TestValidate(t *testing.T) {
	job := wrapperOf(t, jobOfTwo)
	assert.NoError(t, validate(job, nil))
	assert.NoError(t, validate(wrapperOf(t, `podSetInfos: [{}], `+jobOfTwo), job))
	assert.ErrorContains(t, validate(wrapperOf(t, `template: {}`), job), "immutable")
	for component, want := range map[string]string{
		`template: {}`: "needs apiVersion and kind",
		`template: {apiVersion: workload.codeflare.dev/v1beta2, kind: AppWrapper}`: "Nested",
		`template: {apiVersion: v1, kind: Pod, metadata: {namespace: other}}`:      "other namespaces",
		`template: {apiVersion: v1, kind: Service}`:                                "no podspecs",
		`podSets: [{path: "template.spec[7]"}], ` + jobOfTwo:                       "does not refer to",
		`podSets: [{path: template.spec.template, replicas: 1}], ` + jobOfTwo:      "differ",
	} {
		assert.ErrorContains(t, validate(wrapperOf(t, component), nil), want)
	}
}

func TestNextPhase(t *testing.T) {
	with := func(components int, phase corev1.PodPhase, pods int64) resourceCounts {
		return resourceCounts{components: components, wantedComponents: 1, wantedPods: 2, pods: map[corev1.PodPhase]int64{phase: pods}}
	}
	for name, tc := range map[string]struct {
		from, want phase
		suspend    bool
		found      resourceCounts
	}{
		"begins suspended":         {want: suspended},
		"resumes":                  {from: suspended, want: resuming},
		"waits for its components": {from: resuming, found: with(0, corev1.PodRunning, 0), want: resuming},
		"runs before its pods do":  {from: resuming, found: with(1, corev1.PodPending, 0), want: running},
		"waits for the last pod":   {from: running, found: with(1, corev1.PodSucceeded, 1), want: running},
		"succeeds":                 {from: running, found: with(1, corev1.PodSucceeded, 2), want: succeeded},
		"loses a component":        {from: running, found: with(0, corev1.PodRunning, 2), want: failed},
		"is evicted":               {from: running, suspend: true, found: with(1, corev1.PodRunning, 2), want: suspending},
		"waits for its pods to go": {from: suspending, suspend: true, found: with(0, corev1.PodRunning, 1), want: suspending},
	} {
		assert.Equal(t, tc.want, nextPhase(tc.from, tc.suspend, tc.found), name)
	}
}

func TestQuotaIsHeldWhilePodsRun(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		now := rapid.SampledFrom([]phase{resuming, running, suspending, failed}).Draw(t, "phase")
		found := resourceCounts{
			components: rapid.IntRange(0, 2).Draw(t, "components"), wantedComponents: 2, wantedPods: rapid.Int64Range(1, 3).Draw(t, "wanted"),
			pods: map[corev1.PodPhase]int64{
				corev1.PodRunning: rapid.Int64Range(1, 3).Draw(t, "running"), corev1.PodSucceeded: rapid.Int64Range(0, 3).Draw(t, "succeeded"),
			},
		}
		assert.True(t, holdsQuota(nextPhase(now, rapid.Bool().Draw(t, "suspend"), found), found))
	})
}
