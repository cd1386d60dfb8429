package actions

import (
	"fmt"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
	"github.com/seatrial-k8s/seatrial/internal/search/explore"
)

func (g *generator) submit() (explore.Action, bool) {
	g.submitted++
	name, queue := fmt.Sprint("job-", g.submitted), explore.Pick(g.random, g.queues...).name
	g.jobs = append(g.jobs, name)
	job := explore.Job{Name: name, Pods: explore.Pick(g.random, 1, 1, 1, 2, 3), Millicores: explore.Pick(g.random, 10, 10, 20), End: explore.DrawEnd(g.random)}
	priority, tolerates := g.random.IntN(3), g.random.IntN(5) == 0
	action := explore.Action{Kind: "submit", Makes: name, Uses: []string{"queue " + queue}, Name: fmt.Sprintf("%s goes to the queue %s", job, queue)}
	if priority > 0 {
		action.Uses = append(action.Uses, fmt.Sprint("priority ", priority))
		action.Name += fmt.Sprint(" at priority ", priority)
	}
	if tolerates {
		action.Name += ", and tolerates the taint"
	}
	action.Step = func(lane explore.Lane) explore.Step {
		manifest := job.In(lane).Label(kueue.QueueLabel, queue)
		if priority > 0 {
			manifest.Label(kueue.PriorityLabel, lane.Name(fmt.Sprint(priority)))
		}
		if tolerates {
			manifest.PodSpec("tolerations", []any{toleration})
		}
		return explore.Apply(manifest)
	}
	return action, true
}

func (g *generator) deleteJob() (explore.Action, bool) {
	name, found := explore.Take(g.random, &g.jobs)
	return explore.DeleteJob(name), found
}

// failJob returns an action that makes a Job fail: at once if the Job is running, and otherwise as soon as it starts.
func (g *generator) failJob() (explore.Action, bool) {
	name, found := explore.Take(g.random, &g.jobs)
	return explore.Action{Kind: "fail-job", Uses: []string{name}, Name: name + " gets a deadline of one second", Step: func(lane explore.Lane) explore.Step {
		return explore.Patch(explore.Named(kube.Job, name).In(lane).Spec("activeDeadlineSeconds", 1))
	}}, found
}
