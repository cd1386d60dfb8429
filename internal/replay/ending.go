package replay

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/check/quote"
	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// maxFruitless is how often a job must have been evicted while no job got any further, before it is taken to be in an endless loop.
const maxFruitless = 10

// fruitless returns how often a job was evicted since any job last got further.
func (p *player) fruitless(j *job) int {
	if j.countedFrom != p.lastAdvance {
		return 0
	}
	return j.recentEvictions
}

// checkQuickLoop returns an error if a job is evicted every few moments. The clock could then hardly move, and the replay would never reach the next job.
func (p *player) checkQuickLoop(j *job) error {
	if count := p.fruitless(j); count >= 10*maxFruitless && p.now-p.lastAdvance < time.Duration(count)*time.Minute {
		return p.jobs[j.index].At.Errorf("the scheduler is in a loop at %s: it has evicted this job %d times within %s, and no job has got any further",
			p.dateOf(p.now).UTC().Format(time.DateTime), count, (p.now - p.lastAdvance).Round(time.Second))
	}
	return nil
}

// objectNames matches the names that the player has given to objects, and the scheduler's references to them.
var objectNames = regexp.MustCompile(`"?\b(job-)+\d+(-[a-z]+-\d+|-\w{5})?\b"?( \(UID: [^)]*\))?`)

// withoutNames makes a message the same for all jobs that have the same reason.
func withoutNames(message string) string { return objectNames.ReplaceAllString(message, "the job") }

// explainUnfinished gives a reason to each job that is left when nothing more can start.
func (p *player) explainUnfinished(ctx context.Context) error {
	for _, index := range slices.Sorted(maps.Keys(p.live)) {
		j := p.live[index]
		if j.finished != never {
			return fmt.Errorf("%s: the job's pods have succeeded, and it has kept its quota for %s since", p.jobs[index].At, longestBackOff)
		}
		// A job that was admitted in vain may be evicted at this moment, and the scheduler's reason would then hide the cause.
		if !p.QuotaOnly && j.reason == "" && (j.isAdmitted() || j.evictions > j.preemptions) {
			var err error
			if j.reason, err = p.whyNoPods(ctx, j); err != nil {
				return err
			}
		}
		switch {
		case j.statusObject == nil:
			j.reason = "the scheduler does not manage the Jobs of its namespace"
		case j.preemptions >= maxFruitless && p.fruitless(j) >= maxFruitless-1:
			j.reason = "it is preempted again and again, while no job finishes"
		case j.reason == "" && j.isAdmitted():
			j.reason = "it was admitted, and its pods do not all run"
		case j.reason == "":
			j.reason = cmp.Or(withoutNames(j.status.Reason), "the scheduler has not tried it, because it is behind a job that cannot start")
		}
	}
	return nil
}

// whyNoPods returns the API server's reason for refusing a Job's pods, such as a ResourceQuota. It returns "" if it would accept one.
func (p *player) whyNoPods(ctx context.Context, j *job) (string, error) {
	objects, err := p.scheduler.ObjectsOf(ctx, p.session, j.Submission)
	if err != nil {
		return "", err
	}
	pod := kube.NewObject(kube.Pod, objects[0].GetNamespace(), j.Name)
	kube.WalkMaps(kube.Contents(objects), func(fields map[string]any) {
		if fields["containers"] != nil {
			pod.Object["spec"] = fields
		}
	})
	if err = p.session.DryRun(ctx, pod); kube.IsRefusal(err) {
		return "its pods are refused: " + quote.WithoutPodName(err.Error()), nil
	}
	return "", err
}

// close ends the spans of the jobs that are not done.
func (p *player) close(isComplete bool) {
	p.isComplete, p.end = isComplete, max(p.now, 0)
	if isComplete {
		// The time that it took to see that nothing more happens is not part of the trace.
		p.end = max(p.lastAdvance, p.submitted(len(p.jobs)-1))
		for _, j := range p.live {
			p.end = max(p.end, j.started)
		}
	}
	for _, j := range p.live {
		if j.isAdmitted() {
			p.addUsage(j, j.status.Usage)
		}
		if !j.isRunning() && j.finished == never {
			p.spans = append(p.spans, span{job: j.index, from: j.waitingSince, to: p.end})
		}
	}
	p.jobs, p.outcomes = p.jobs[:max(p.next, 1)], p.outcomes[:p.next]
}
