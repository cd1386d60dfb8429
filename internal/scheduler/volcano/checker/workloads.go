package checker

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/check"
	"github.com/seatrial-k8s/seatrial/internal/check/quote"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/volcano"
	"github.com/seatrial-k8s/seatrial/internal/spec/manifests"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// The verdicts on a team's job.
const (
	runsAtOnce = "runs at once"
	never      = "never"
)

// trial is what has become of a team's job on the idle cluster.
type trial struct {
	verdict string
	// reason follows "because", and quote is what Volcano or the API server says.
	reason string
	quote  quote.Quote
	at     yamlfile.Pos
}

// tryWorkloads submits each Volcano Job in the files to the idle cluster. Other work for Volcano is listed as not measured.
func (m *measurement) tryWorkloads(ctx context.Context) error {
	for _, d := range m.Documents {
		result := trial{verdict: check.NotMeasured, reason: "only Volcano's own Jobs are submitted", at: d.Pos}
		switch {
		case d.Kind.GroupKind() == volcano.Job.GroupKind():
			var err error
			if result, err = m.tryJob(ctx, d); err != nil {
				return err
			}
		case !isForVolcano(d):
			continue
		default:
			result = cmp.Or(m.checkQueueOf(d), result)
		}
		m.reportTrial(d, result)
	}
	return nil
}

func isForVolcano(d *check.Document) bool {
	namesVolcano := func(node *yamlfile.Node) bool { return node.Get("schedulerName").Text() == volcano.Name }
	return d.Kind != kube.Namespace && (d.Kind.GroupKind() == volcano.PodGroup.GroupKind() || d.Any(namesVolcano) || len(queuesNamedIn(d)) > 0)
}

// queuesNamedIn returns the fields in which a workload names one of Volcano's queues.
func queuesNamedIn(d *check.Document) []*yamlfile.Node {
	names := []*yamlfile.Node{d.Get("spec", "runPolicy", "schedulingPolicy", "queue"), d.Get("metadata", "labels", "volcano.sh/queue-name")}
	if strings.HasSuffix(d.Kind.Group, ".volcano.sh") {
		names = append(names, d.Get("spec", "queue"), d.Get("spec", "jobTemplate", "spec", "queue"))
	}
	for node := range d.All() {
		names = append(names, node.Get("annotations", volcano.Group+"/queue-name"))
		if node.Get("batchScheduler").Text() == volcano.Name {
			names = append(names, node.Get("batchSchedulerOptions", "queue"))
		}
	}
	return lists.Filter(names, func(name *yamlfile.Node) bool { return name.Text() != "" })
}

// checkQueueOf returns the verdict never if a workload names a queue that does not exist, and otherwise no verdict.
func (m *measurement) checkQueueOf(d *check.Document) trial {
	known := append(lists.Map(m.rules.Queues, func(q *volcano.Queue) string { return q.Name }), volcano.Default)
	for _, name := range queuesNamedIn(d) {
		if !slices.Contains(known, name.Text()) {
			return trial{verdict: never, reason: "there is no Queue " + name.Text() + check.Suggestion(name.Text(), known), at: name.Pos}
		}
	}
	return trial{}
}

