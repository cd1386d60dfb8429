package checker

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/check"
	"github.com/seatrial-k8s/seatrial/internal/check/probe"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/progress"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/volcano"
)

// measureRuns submits a small job to each queue, one at a time so that they do not compete.
func (m *measurement) measureRuns(ctx context.Context) error {
	progress.Say("measuring which queues run work")
	for _, r := range m.rows {
		if r.isClosed {
			r.runs = check.Held
			m.Warnf(check.FindingID("held", r.Name), r.source.At("status.state"), "the %s is closed, so it takes no jobs and was not measured", r.source)
			continue
		}
		small := &probe.Probe{Queue: r.Name, Pods: 1, Requests: capacity.Amounts{}}
		for _, name := range capacity.Basics {
			small.Requests[name] = capacity.SmallAmount(name)
		}
		runs, err := m.prober.Submit(ctx, small)
		if err = cmp.Or(err, m.prober.Remove(ctx, small)); err != nil {
			return err
		}
		m.keep(r.Name+"/runs", fmt.Sprintf("The %s runs a small job.", r.source), nil, small)
		if r.runs = check.Yes; !runs {
			r.runs = check.No
			m.explainNoRun(r, small)
		}
	}
	return nil
}

// explainNoRun names the cause that the rules see, and quotes Volcano.
func (m *measurement) explainNoRun(r *row, small *probe.Probe) {
	at, cause := r.source.Pos, ""
	lacking := lists.Find(capacity.Basics, func(name corev1.ResourceName) bool { return m.rules.Limit(r.Queue, name) < small.Requests[name] })
	switch {
	case len(m.prober.Nodes) == 0:
		cause = ", because no node takes pods"
	case !m.rules.Config.HasAction("allocate"):
		at, cause = m.configAt("actions"), ", because the actions lack allocate"
	case lacking != "" && r.Capability[lacking] > 0 && r.Capability[lacking] < small.Requests[lacking]:
		at, cause = r.source.At("spec.capability."+string(lacking)), fmt.Sprintf(", because its capability is %s", capacity.Describe(capacity.Amounts{lacking: r.Capability[lacking]}))
	case lacking != "":
		cause = fmt.Sprintf(", because the guarantees of other queues or the capability of an ancestor leave it no %s", lacking)
	case m.rules.Config.Plugin("nodegroup") != nil:
		at, cause = r.source.At("spec.affinity"), ", and the plugin nodegroup lets it use only the nodes that its affinity selects"
	}
	check.AddFinding(&r.failed, check.FindingID("cannot-run", r.Name), at, "cannot run a job with %s%s%s", capacity.Describe(small.Requests), cause, m.quote(small))
}

// runnable returns the rows whose small job has run.
func (m *measurement) runnable() []*row {
	return lists.Filter(m.rows, func(r *row) bool { return r.runs == check.Yes })
}

// measureResource fills in the other columns for one resource, and leaves the cluster empty.
func (m *measurement) measureResource(ctx context.Context, name corev1.ResourceName) error {
	for _, column := range []struct {
		title   string
		measure func(context.Context, corev1.ResourceName) error
	}{
		{"how much %s each can borrow", m.measureBorrowing}, {"the shares of %s", m.measureShares},
		{"whether a share of %s is safe", m.measureSafety}, {"which take their share of %s back", m.measureReclaim},
	} {
		title := fmt.Sprintf(column.title, name)
		progress.Say("measuring %s", title)
		if err := column.measure(ctx, name); err != nil {
			return fmt.Errorf("measuring %s: %w", title, err)
		}
	}
	return m.prober.Remove(ctx, m.prober.Live(probe.Any)...)
}

// measureBorrowing lets each queue take all that it can while the others are idle.
func (m *measurement) measureBorrowing(ctx context.Context, name corev1.ResourceName) error {
	for _, r := range m.runnable() {
		taken, err := m.prober.TakeAll(ctx, r.Name, name, m.rules.Limit(r.Queue, name))
		if err != nil {
			return err
		}
		r.borrowing[name] = m.prober.Held(r.Name, name)
		m.keep(r.Name+"/borrowing", fmt.Sprintf("While the others are idle, the %s gets %s.", r.source, describe(name, r.borrowing[name])), taken.Refused, taken.Probes...)
		if err := m.prober.Remove(ctx, taken.Probes...); err != nil {
			return err
		}
	}
	return nil
}

// measureShares lets all queues have their shares at once, and leaves their probes running. If the shares do not all fit, guarantees come first,
// and then the smaller shares.
func (m *measurement) measureShares(ctx context.Context, name corev1.ResourceName) error {
	rows := m.runnable()
	shares := m.rules.Shares(lists.Map(rows, func(r *row) *volcano.Queue { return r.Queue }), name)
	slices.SortStableFunc(rows, func(a, b *row) int {
		return cmp.Or(cmp.Compare(min(b.Guarantee[name], 1), min(a.Guarantee[name], 1)), cmp.Compare(shares[a.Queue], shares[b.Queue]))
	})
	if m.rules.Config.QuotaPlugin().Is(volcano.Proportion) {
		return m.measureSharesByWeight(ctx, name, rows, shares)
	}
	var all []*probe.Probe
	for _, r := range rows {
		taken, err := m.prober.Take(ctx, r.Name, name, shares[r.Queue], nil)
		if err != nil {
			return err
		}
		m.setShare(r, name, capacity.WholeUnits(name, shares[r.Queue]), taken.Refused)
		all = append(all, taken.Probes...)
	}
	m.keep("guaranteed", fmt.Sprintf("All queues have their shares of %s at the same time.", name), nil, all...)
	return nil
}

