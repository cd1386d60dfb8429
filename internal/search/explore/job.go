package explore

import (
	"fmt"
	"math/rand/v2"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

const runsForAnnotation, exitCodeAnnotation = "seatrial.test/runs-for", "seatrial.test/exit-code"

// End is how a Job's pods end by themselves.
type End string

// A Job that succeeds or fails does so a second after it starts.
const (
	Never    End = ""
	Succeeds End = "succeeds"
	Fails    End = "fails"
)

func (e End) code() string { return map[End]string{Succeeds: "0", Fails: "1"}[e] }

// DrawEnd returns a random End. It mostly returns Never, because a Job that ends holds no quota once the cluster is at rest.
func DrawEnd(random *rand.Rand) End {
	return Pick(random, Never, Never, Never, Never, Never, Never, Never, Never, Succeeds, Fails)
}

// Job is the work that stacks submit.
type Job struct {
	Name             string
	Pods, Millicores int
	End              End
}

func (j Job) String() string {
	if j.End == Never {
		return fmt.Sprintf("%s (%d x %dm)", j.Name, j.Pods, j.Millicores)
	}
	return fmt.Sprintf("%s (%d x %dm, which %s at once)", j.Name, j.Pods, j.Millicores, j.End)
}

// In returns the Job's manifest for a lane.
func (j Job) In(lane Lane) Object {
	container := Map{"name": "main", "image": "${{ images.base }}", "command": []string{"sleep", "infinity"}, "resources": Map{"requests": CPU(j.Millicores)}}
	job := Named(kube.Job, j.Name).In(lane).Spec("parallelism", j.Pods).Spec("completions", j.Pods).Spec("backoffLimit", 0).
		PodSpec("restartPolicy", "Never").PodSpec("terminationGracePeriodSeconds", 1).PodSpec("containers", []Map{container})
	if j.End != Never {
		container["command"] = []string{"sh", "-c", "sleep 1; exit " + j.End.code()}
		job.PodAnnotation(runsForAnnotation, "1s").PodAnnotation(exitCodeAnnotation, j.End.code())
	}
	return job
}

// Millicores returns a quantity of CPU.
func Millicores(amount int) string { return fmt.Sprint(amount, "m") }

// CPU returns a resource list.
func CPU(millicores int) Map { return Map{"cpu": Millicores(millicores)} }

// PodSpec sets a field in the spec of a Job's pods.
func (o Object) PodSpec(key string, value any) Object {
	return o.Set(value, "spec", "template", "spec", key)
}

// PodLabel sets a label of a Job's pods.
func (o Object) PodLabel(key, value string) Object {
	return o.Set(value, "spec", "template", "metadata", "labels", key)
}

// PodAnnotation sets an annotation of a Job's pods.
func (o Object) PodAnnotation(key, value string) Object {
	return o.Set(value, "spec", "template", "metadata", "annotations", key)
}

// DeleteJob returns the action that deletes a Job. The action that submitted the Job must have its name in Makes.
func DeleteJob(name string) Action {
	return Action{Kind: "delete-job", Uses: []string{name}, Name: name + " is deleted", Step: func(lane Lane) Step {
		return Step{Delete: scenario.Objects{Named(kube.Job, name).In(lane)}}
	}}
}

// EndPods returns the action that lets some pods of the zero Lane end. A pod that does not run yet ends as soon as it does.
func EndPods(which string, pods Object, end End) Action {
	pods.Set(Map{runsForAnnotation: "0s", exitCodeAnnotation: end.code()}, "metadata", "annotations")
	return Optional("end-pod", fmt.Sprint(which, " ", end), Patch(pods))
}

// DeleteOldestPod returns the action that deletes one of the pods of a piece of work in the zero Lane.
func DeleteOldestPod(work string, pods Object) Action {
	step := Delete(pods)
	step.Limit = scenario.NumberOf(1)
	return Optional("delete-pod", "the oldest pod of "+work+" is deleted", step)
}

// HasEnded reports whether a Job is complete or has failed.
func HasEnded(job *batchv1.Job) bool {
	return slices.ContainsFunc(job.Status.Conditions, func(c batchv1.JobCondition) bool {
		return (c.Type == batchv1.JobComplete || c.Type == batchv1.JobFailed) && c.Status == corev1.ConditionTrue
	})
}

// EndsByItself reports whether a Job's pods, or its deadline, end it soon after it starts.
func EndsByItself(job *batchv1.Job) bool {
	return job.Spec.ActiveDeadlineSeconds != nil || job.Spec.Template.Annotations[runsForAnnotation] != ""
}
