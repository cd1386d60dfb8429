package kueue

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

const rayCluster = `{headGroupSpec: {template: {spec: {containers: [{image: ray}]}}},
  workerGroupSpecs: [{groupName: Small, replicas: 2, numOfHosts: 3, template: {spec: {containers: []}}}]}`

func withSpec(t *testing.T, spec string) *kube.Object {
	return testkit.Objects(t, `{kind: Any, metadata: {name: job}, spec: `+spec+`}`)[0]
}

func TestRayAndWrapperPodSets(t *testing.T) {
	for _, tc := range []struct {
		jobs       integration
		spec, want string
	}{
		{rayClusters, rayCluster, "head:1 small:6"},
		{rayJobs, `{submissionMode: K8sJobMode, rayClusterSpec: ` + rayCluster + `}`, "head:1 small:6 submitter:1"},
		{rayJobs, `{submissionMode: HTTPMode, rayClusterSpec: ` + rayCluster + `}`, "head:1 small:6"},
		// The AppWrapper controller does not know numOfHosts.
		{appWrappers, `{components: [{template: {apiVersion: ray.io/v1, kind: RayCluster, spec: ` + rayCluster + `}}]}`, "job-0:1 job-1:2"},
	} {
		var got []string
		for _, set := range tc.jobs.podSets(withSpec(t, tc.spec)) {
			got = append(got, fmt.Sprintf("%s:%d", set.name, set.count))
		}
		assert.Equal(t, tc.want, strings.Join(got, " "))
	}
}

func TestDefaultSubmitterIsWrittenIntoTheJobOnlyOnPlacement(t *testing.T) {
	job := withSpec(t, `{submissionMode: K8sJobMode, rayClusterSpec: `+rayCluster+`}`)
	submitter := rayJobs.podSets(job)[2]
	assert.Nil(t, kube.Part(job, "spec", "submitterPodTemplate").Object)
	submitter.placement()["nodeName"] = "here"
	assert.Equal(t, "here", kube.Field[string](job, "spec", "submitterPodTemplate", "spec", "nodeName"))
}

func TestValidateRayJob(t *testing.T) {
	const own = `shutdownAfterJobFinishes: true, rayClusterSpec: `
	assert.NoError(t, validateRayJob(withSpec(t, `{`+own+rayCluster+`}`)))
	for spec, want := range map[string]string{
		``:                                      "spec.rayClusterSpec: Required",
		`rayClusterSpec: {}`:                    "spec.shutdownAfterJobFinishes",
		own + `{}, clusterSelector: {a: b}`:     "spec.clusterSelector",
		own + `{enableInTreeAutoscaling: true}`: "enableInTreeAutoscaling",
		own + `{workerGroupSpecs: [{groupName: head}]}`:                 "[0].groupName",
		own + `{workerGroupSpecs: [` + strings.Repeat("{},", 18) + `]}`: "at most 17",
	} {
		assert.ErrorContains(t, validateRayJob(withSpec(t, `{`+spec+`}`)), want)
	}
}