// measureSharesByWeight has each queue take all that Volcano allows it while all want everything.
func (m *measurement) measureSharesByWeight(ctx context.Context, name corev1.ResourceName, rows []*row, expected map[*volcano.Queue]int64) error {
	wishes, err := m.wantEverything(ctx, name, rows)
	if err != nil {
		return err
	}
	// If the probes cannot use all nodes, each queue first gets the same part of its share. Volcano serves the one that is furthest behind.
	usable := min(float64(m.onNodes()[name])/float64(max(m.rules.Total[name], 1)), 1)
	var all []*probe.Probe
	for _, r := range rows {
		amount := int64(usable * float64(expected[r.Queue]))
		if capacity.IsBytes(name) {
			amount -= amount % (1 << 20)
		}
		taken, err := m.prober.Take(ctx, r.Name, name, max(amount, r.Guarantee[name]), nil)
		if err != nil {
			return err
		}
		all = append(all, taken.Probes...)
	}
	for _, r := range rows {
		more := probe.Taken{}
		// What is left may be only what the rounding has cut off.
		if slices.Max(append(m.prober.Room(name, nil), 0)) >= capacity.SmallAmount(name) {
			if more, err = m.prober.TakeAll(ctx, r.Name, name, 0); err != nil {
				return err
			}
		}
		m.setShare(r, name, r.Guarantee[name], more.Refused)
		all = append(all, more.Probes...)
	}
	m.keep("guaranteed", fmt.Sprintf("All queues have their shares of %s at the same time.", name), nil, all...)
	return m.prober.RemoveObjects(ctx, wishes...)
}

// wantEverything gives each queue a pod that asks for the whole cluster, and that no node suits. Proportion counts it as demand, and it takes no room.
func (m *measurement) wantEverything(ctx context.Context, name corev1.ResourceName, rows []*row) (created []*kube.Object, _ error) {
	for _, r := range rows {
		m.wishes++
		wish := &probe.Probe{Name: fmt.Sprint("wish-", m.wishes), Requests: probe.Requests(name, m.rules.Total[name]), Hostnames: []string{"nowhere"}}
		// A PodGroup without minResources is enqueued whatever its pods ask for.
		group := kube.NewObject(volcano.PodGroup, probe.Namespace, wish.Name)
		group.Object["spec"] = map[string]any{"queue": r.Name, "minMember": int64(1)}
		spec := m.prober.Template(wish).Spec
		spec.SchedulerName = volcano.Name
		pod, err := kube.Untyped(kube.Pod, &corev1.Pod{Spec: spec, ObjectMeta: metav1.ObjectMeta{
			Namespace: probe.Namespace, Name: wish.Name, Annotations: map[string]string{"scheduling.k8s.io/group-name": wish.Name},
		}})
		if err != nil {
			return nil, err
		}
		for _, object := range []*kube.Object{group, pod} {
			if object, err = m.prober.Session.Create(ctx, object); err != nil {
				return nil, err
			}
			created = append(created, object)
		}
	}
	return created, nil
}

// setShare records what a queue holds as its share. It is a problem if that is less than the files promise. refused may be nil.
func (m *measurement) setShare(r *row, name corev1.ResourceName, promised int64, refused *probe.Probe) {
	r.share[name], r.promised[name] = m.prober.Held(r.Name, name), promised
	if r.share[name] >= promised {
		return
	}
	field := "spec.deserved."
	if m.rules.Config.QuotaPlugin().Is(volcano.Proportion) {
		field = "spec.guarantee.resource."
	}
	all := lists.Sum(m.runnable(), func(other *row) int64 {
		if m.rules.Config.QuotaPlugin().Is(volcano.Proportion) {
			return other.Guarantee[name]
		}
		return other.Deserved[name]
	})
	cause := ""
	if onNodes := m.onNodes()[name]; all > onNodes {
		cause = fmt.Sprintf(", because the queues are promised %s together, and the nodes have %s", describe(name, all), capacity.QuantityText(name, onNodes))
	} else if m.rules.Limit(r.Queue, name) < promised {
		cause = ", because the guarantees of other queues or the capability of an ancestor leave it no more"
	}
	check.AddFinding(&r.failed, check.FindingID("guarantee", r.Name, string(name)), r.source.At(field+string(name)), "gets %s while the others have their shares%s%s",
		capacity.DescribePart(capacity.Amounts{name: r.share[name]}, capacity.Amounts{name: promised}), cause, m.quote(refused))
}

func describe(name corev1.ResourceName, amount int64) string {
	return capacity.QuantityText(name, amount) + " " + string(name)
}
