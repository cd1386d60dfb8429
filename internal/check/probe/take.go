package probe

import (
	"cmp"
	"context"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
)

// All is an amount that no cluster has.
const All = math.MaxInt64

// Requests returns those of a pod that measures one resource. It has very little CPU and memory besides, so that those limit nothing.
func Requests(name corev1.ResourceName, amount int64) capacity.Amounts {
	requests := capacity.Amounts{corev1.ResourceCPU: 1, corev1.ResourceMemory: 1 << 20}
	requests[name] = amount
	return requests
}

// Room returns how much of a resource a pod can have on each of Nodes. The pods of the probes in evictable count as gone.
func (p *Prober) Room(name corev1.ResourceName, evictable []*Probe) []int64 {
	used := map[string]capacity.Amounts{}
	for _, probe := range p.Live(func(probe *Probe) bool { return !slices.Contains(evictable, probe) }) {
		for _, pod := range p.RunningPods(probe) {
			node := kube.Field[string](pod, "spec", "nodeName")
			used[node] = capacity.Sum(used[node], probe.Requests, capacity.Amounts{corev1.ResourcePods: 1})
		}
	}
	least := capacity.Sum(Requests(name, capacity.UnitOf(name)), capacity.Amounts{corev1.ResourcePods: 1})
	return lists.Map(p.Nodes, func(node capacity.Node) int64 {
		free := capacity.Sum(node.Free)
		if free.Add(used[node.Name], -1); free.Lacks(least) != "" {
			return 0
		}
		return capacity.WholeUnits(name, free[name])
	})
}

// Plan returns probes that fit an amount into the room on each of Nodes, with as few pods as possible. The largest pods come first.
// The probes ask for less if the room is too small. If pin is set, each may run only on the nodes that it is planned for.
func (p *Prober) Plan(queue string, name corev1.ResourceName, amount int64, room []int64, pin bool) (probes []*Probe) {
	order := make([]int, len(room))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(room[b], room[a]) })
	for _, node := range order {
		size := capacity.WholeUnits(name, min(room[node], amount))
		if size <= 0 {
			break
		}
		if len(probes) == 0 || probes[len(probes)-1].Requests[name] != size {
			probes = append(probes, &Probe{Queue: queue, Requests: Requests(name, size)})
		}
		last := probes[len(probes)-1]
		if last.Pods, amount = last.Pods+1, amount-size; pin {
			last.Hostnames = append(last.Hostnames, Hostname(p.Nodes[node]))
		}
	}
	return probes
}

// Taken is what a queue has got.
type Taken struct {
	// Probes have all started, in this order.
	Probes []*Probe
	// Refused is the last probe that did not start. It is nil if the queue has got all that it has asked for, or all the room.
	Refused *Probe
}

// Take submits probes to a queue until they have an amount of a resource, the nodes are full, or the scheduler refuses even a small pod.
// It starts with the fewest pods, and halves what is refused. The pods of the probes in evictable count as room.
func (p *Prober) Take(ctx context.Context, queue string, name corev1.ResourceName, amount int64, evictable []*Probe) (taken Taken, _ error) {
	small, maxPods, maxSize := capacity.SmallAmount(name), int64(All), int64(All)
	for {
		room := lists.Map(p.Room(name, evictable), func(free int64) int64 { return min(free, maxSize) })
		planned := p.Plan(queue, name, amount, room, false)
		if len(planned) == 0 {
			return taken, nil
		}
		probe := planned[0]
		probe.Pods = min(probe.Pods, maxPods)
		size := probe.Requests[name]
		runs, err := p.Submit(ctx, probe)
		if err != nil {
			return taken, err
		}
		if runs {
			taken.Probes, taken.Refused, amount = append(taken.Probes, probe), nil, amount-size*probe.Pods
			continue
		}
		if err := p.Remove(ctx, probe); err != nil {
			return taken, err
		}
		if taken.Refused = probe; probe.Pods == 1 && size <= small {
			return taken, nil
		}
		// Most often the queue is at its limit, and one small pod shows that at once.
		if refused, err := p.TrySmall(ctx, queue, name, min(size, small)); refused != nil || err != nil {
			taken.Refused = refused
			return taken, err
		}
		if probe.Pods > 1 {
			maxPods = probe.Pods / 2
		} else {
			maxSize = half(name, size)
		}
	}
}

// half returns a round amount that is about half of a size, and at least a small one.
func half(name corev1.ResourceName, size int64) int64 {
	step := max(capacity.RoundStep(name), capacity.UnitOf(name))
	if size < 2*step {
		step = capacity.SmallAmount(name)
	}
	return max(size/2/step*step, capacity.SmallAmount(name))
}

// TrySmall submits one pod, and removes it again. It returns its probe if it did not start, and otherwise nil.
func (p *Prober) TrySmall(ctx context.Context, queue string, name corev1.ResourceName, size int64) (refused *Probe, _ error) {
	probe := &Probe{Queue: queue, Pods: 1, Requests: Requests(name, size)}
	runs, err := p.Submit(ctx, probe)
	if err == nil {
		err = p.Remove(ctx, probe)
	}
	if runs || err != nil {
		return nil, err
	}
	return probe, nil
}

// TakeAll is like Take for all that a queue can get. It first asks for the amount that is expected, and then for one small pod more.
func (p *Prober) TakeAll(ctx context.Context, queue string, name corev1.ResourceName, expected int64) (Taken, error) {
	taken, err := p.Take(ctx, queue, name, expected, nil)
	largest := slices.Max(append(p.Room(name, nil), 0))
	if err != nil || taken.Refused != nil || largest == 0 {
		return taken, err
	}
	if taken.Refused, err = p.TrySmall(ctx, queue, name, min(capacity.SmallAmount(name), largest)); taken.Refused != nil || err != nil {
		return taken, err
	}
	more, err := p.Take(ctx, queue, name, All, nil)
	return Taken{append(taken.Probes, more.Probes...), more.Refused}, err
}