func (m *measurement) tryJob(ctx context.Context, d *check.Document) (trial, error) {
	p, queue := m.prober, d.Get("spec", "queue")
	// Only a command can close a queue, so it is open in this cluster.
	if slices.ContainsFunc(m.rows, func(r *row) bool { return r.isClosed && r.Name == cmp.Or(queue.Text(), volcano.Default) }) {
		return trial{verdict: never, reason: "its Queue is closed", at: d.At("spec.queue")}, nil
	}
	job, err := manifests.Object(d.Node)
	if err == nil {
		job.SetNamespace(d.Namespace)
		_, err = p.Session.EnsureNamespace(ctx, d.Namespace)
	}
	if err == nil {
		job, err = p.Session.Create(ctx, job)
	}
	if _, isMistake := errors.AsType[*yamlfile.Error](err); isMistake || kube.IsRefusal(err) || meta.IsNoMatchError(err) {
		return trial{verdict: never, reason: "it is refused", quote: quote.Quote{By: quote.APIServer, Message: err.Error()}, at: check.RefusalPos(d.Node, err)}, nil
	} else if err != nil {
		return trial{}, err
	}
	submitted := []*kube.Object{job}
	admitted, err := p.Wait(ctx, func() bool {
		_, status, _ := p.Status(submitted)
		return status.Admitted
	})
	if err != nil {
		return trial{}, err
	}
	group, status, err := p.Status(submitted)
	if err != nil {
		return trial{}, err
	}
	result := trial{verdict: never, reason: "it does not start even on the idle cluster", quote: quote.Quote{By: m.Title(), Message: status.Reason}, at: d.Pos}
	switch over := m.overCapability(group); {
	case admitted:
		result = trial{verdict: runsAtOnce}
	case over != "":
		result.reason = "its minimum is more " + string(over) + " than the capability of its queue"
	case m.inventedNodes:
		result.verdict, result.reason = check.NotMeasured, "it does not start on the invented nodes; give yours with --nodes"
	case group == nil, strings.Contains(status.Reason, "ersistentvolume"), strings.Contains(status.Reason, "PersistentVolume"), d.Any(asksForSharedGPU),
		kube.Field[string](group, "status", "phase") != "Pending" && len(p.Session.Objects().Dependents(job, kube.Pod)) < int(kube.Field[int64](group, "spec", "minMember")):
		result.verdict, result.reason = check.NotMeasured, "its pods need something that this cluster lacks, such as a ServiceAccount, a volume or a shared GPU"
	}
	if result.quote.Message == "" {
		result.quote = quote.Quote{}
	}
	return result, p.RemoveObjects(ctx, job)
}

func asksForSharedGPU(node *yamlfile.Node) bool {
	return slices.ContainsFunc(node.Get("limits").Entries(), func(field yamlfile.Field) bool { return isShared(corev1.ResourceName(field.Key)) })
}

// overCapability returns a resource of which a PodGroup needs more than its queue's capability, or "". The PodGroup may be nil.
func (m *measurement) overCapability(group *kube.Object) corev1.ResourceName {
	if group == nil {
		return ""
	}
	var needs corev1.ResourceList
	q := lists.Find(m.rules.Queues, func(q *volcano.Queue) bool { return q.Name == kube.Field[string](group, "spec", "queue") })
	if yamlfile.Convert(kube.Field[any](group, "spec", "minResources"), &needs) != nil || q == nil {
		return ""
	}
	return q.Capability.Lacks(capacity.Only(capacity.Of(needs), func(name corev1.ResourceName) bool {
		_, isLimited := q.Capability[name]
		return isLimited
	}))
}

func (m *measurement) reportTrial(d *check.Document, result trial) {
	namespace := d.Get("metadata", "namespace").Text()
	name := cmp.Or(d.Name, d.Get("metadata", "generateName").Text())
	id := path.Join(strings.ToLower(d.Kind.Kind), namespace, name)
	verdict := report.WorkloadVerdict{Kind: d.Kind.Kind, Namespace: namespace, Name: name, At: d.Pos.String(), Verdict: result.verdict, Reason: result.reason}
	switch result.verdict {
	case never:
		id = check.FindingID("workload-never-runs", id)
		_, isAccepted := m.Profile.AcceptedFindings[id]
		verdict.Failed = !isAccepted
		m.Failf(id, result.at, "the %s never runs, because %s%s", d, result.reason, result.quote)
	case check.NotMeasured:
		m.Warnf(check.FindingID("workload-not-measured", id), result.at, "it is not known whether the %s runs, because %s%s", d, result.reason, result.quote)
	}
	m.verdicts = append(m.verdicts, verdict)
}
