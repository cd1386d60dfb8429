// Package probe measures what a queue gets from a scheduler that counts quota by the pods on nodes. It submits jobs as the scheduler's description says,
// and sees which of them run. It has no model of any quota.
package probe

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/check/quote"
	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

const (
	// Namespace is where the probes run. No ResourceQuota or LimitRange of a team applies there.
	Namespace = "seatrial-probes"
	// Label is on a probe's pods, and has its name.
	Label = "seatrial.test/probe"
)

// Probe is a gang of identical pods.
type Probe struct {
	Queue    string
	Pods     int64
	Requests capacity.Amounts
	// Hostnames, if set, are the only nodes on which its pods may run.
	Hostnames []string

	// Name is set when it is submitted, and RanOn once its pods run on those hosts. Reason is set when it is removed, and says why it was pending then.
	Name   string
	RanOn  []string
	Reason string
	// Objects are the submitted objects. They are nil once it is removed.
	Objects []*kube.Object
}

// Prober submits probes in a session that has the whole cluster.
type Prober struct {
	Session   *engine.Session
	Scheduler *component.Component
	Profile   profile.Profile
	// Nodes are those on which the probes can run, with what they have free without any probe. Tolerations let the probes onto them.
	Nodes       []capacity.Node
	Tolerations []corev1.Toleration
	// Adapt changes the objects of each probe before they are submitted.
	Adapt func(*kube.Object)
	// Quiet is how long nothing must happen before a pending probe counts as refused.
	Quiet time.Duration

	lastID int
	live   []*Probe
	// evicted has as its keys the names of the probes that have lost a pod. evictions counts the signs of that.
	evicted   sync.Map
	evictions atomic.Int64
}

// Start creates the namespace, and starts to watch.
func (p *Prober) Start(ctx context.Context) error {
	p.Session.Objects().Subscribe(nil, func(change kube.Change) {
		if change.Object.GroupVersionKind() == kube.Pod && quote.IsPreempted(change.Object) {
			p.evicted.Store(change.Object.GetLabels()[Label], true)
			p.evictions.Add(1)
		}
	})
	if _, err := p.Session.EnsureNamespace(ctx, Namespace); err != nil {
		return err
	}
	return p.Session.Watch(ctx, kube.Scope{Kind: kube.Pod}, kube.Scope{Kind: p.statusKind()})
}

func (p *Prober) statusKind() kube.Kind { return p.Scheduler.Scheduler.Status.GroupVersionKind() }

// Template returns the template of a probe's pods.
func (p *Prober) Template(probe *Probe) corev1.PodTemplateSpec {
	list := probe.Requests.ResourceList()
	template := corev1.PodTemplateSpec{Spec: corev1.PodSpec{
		RestartPolicy: corev1.RestartPolicyNever, TerminationGracePeriodSeconds: new(int64(0)), NodeSelector: p.Profile.NodeSelector, Affinity: capacity.OnHosts(probe.Hostnames), Tolerations: p.Tolerations,
		Containers: []corev1.Container{{
			Name: "probe", Image: p.Profile.Images["base"], Command: []string{"sleep", "infinity"}, Resources: corev1.ResourceRequirements{Requests: list, Limits: list},
		}},
	}}
	template.Labels = map[string]string{Label: probe.Name}
	return template
}

// Manifests returns the objects that submit a probe in a namespace.
func (p *Prober) Manifests(probe *Probe, namespace string) ([]*kube.Object, error) {
	objects, err := p.Scheduler.JobObjects(p.Profile, component.Job{Namespace: namespace, Name: probe.Name, Queue: probe.Queue, Pods: probe.Pods, Template: p.Template(probe)})
	for _, object := range objects {
		p.Adapt(object)
	}
	return objects, err
}

// Submit submits probes. It returns true once they all run, or false once the cluster is at rest without that.
func (p *Prober) Submit(ctx context.Context, probes ...*Probe) (bool, error) {
	for _, probe := range probes {
		p.lastID++
		probe.Name = fmt.Sprint("probe-", p.lastID)
		objects, err := p.Manifests(probe, Namespace)
		if err != nil {
			return false, err
		}
		p.live = append(p.live, probe)
		for _, object := range objects {
			created, err := p.Session.Create(ctx, object)
			if kube.IsRefusal(err) {
				probe.Reason = err.Error()
				break
			} else if err != nil {
				return false, err
			}
			probe.Objects = append(probe.Objects, created)
		}
	}
	runs, err := p.Wait(ctx, func() bool { return !slices.ContainsFunc(probes, func(probe *Probe) bool { return !p.Runs(probe) }) })
	for _, probe := range probes {
		hosts := lists.Map(p.RunningPods(probe), func(pod *kube.Object) string { return kube.Field[string](pod, "spec", "nodeName") })
		probe.RanOn = lists.Map(lists.Filter(p.Nodes, func(node capacity.Node) bool { return slices.Contains(hosts, node.Name) }), Hostname)
	}
	return runs, err
}

