package explore

import (
	"fmt"
	"math/rand/v2"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
)

// End is how a Job's pods end by themselves.
type End string

// The ends. A Job that has one comes to it a second after it starts.
const (
	Never    End = ""
	Succeeds End = "succeeds"
	Fails    End = "fails"
)

// DrawEnd mostly returns Never, because work that ends holds no quota at rest.
func DrawEnd(random *rand.Rand) End {
	return Pick(random, Never, Never, Never, Never, Never, Never, Never, Never, Succeeds, Fails)
}

// Job is the work that stacks submit.
type Job struct {
	Name             string
	Pods, Millicores int
	End              End
	// Labels, PodLabels and PodAnnotations are entries of a map in YAML's flow style. PodSpec is lines of the pod's spec.
	Labels, PodLabels, PodAnnotations, PodSpec string
}

func (j Job) String() string {
	if j.End == Never {
		return fmt.Sprintf("%s (%d x %dm)", j.Name, j.Pods, j.Millicores)
	}
	return fmt.Sprintf("%s (%d x %dm, which %s at once)", j.Name, j.Pods, j.Millicores, j.End)
}

// YAML returns the Job's manifest.
func (j Job) YAML() string {
	command, annotations := "[sleep, infinity]", j.PodAnnotations
	if j.End != Never {
		code := map[End]int{Succeeds: 0, Fails: 1}[j.End]
		command = fmt.Sprintf(`[sh, -c, "sleep 1; exit %d"]`, code)
		annotations = strings.TrimPrefix(fmt.Sprintf(`%s, seatrial.test/runs-for: 1s, seatrial.test/exit-code: "%d"`, annotations, code), ", ")
	}
	lines := []string{
		"apiVersion: batch/v1",
		"kind: Job",
		"metadata:",
		fmt.Sprintf("  name: %s", j.Name),
		"  namespace: ${{ namespace }}",
		fmt.Sprintf("  labels: {%s}", j.Labels),
		"spec:",
		fmt.Sprintf("  parallelism: %d", j.Pods),
		fmt.Sprintf("  completions: %d", j.Pods),
		"  backoffLimit: 0",
		"  template:",
		"    metadata:",
		fmt.Sprintf("      labels: {%s}", j.PodLabels),
		fmt.Sprintf("      annotations: {%s}", annotations),
		"    spec:",
		"      restartPolicy: Never",
		"      terminationGracePeriodSeconds: 1",
		"      " + j.PodSpec,
		"      containers:",
		fmt.Sprintf(`        - {name: main, image: "${{ images.base }}", command: %s, resources: {requests: {cpu: %dm}}}`, command, j.Millicores),
	}
	var kept []string
	for _, line := range lines {
		isEmpty := strings.TrimSpace(line) == "" || strings.HasSuffix(line, ": {}") || line == "    metadata:" && j.PodLabels+annotations == ""
		if !isEmpty {
			kept = append(kept, line)
		}
	}
	return strings.Join(kept, "\n")
}

// JobPattern selects a Job of the history. Fields are further entries in YAML's flow style, and may be empty.
func JobPattern(name, fields string) string {
	return "{" + strings.TrimSuffix(fmt.Sprintf(`apiVersion: batch/v1, kind: Job, metadata: {name: %s, namespace: "${{ namespace }}"}, %s`, name, fields), ", ") + "}"
}

// DeleteJob returns the action that deletes a Job which an action has made under its name.
func DeleteJob(name string) Action {
	return Action{Kind: "delete-job", Uses: []string{name}, Step: Step{Name: name + " is deleted", YAML: "delete: " + JobPattern(name, "")}}
}

// HasEnded reports whether a Job is complete or has failed.
func HasEnded(job *batchv1.Job) bool {
	for _, condition := range job.Status.Conditions {
		if (condition.Type == batchv1.JobComplete || condition.Type == batchv1.JobFailed) && condition.Status == corev1.ConditionTrue {
			return true
		}
	}
	return false
}

// EndsByItself reports whether a Job's pods, or its deadline, end it soon after it starts.
func EndsByItself(job *batchv1.Job) bool {
	return job.Spec.ActiveDeadlineSeconds != nil || job.Spec.Template.Annotations["seatrial.test/runs-for"] != ""
}

// Expect returns a proof that waits a while for a pattern. Options are further lines of the step.
func Expect(name, pattern string, options ...string) Step {
	return Step{Name: name, YAML: strings.Join(append(append([]string{"expect: " + pattern}, options...), "timeout: 15s"), "\n")}
}
