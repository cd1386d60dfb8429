package explore

import (
	"fmt"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// seenJob is a submitted job in a snapshot.
type seenJob struct {
	name, queue string
	// pods is how many it needs, and room is how many its queue's quota holds. room is zero once the queue is deleted.
	pods, room int
	endsAtOnce bool
	// status identifies the object that has its status. It is nil if there is none.
	status     *objectFact
	isAdmitted bool
	running    []*kube.Object
}

func (d *described) read(snapshot Snapshot) (jobs []*seenJob, orphans []*kube.Object, _ error) {
	for _, object := range snapshot {
		if labels := object.GetLabels(); object.GroupVersionKind() == d.jobKind && labels[jobLabel] != "" {
			job := &seenJob{name: labels[jobLabel], queue: labels[queueLabel], endsAtOnce: labels[endLabel] != ""}
			job.pods, _ = strconv.Atoi(labels[podsLabel])
			for _, queue := range snapshot.Of(d.component.Scheduler.Queue.GroupVersionKind()) {
				if queue.GetLabels()[queueLabel] == job.queue && queue.GetDeletionTimestamp() == nil {
					job.room, _ = strconv.Atoi(queue.GetLabels()[roomLabel])
				}
			}
			jobs = append(jobs, job)
		}
	}
	named := func(name string) *seenJob {
		return lists.Find(jobs, func(job *seenJob) bool { return job.name == name })
	}
	for _, object := range snapshot {
		switch object.GroupVersionKind() {
		case kube.Pod:
			switch job, phase := named(object.GetLabels()[jobLabel]), corev1.PodPhase(kube.Field[string](object, "status", "phase")); {
			case job == nil && phase == corev1.PodRunning && object.GetLabels()[jobLabel] != "":
				orphans = append(orphans, object)
			case job == nil:
			case phase == corev1.PodRunning:
				job.running = append(job.running, object)
			}
		case d.statusKind:
			status, err := d.component.JobStatus(d.profile, object.Object)
			if err != nil {
				return nil, nil, err
			}
			if fact := factOf(Fact{Kind: d.statusKind, ByOwner: true}, object); named(fact.name) != nil {
				named(fact.name).status, named(fact.name).isAdmitted = &fact, status.Admitted
			}
		}
	}
	return jobs, orphans, nil
}

func runningPods(label, value string) Object {
	return Any(kube.Pod).Label(label, value).Status("phase", string(corev1.PodRunning))
}

// expectRunning returns a proof that between least and most of the pods with a label run.
func expectRunning(name, label, value string, least, most int) Step {
	step := Expect(name, runningPods(label, value), "")
	step.Count = scenario.Between(least, most)
	return step
}

func (d *described) check(earlier, later Snapshot) (violations []Violation, _ error) {
	before, _, err := d.read(earlier)
	if err != nil {
		return nil, err
	}
	jobs, orphans, err := d.read(later)
	if err != nil {
		return nil, err
	}
	for _, pod := range orphans {
		job := pod.GetLabels()[jobLabel]
		violations = append(violations, Violation{Property: Progress, Rule: "pods-outlive-job", Proof: expectRunning("no pod of "+job+" runs", jobLabel, job, 0, 0)})
	}
	// Schedulers differ in what they do with the jobs of a deleted queue.
	jobs = lists.Filter(jobs, func(job *seenJob) bool { return job.room > 0 })
	for _, job := range jobs {
		violations = append(violations, d.checkJob(job, lists.Find(before, func(old *seenJob) bool { return old.name == job.name }))...)
	}
	for _, inQueue := range lists.Group(jobs, func(a, b *seenJob) bool { return a.queue == b.queue }) {
		violations = append(violations, checkQueue(inQueue)...)
	}
	return violations, nil
}

// checkJob checks that a job's pods agree with its status. old is the job at the last rest, or nil.
func (d *described) checkJob(job, old *seenJob) []Violation {
	violation := func(property Property, rule string, proof Step) []Violation {
		return []Violation{{Property: property, Rule: rule, Proof: proof}}
	}
	switch running := len(job.running); {
	case job.endsAtOnce:
		// A scheduler may go on calling a finished job admitted. checkQueue finds it if the job's quota is not used again.
	case old != nil && len(old.running) == job.pods && !kube.UIDs(old.running).Equal(kube.UIDs(job.running)):
		// No job has a priority and no queue borrows, so nothing may evict one.
		proof := Expect("the same pods of "+job.name+" run", runningPods(jobLabel, job.name), "")
		proof.Same = "before"
		save := &Step{Name: "the pods of " + job.name + " are noted", Expect: proof.Expect, Save: proof.Same}
		return []Violation{{Property: Restarts, Rule: "running-job-disturbed", Proof: proof, save: save}}
	case running > 0 && !job.isAdmitted:
		pattern := objectFact{Fact: Fact{Kind: d.statusKind}, name: job.name, isOwned: true}
		if job.status != nil {
			pattern = *job.status
		}
		return violation(Safety, "runs-unadmitted", ExpectCount(job.name+" is admitted, because its pods run", 1, pattern.pattern(), d.component.Scheduler.Status.Admitted))
	case running != job.pods && job.isAdmitted:
		return violation(Progress, "admitted-but-not-running", expectRunning("all pods of "+job.name+" run, because it is admitted", jobLabel, job.name, job.pods, job.pods))
	}
	return nil
}

// checkQueue checks that the jobs of one queue stay within its quota, and that they do not all wait.
func checkQueue(jobs []*seenJob) []Violation {
	queue, room := jobs[0].queue, jobs[0].room
	running := lists.Sum(jobs, func(job *seenJob) int { return len(job.running) })
	// The pods of a finished job may be gone, so one that ends at once cannot be told from one that waits.
	waits := func(job *seenJob) bool { return !job.endsAtOnce }
	switch {
	case running > room:
		name := fmt.Sprintf("at most %d pods run in the queue %s", room, queue)
		return []Violation{{Property: Safety, Rule: "over-quota", Proof: expectRunning(name, queueLabel, queue, 0, room)}}
	case running == 0 && slices.ContainsFunc(jobs, waits):
		name := fmt.Sprintf("some job runs in the queue %s, because each fits its quota", queue)
		return []Violation{{Property: Progress, Rule: "waits-in-idle-queue", Proof: expectRunning(name, queueLabel, queue, 1, room)}}
	}
	return nil
}