// Wait returns true once done does. It returns false once no pod has come, gone or started for the quiet period, or if the evictions do not stop.
// Other changes do not count, because a scheduler may word its reasons anew in each cycle.
func (p *Prober) Wait(ctx context.Context, done func() bool) (bool, error) {
	const maxEvicting = 30
	type state struct{ pods, running, statuses, evictions int64 }
	read := func() state {
		pods := p.Session.Objects().List(kube.Pod)
		return state{int64(len(pods)), int64(len(lists.Filter(pods, isRunning))), int64(len(p.Session.Objects().List(p.statusKind()))), p.evictions.Load()}
	}
	var firstEviction time.Time
	for !done() {
		before := read()
		changed, err := p.Session.Wait(ctx, p.Quiet, func() string { return "waiting for the scheduler" }, func() (bool, error) { return done() || read() != before, nil })
		if err = cmp.Or(err, context.Cause(ctx)); !changed || err != nil {
			return false, err
		}
		switch {
		case p.evictions.Load() == before.evictions:
		case firstEviction.IsZero():
			firstEviction = p.Session.Now()
		case p.Session.Now().Sub(firstEviction) > maxEvicting*p.Scheduler.Scheduler.CycleTime():
			return false, nil
		}
	}
	return true, nil
}

// Hostname returns the label by which a probe chooses a node.
func Hostname(node capacity.Node) string { return node.Labels[corev1.LabelHostname] }

func isRunning(pod *kube.Object) bool {
	return kube.Field[string](pod, "status", "phase") == string(corev1.PodRunning) && pod.GetDeletionTimestamp() == nil
}

// RunningPods returns the pods of a probe that run.
func (p *Prober) RunningPods(probe *Probe) []*kube.Object {
	return lists.Filter(lists.FlatMap(probe.Objects, func(object *kube.Object) []*kube.Object { return p.Session.Objects().Dependents(object, kube.Pod) }), isRunning)
}

// Runs reports whether all pods of a probe run.
func (p *Prober) Runs(probe *Probe) bool { return int64(len(p.RunningPods(probe))) == probe.Pods }

// WasEvicted reports whether the scheduler has ever evicted a pod of a probe.
func (p *Prober) WasEvicted(probe *Probe) bool {
	_, found := p.evicted.Load(probe.Name)
	return found
}

// Status returns the object that has the status of some submitted objects, and what it says. The object is nil if the scheduler has made none.
func (p *Prober) Status(submitted []*kube.Object) (*kube.Object, component.JobStatus, error) {
	objects := p.Session.Objects().Latest(submitted...)
	for _, object := range submitted {
		objects = append(objects, p.Session.Objects().Dependents(object, p.statusKind())...)
	}
	found := lists.Find(objects, func(object *kube.Object) bool { return object.GroupVersionKind() == p.statusKind() })
	if found == nil {
		return nil, component.JobStatus{}, nil
	}
	status, err := p.Scheduler.JobStatus(p.Profile, found.Object)
	return found, status, err
}

// Live returns the probes that are submitted, and that keep selects.
func (p *Prober) Live(keep func(*Probe) bool) []*Probe { return lists.Filter(p.live, keep) }

// Held returns how much of a resource the running pods of a queue have.
func (p *Prober) Held(queue string, name corev1.ResourceName) int64 {
	return lists.Sum(p.Live(In(queue)), func(probe *Probe) int64 { return int64(len(p.RunningPods(probe))) * probe.Requests[name] })
}

// In selects the probes of one queue.
func In(queue string) func(*Probe) bool {
	return func(probe *Probe) bool { return probe.Queue == queue }
}

// Any selects all probes.
func Any(*Probe) bool { return true }

// Remove deletes probes, and waits until their pods are gone.
func (p *Prober) Remove(ctx context.Context, probes ...*Probe) error {
	var objects []*kube.Object
	for _, probe := range probes {
		_, status, err := p.Status(probe.Objects)
		if err != nil {
			return err
		}
		probe.Reason = cmp.Or(probe.Reason, status.Reason)
		objects, probe.Objects = append(objects, probe.Objects...), nil
	}
	p.live = slices.DeleteFunc(p.live, func(probe *Probe) bool { return slices.Contains(probes, probe) })
	return p.RemoveObjects(ctx, objects...)
}

// RemoveObjects deletes objects, and waits until what they control is gone.
func (p *Prober) RemoveObjects(ctx context.Context, objects ...*kube.Object) error {
	const stallTimeout = time.Minute
	if gone, err := p.Session.Remove(ctx, stallTimeout, objects...); !gone {
		return cmp.Or(err, fmt.Errorf("nothing happened for %s while waiting until the probes are gone", stallTimeout))
	}
	return nil
}
