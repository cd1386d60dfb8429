package checker

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/seatrial-k8s/seatrial/internal/check"
	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
	"github.com/seatrial-k8s/seatrial/internal/spec/kueueconfig"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// markerKey is the key of a taint that is added to each flavor which shares a resource group with others.
// A probe chooses its flavor by tolerating only that flavor's taint.
const markerKey = "seatrial.test/flavor"

// affectsQueues reports whether objects of a kind can affect the queues. Only such objects are created, and all others get a dry run.
func affectsQueues(kind kube.Kind) bool {
	return kind.Group == kueue.Group && kind.Kind != "Workload" || check.AffectsAnyQueue(kind)
}

type applier struct {
	*configuration
	// isForProbes is true on the cluster that runs the probes. There, flavors get the marker taint, and queues keep their admission checks at first. It is
	// false on the cluster that tries the user's workloads, where Kueue chooses the flavors and the admission checks are removed.
	isForProbes bool
}

// apply creates the configuration's objects, and returns them. If the API server refuses an object, apply records a problem and returns no error.
func (c *configuration) apply(ctx context.Context, session *engine.Session, isForProbes bool) ([]*kube.Object, error) {
	a := &check.Applier{Findings: &c.Findings, Session: session, AffectsQueues: affectsQueues, Adapt: (&applier{c, isForProbes}).adapt, ReportUnserved: c.reportUnserved}
	// Namespaces come before their objects, and LocalQueues after their ClusterQueues.
	first := slices.DeleteFunc(slices.Clone(c.standIns), func(d *check.Document) bool { return d.Kind != kube.Namespace })
	last := slices.DeleteFunc(slices.Clone(c.standIns), func(d *check.Document) bool { return d.Kind == kube.Namespace })
	return a.Apply(ctx, slices.DeleteFunc(slices.Concat(first, c.Documents, last), c.isWorkload))
}

// reportUnserved reports a wrong kind or version of Kueue's.
func (c *configuration) reportUnserved(d *check.Document) bool {
	queueKinds := []string{"ResourceFlavor", "ClusterQueue", "LocalQueue", "Cohort", "Topology", "WorkloadPriorityClass", "AdmissionCheck"}
	switch {
	case d.Kind.Group == kueue.Group && !slices.Contains(queueKinds, d.Kind.Kind):
		c.Fatalf(d.At("kind"), "Kueue has no kind %s in %s%s", d.Kind.Kind, d.Kind.GroupVersion(), check.Suggestion(d.Kind.Kind, queueKinds))
	case slices.Contains(queueKinds[:3], d.Kind.Kind), d.Kind.Group == kueue.Group:
		c.Fatalf(d.At("apiVersion"), "Kueue has no %s in %s; it has %s", d.Kind.Kind, d.Kind.GroupVersion(), kueue.ClusterQueue.GroupVersion())
	default:
		return d.Kind.Group == kueueconfig.Group
	}
	return true
}

// adapt returns a copy of the object with the changes that this cluster needs, or nil if it needs none.
func (a *applier) adapt(d *check.Document, object *kube.Object) *kube.Object {
	adapted := object.DeepCopy()
	switch f := a.flavors[d.Name]; {
	case d.Kind.Kind == "ResourceFlavor" && a.isForProbes && (f.needsMarker || f.dropsTopology && f.spec.TopologyName != ""):
		if f.dropsTopology {
			unstructured.RemoveNestedField(adapted.Object, "spec", "topologyName")
		}
		if f.needsMarker {
			marker := map[string]any{"key": markerKey, "value": markerValue(d.Name), "effect": string(corev1.TaintEffectNoSchedule)}
			// Drop tolerations without a key, which would tolerate the marker too. The probes tolerate each taint of the nodes instead.
			hasNoKey := func(toleration any) bool {
				fields, _ := toleration.(map[string]any)
				return kube.Field[string](&kube.Object{Object: fields}, "key") == ""
			}
			adapted.Object["spec"] = profile.Merge(kube.Field[map[string]any](adapted, "spec"), map[string]any{
				"tolerations": slices.DeleteFunc(append([]any{}, kube.Field[[]any](adapted, "spec", "tolerations")...), hasNoKey),
				"nodeTaints":  append(kube.Field[[]any](adapted, "spec", "nodeTaints"), marker),
			})
		}
		return adapted
	case d.Kind.Kind == "Topology" && a.isForProbes:
		// Add the hostname level. Without it, Kueue chooses a topology domain by total capacity, and ignores the node that a probe's pod was sized for.
		isHost := func(level *yamlfile.Node) bool { return level.Get("nodeLabel").Text() == corev1.LabelHostname }
		if levels := kube.Field[[]any](adapted, "spec", "levels"); len(levels) > 0 && !slices.ContainsFunc(d.Get("spec", "levels").List(), isHost) {
			adapted.Object["spec"] = profile.Merge(kube.Field[map[string]any](adapted, "spec"), map[string]any{"levels": append(levels, map[string]any{"nodeLabel": corev1.LabelHostname})})
			return adapted
		}
	case d.Kind.Kind == "ResourceQuota" && a.isForProbes:
		// The probes may use more Jobs than a team would need, so drop a limit on their number unless it is zero.
		for _, key := range []string{"count/jobs.batch", "count/workloads." + kueue.Group} {
			if d.Get("spec", "hard", key).Text() != "0" {
				unstructured.RemoveNestedField(adapted.Object, "spec", "hard", key)
			}
		}
		return adapted
	case d.Kind.Kind == "ClusterQueue" && !a.isForProbes && len(a.clusterQueues[d.Name].AdmissionChecks()) > 0 && a.inactive[a.clusterQueues[d.Name]] == "":
		removeChecks(adapted)
		return adapted
	}
	return nil
}

// markerValue returns the value of a flavor's marker taint. It is the flavor's name, or a hash if the name is too long for a taint.
func markerValue(name string) string {
	if len(name) <= validation.LabelValueMaxLength {
		return name
	}
	return fmt.Sprintf("%x", sha256.Sum224([]byte(name)))
}
