package explore

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// A job's objects and pods have these labels, so that the properties need not know the scheduler's kinds.
const (
	jobLabel   = "seatrial.test/job"
	queueLabel = "seatrial.test/queue"
	// podsLabel has the number of the job's pods. roomLabel is on a queue, and has the number of pods that its quota holds.
	podsLabel = "seatrial.test/pods"
	roomLabel = "seatrial.test/room"
	// endLabel is only on a job that ends by itself.
	endLabel = "seatrial.test/end"
)

// podSize is in millicores, and the same for all pods.
const podSize = 10

// described has the actions and properties that follow from a scheduler's description alone.
type described struct {
	component *component.Component
	profile   profile.Profile
	// jobKind is the kind of the submitted object that has the pod template.
	jobKind, statusKind kube.Kind
}

// Describe returns a stack that submits and deletes jobs in up to two queues, raises their quotas, deletes them, and restarts the scheduler.
// Its properties need no model of the scheduler.
func Describe(c *component.Component, settings profile.Profile) (*Stack, error) {
	d := &described{component: c, profile: settings, statusKind: c.Scheduler.Status.GroupVersionKind()}
	// Render each template once, because an action's step cannot return an error.
	_, queueErr := c.QueueObjects(settings, "queue", CPU(podSize))
	objects, err := d.jobObjects(Lane{}, Job{Name: "job", Pods: 1, Millicores: podSize}, plannedQueue{})
	if err = cmp.Or(queueErr, err); err != nil {
		return nil, err
	}
	for _, object := range objects {
		kube.WalkMaps(object.Object, func(fields Map) {
			if fields["containers"] != nil {
				d.jobKind = object.GroupVersionKind()
			}
		})
	}
	kinds := sets.New(kube.Pod, d.jobKind, d.statusKind, c.Scheduler.Queue.GroupVersionKind()).UnsortedList()
	// A job takes a few cycles from its submission until its pods run. Kubernetes' Job controller also batches changes for a second.
	cycle := max(c.Scheduler.CycleTime(), time.Second)
	return &Stack{
		Component: c.Name, Lanes: 12, Length: 12, Quiet: 3 * cycle, Grace: 15 * cycle,
		Generate: d.generate, Check: d.check, Kinds: kinds, Busy: []kube.Kind{kube.Pod},
		Disruptions: func(*rand.Rand) []Action {
			return []Action{RestartOf(c.Name, nil), TimePasses(), RestartOf(c.Name, nil)}
		},
		Facts: []Fact{{Kind: d.statusKind, About: "admission", Value: "(" + c.Scheduler.Status.Admitted + ")", ByOwner: true}},
	}, nil
}

// plannedQueue is a queue whose quota holds a number of pods.
type plannedQueue struct {
	name string
	room int
}

func (d *described) generate(random *rand.Rand) (setup []Action, next func() Action) {
	queues := lists.Map([]string{"a", "b"}[:1+random.IntN(2)], func(name string) plannedQueue { return plannedQueue{name, 2 + random.IntN(4)} })
	var jobs []string
	submitted := 0
	submit := func() (Action, bool) {
		submitted++
		queue := Pick(random, queues...)
		// Each job fits its queue when that is empty. A larger one might block all behind it, which only a model could tell from a defect.
		job := Job{Name: fmt.Sprint("job-", submitted), Pods: 1 + random.IntN(min(queue.room, 3)), Millicores: podSize, End: Pick(random, Never, Never, Never, Succeeds)}
		jobs = append(jobs, job.Name)
		return d.submit(job, queue), true
	}
	remove := func() (Action, bool) {
		name, found := Take(random, &jobs)
		return d.deleteJob(name), found
	}
	// A quota only grows, because schedulers differ in what they do with the work above a lowered one. Jobs keep to the first quota, so that they still fit
	// if shrinking removes the change.
	grown, deleted := slices.Clone(queues), map[string]bool{}
	changeQueue := func(change func(*plannedQueue) Action) func() (Action, bool) {
		return func() (Action, bool) {
			queue := &grown[random.IntN(len(grown))]
			if deleted[queue.name] || submitted < 2 {
				return Action{}, false
			}
			return change(queue), true
		}
	}
	raise := changeQueue(func(queue *plannedQueue) Action {
		queue.room += 1 + random.IntN(2)
		action := d.createQueue(*queue)
		action.Kind, action.Makes, action.Uses = "raise-quota", "", []string{action.Makes}
		return action
	})
	removeQueue := changeQueue(func(queue *plannedQueue) Action {
		deleted[queue.name] = true
		return Optional("delete-queue", "the queue "+queue.name+" is deleted", Delete(Named(d.component.Scheduler.Queue.GroupVersionKind(), Lane{}.Name(queue.name)).In(Lane{})))
	})
	return lists.Map(queues, d.createQueue), func() Action {
		return Choose(random, Choice{Weight: 16, Make: submit}, Choice{Weight: 8, Make: remove}, Choice{Weight: 4, Make: raise}, Choice{Weight: 1, Make: removeQueue})
	}
}

func (d *described) createQueue(queue plannedQueue) Action {
	name := fmt.Sprintf("the queue %s has room for %d pods", queue.name, queue.room)
	return Action{Kind: "create-queue", Makes: "queue " + queue.name, Name: name, Step: func(lane Lane) Step {
		objects, _ := d.component.QueueObjects(d.profile, lane.Name(queue.name), CPU(queue.room*podSize))
		for _, object := range objects {
			// The namespace is dropped for a cluster-scoped kind.
			object.SetNamespace(cmp.Or(object.GetNamespace(), lane.Namespace()))
			kube.AddLabels(object, map[string]string{queueLabel: queue.name, roomLabel: strconv.Itoa(queue.room)})
		}
		return Apply(kube.Contents(objects)...)
	}}
}

func (d *described) submit(job Job, queue plannedQueue) Action {
	name := fmt.Sprintf("%s goes to the queue %s", job, queue.name)
	// A scheduler may refuse a job for a deleted queue.
	return Action{Kind: "submit", Makes: job.Name, Uses: []string{"queue " + queue.name}, IsOptional: true, Name: name, Step: func(lane Lane) Step {
		objects, _ := d.jobObjects(lane, job, queue)
		return Apply(kube.Contents(objects)...)
	}}
}

func (d *described) jobObjects(lane Lane, job Job, queue plannedQueue) ([]*kube.Object, error) {
	labels := map[string]string{jobLabel: job.Name, queueLabel: queue.name, podsLabel: strconv.Itoa(job.Pods)}
	if job.End != Never {
		labels[endLabel] = string(job.End)
	}
	var template corev1.PodTemplateSpec
	if err := yamlfile.Convert(job.In(lane)["spec"].(Map)["template"], &template); err != nil {
		return nil, err
	}
	template.Labels = labels
	objects, err := d.component.JobObjects(d.profile, component.Job{
		Namespace: lane.Namespace(), Name: job.Name, Queue: lane.Name(queue.name), Pods: int64(job.Pods), Template: template,
	})
	for _, object := range objects {
		kube.AddLabels(object, labels)
	}
	return objects, err
}

func (d *described) deleteJob(name string) Action {
	return Action{Kind: "delete-job", Uses: []string{name}, IsOptional: true, Name: name + " is deleted", Step: func(lane Lane) Step {
		objects, _ := d.jobObjects(lane, Job{Name: name}, plannedQueue{})
		return Step{Delete: lists.Map(objects, func(object *kube.Object) any { return Named(object.GroupVersionKind(), name).In(lane) }), Wait: new(false)}
	}}
}
