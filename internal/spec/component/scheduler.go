package component

import (
	"cmp"
	"errors"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// Scheduler describes a component that admits work from queues.
type Scheduler struct {
	Title  string           `json:"title,omitempty" jsonschema_description:"Its name in messages. The default is the component's name."`
	Queue  QueueFormat      `json:"queue" jsonschema_description:"The kind of the queues to which work is submitted."`
	Submit []map[string]any `json:"submit" jsonschema_description:"The objects of one job, which read with.name, with.queue, with.pods and with.priorityClass. Seatrial merges its pod template into each field named template."`
	Status StatusFormat     `json:"status" jsonschema_description:"The kind that has a job's status, and how to read it. Such an object is one of those in submit, or is owned by one."`
	Cycle  profile.Duration `json:"cycle,omitempty" jsonschema_description:"How long it can take after a change to try all waiting work. The default is 1s."`
}

// QueueFormat describes a scheduler's queues.
type QueueFormat struct {
	API
	Quota  string           `json:"quota,omitempty" jsonschema_description:"CEL over self, which gives the queue's own quota as a map of quantities."`
	Create []map[string]any `json:"create,omitempty" jsonschema_description:"For the explorer: the objects of a queue named with.name, which can use with.quota and no more. That is a map with a quantity for cpu."`
}

// StatusFormat says how a scheduler reports on a job. A job that is not admitted is pending.
type StatusFormat struct {
	API
	Admitted      string `json:"admitted" jsonschema_description:"CEL over self. It is true while the job holds quota, and its pods may run."`
	Evicted       string `json:"evicted,omitempty" jsonschema_description:"CEL over self. It is true from an eviction until the job's quota is free. Without it, a job is evicted when it is no longer admitted."`
	Preempted     string `json:"preempted,omitempty" jsonschema_description:"CEL over self. It is true if other work has caused the eviction. A pod with the reason PreemptionByScheduler shows that too."`
	Reason        string `json:"reason,omitempty" jsonschema_description:"CEL over self, which gives the text that says why the job is pending."`
	WaitsForNodes string `json:"waitsForNodes,omitempty" jsonschema_description:"CEL over self. It is true if a pending job has quota, and lacks room on the nodes."`
}

// templateKey is the name of the fields that get a job's pod template.
const templateKey = "template"

// Title returns the component's name for messages.
func (c *Component) Title() string {
	if c.Scheduler == nil {
		return c.Name
	}
	return cmp.Or(c.Scheduler.Title, c.Name)
}

// CycleTime returns Cycle, or its default.
func (s *Scheduler) CycleTime() time.Duration { return cmp.Or(time.Duration(s.Cycle), time.Second) }

func (c *Component) checkScheduler() error {
	node := c.document.Get("scheduler")
	if node.IsNull() {
		return nil
	}
	queue, status, jobs := node.Get("queue"), node.Get("status"), node.Get("submit").List()
	for _, part := range append(append([]*yamlfile.Node{queue, status}, jobs...), queue.Get("create").List()...) {
		if !isManifest(part) {
			return cmp.Or(part, node).Errorf("a scheduler's queue, status and objects each need apiVersion and kind")
		}
	}
	for _, job := range jobs {
		if name := job.Get("metadata", "name"); name != nil {
			return name.Errorf("leave the name out; each object of a job gets with.name")
		}
	}
	switch {
	case !node.Get("submit").Any(func(part *yamlfile.Node) bool { return part.Get(templateKey).IsMap() }):
		return cmp.Or(node.Get("submit"), node).Errorf("submit needs an object with a field named template, which gets the pod template; {} will do")
	case c.Scheduler.Status.Admitted == "":
		return status.Errorf("status needs admitted")
	}
	self := expr.Vars{"self": nil}
	_, jobErr := node.Get("submit").Value(nil, c.templateRules(expr.Vars{"with": Job{}.vars()}))
	_, queueErr := queue.Get("create").Value(nil, c.templateRules(expr.Vars{"with": queueVars("", map[string]any{"cpu": nil})}))
	problems := []error{jobErr, queueErr, c.checkValue(queue.Get("quota"), self), c.checkValue(status.Get("reason"), self)}
	for _, key := range []string{"admitted", "evicted", "preempted", "waitsForNodes"} {
		problems = append(problems, c.checkCondition(status.Get(key), self))
	}
	return errors.Join(problems...)
}

// checkValue is like checkCondition, for an expression of any type.
func (c *Component) checkValue(node *yamlfile.Node, vars expr.Vars) error {
	if node.IsNull() {
		return nil
	}
	e, err := expr.Compile(node.Text())
	if err != nil {
		return node.Errorf("%w", err)
	}
	return c.checkExpression(e, node.Pos, vars)
}
