package actions

import (
	"fmt"

	"github.com/seatrial-k8s/seatrial/internal/search/explore"
)

func (s *story) submit() (explore.Action, bool) {
	s.submitted++
	name, queue := fmt.Sprint("job-", s.submitted), explore.Pick(s.random, s.queues...).name
	s.jobs = append(s.jobs, name)
	job := explore.Job{
		Name: name, Pods: explore.Pick(s.random, 1, 1, 1, 2, 3), Millicores: explore.Pick(s.random, 10, 10, 20),
		Labels: "kueue.x-k8s.io/queue-name: " + queue, End: explore.DrawEnd(s.random),
	}
	action := explore.Action{Kind: "submit", Makes: name, Uses: []string{"queue " + queue}}
	words := fmt.Sprintf("%s goes to the queue %s", job, queue)
	if priority := s.random.IntN(3); priority > 0 {
		job.Labels += fmt.Sprintf(`, kueue.x-k8s.io/priority-class: "${{ id }}-%d"`, priority)
		action.Uses = append(action.Uses, fmt.Sprint("priority ", priority))
		words += fmt.Sprint(" at priority ", priority)
	}
	if s.random.IntN(5) == 0 {
		job.PodSpec = "tolerations: [" + toleration + "]"
		words += ", and tolerates the taint"
	}
	action.Step = explore.Step{Name: words, YAML: "apply:\n  " + indent(job.YAML(), 2)}
	return action, true
}

func (s *story) deleteJob() (explore.Action, bool) {
	name, found := explore.Take(s.random, &s.jobs)
	return explore.DeleteJob(name), found
}

// failJob ends a Job at once if it runs, and otherwise as soon as it does.
func (s *story) failJob() (explore.Action, bool) {
	name, found := explore.Take(s.random, &s.jobs)
	return explore.Action{Kind: "fail-job", Uses: []string{name}, Step: explore.Step{
		Name: name + " gets a deadline of one second",
		YAML: "patch: " + explore.JobPattern(name, "spec: {activeDeadlineSeconds: 1}"),
	}}, found
}
