package check

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/seatrial-k8s/seatrial/internal/engine"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
	"github.com/seatrial-k8s/seatrial/internal/spec/kueueconfig"
	"github.com/seatrial-k8s/seatrial/internal/spec/manifests"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// markerKey is the key of a taint that is added to each flavor which shares a resource group with others.
// A probe chooses its flavor by tolerating only that flavor's taint.
const markerKey = "seatrial.test/flavor"

// affectsQueues reports whether objects of a kind can affect the queues. Only such objects are created, and all others get a dry run.
func affectsQueues(kind kube.Kind) bool {
	return kind.Group == kueue.Group && kind.Kind != "Workload" ||
		slices.Contains([]string{"Namespace", "LimitRange", "ResourceQuota", "PriorityClass.scheduling.k8s.io"}, kind.GroupKind().String())
}

type applier struct {
	*configuration
	session *engine.Session
	// isForProbes is true on the cluster that runs the probes. There, flavors get the marker taint, and queues keep their admission checks at first. It is
	// false on the cluster that tries the user's workloads, where Kueue chooses the flavors and the admission checks are removed.
	isForProbes bool
	// namespaces has the namespaces in which pods can already be created.
	namespaces   sets.Set[string]
	groups       sets.Set[string]
	applied      []*kube.Object
	skippedKinds sets.Set[string]
}

// apply creates the configuration's objects, and returns them. If the API server refuses an object, apply records a problem and returns no error.
func (c *configuration) apply(ctx context.Context, session *engine.Session, isForProbes bool) ([]*kube.Object, error) {
	a := &applier{configuration: c, isForProbes: isForProbes, session: session, namespaces: sets.New[string](), groups: sets.New[string](), skippedKinds: sets.New[string]()}
	served, err := session.Client().Discovery().ServerGroups()
	if err != nil {
		return nil, err
	}
	for _, group := range served.Groups {
		a.groups.Insert(group.Name)
	}
	// Namespaces come before their objects, and LocalQueues after their ClusterQueues.
	first := slices.DeleteFunc(slices.Clone(c.standIns), func(d *document) bool { return d.kind != kube.Namespace })
	last := slices.DeleteFunc(slices.Clone(c.standIns), func(d *document) bool { return d.kind == kube.Namespace })
	for _, d := range slices.Concat(first, c.documents, last) {
		if c.isWorkload(d) {
			continue
		}
		if err := a.applyOne(ctx, d); err != nil {
			return nil, fmt.Errorf("%s: %s: %w", d.Pos, d, err)
		}
	}
	if len(a.skippedKinds) > 0 {
		c.notef("The local cluster does not have these kinds, so they were left out: %s.", strings.Join(sets.List(a.skippedKinds), ", "))
	}
	return a.applied, nil
}

func (a *applier) applyOne(ctx context.Context, d *document) error {
	namespaced, err := a.session.Client().Namespaced(d.kind)
	if meta.IsNoMatchError(err) {
		a.reportUnserved(d)
		return nil
	}
	if err != nil {
		return err
	}
	object, err := manifests.Object(d.Node)
	if located, isLocated := errors.AsType[*yamlfile.Error](err); isLocated {
		a.fatalf(located.Pos, "the %s was refused: %v", d, located.Err)
		return nil
	}
	if err != nil {
		return err
	}
	object.SetNamespace("")
	if namespaced {
		object.SetNamespace(d.namespace)
		if err := a.ensureNamespace(ctx, d); err != nil {
			return a.reportRefusal(d, err)
		}
	}
	if !affectsQueues(d.kind) {
		return a.reportRefusal(d, a.dryRun(ctx, object))
	}
	if adapted := a.adapt(d, object); adapted != nil {
		if err := a.dryRun(ctx, object); err != nil {
			return a.reportRefusal(d, err)
		}
		object = adapted
	}
	return a.reportRefusal(d, a.create(ctx, object))
}

// reportUnserved handles a kind that the local cluster does not serve. A wrong kind or version is a problem, and another controller's kind is skipped.
func (a *applier) reportUnserved(d *document) {
	queueKinds := []string{"ResourceFlavor", "ClusterQueue", "LocalQueue", "Cohort", "Topology", "WorkloadPriorityClass", "AdmissionCheck"}
	switch {
	case d.kind.Group == kueue.Group && !slices.Contains(queueKinds, d.kind.Kind):
		a.fatalf(d.at("kind"), "Kueue has no kind %s in %s%s", d.kind.Kind, d.kind.GroupVersion(), suggestion(d.kind.Kind, queueKinds))
	case slices.Contains(queueKinds[:3], d.kind.Kind), d.kind.Group == kueue.Group:
		a.fatalf(d.at("apiVersion"), "Kueue has no %s in %s; it has %s", d.kind.Kind, d.kind.GroupVersion(), kueue.ClusterQueue.GroupVersion())
	case a.groups.Has(d.kind.Group) && (d.kind.Group != "" || d.kind.Version == "v1") && d.Get("metadata") != nil:
		a.fatalf(d.at("kind"), "Kubernetes has no kind %s in %s", d.kind.Kind, d.kind.GroupVersion())
	case d.kind.Group != kueueconfig.Group:
		a.skippedKinds.Insert(d.kind.GroupKind().String())
	}
}

// dryRun validates an object. It ignores errors that are not the fault of the configuration.
func (a *applier) dryRun(ctx context.Context, object *kube.Object) error {
	err := a.session.DryRun(ctx, object)
	// A pod may be forbidden only because this cluster lacks an object that it names, such as its ServiceAccount.
	if apierrors.IsAlreadyExists(err) || apierrors.IsForbidden(err) && object.GroupVersionKind() == kube.Pod {
		return nil
	}
	return err
}

func (a *applier) create(ctx context.Context, object *kube.Object) error {
	_, err := a.session.Create(ctx, object)
	switch {
	case apierrors.IsAlreadyExists(err) && object.GroupVersionKind() == kube.Namespace:
		err = a.session.Patch(ctx, object, map[string]any{"metadata": object.Object["metadata"]})
	case apierrors.IsAlreadyExists(err) && object.GetKind() == "PriorityClass":
		// Ignore the error, because the class is built in.
		return nil
	case err == nil:
		a.applied = append(a.applied, object)
	}
	return err
}

// ensureNamespace creates an object's namespace unless the configuration or the cluster has it. It returns once pods can be created in it.
func (a *applier) ensureNamespace(ctx context.Context, d *document) error {
	if a.namespaces.Has(d.namespace) {
		return nil
	}
	created, err := a.session.EnsureNamespace(ctx, d.namespace)
	if err != nil {
		return err
	}
	if created {
		a.applied = append(a.applied, kube.NewObject(kube.Namespace, "", d.namespace))
	}
	a.namespaces.Insert(d.namespace)
	return nil
}

// adapt returns a copy of the object with the changes that this cluster needs, or nil if it needs none.
func (a *applier) adapt(d *document, object *kube.Object) *kube.Object {
	adapted := object.DeepCopy()
	switch f := a.flavors[d.name]; {
	case d.kind.Kind == "ResourceFlavor" && a.isForProbes && (f.needsMarker || f.dropsTopology && f.spec.TopologyName != ""):
		if f.dropsTopology {
			unstructured.RemoveNestedField(adapted.Object, "spec", "topologyName")
		}
		if f.needsMarker {
			marker := map[string]any{"key": markerKey, "value": markerValue(d.name), "effect": string(corev1.TaintEffectNoSchedule)}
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
	case d.kind.Kind == "Topology" && a.isForProbes:
		// Add the hostname level. Without it, Kueue chooses a topology domain by total capacity, and ignores the node that a probe's pod was sized for.
		isHost := func(level *yamlfile.Node) bool { return level.Get("nodeLabel").Text() == corev1.LabelHostname }
		if levels := kube.Field[[]any](adapted, "spec", "levels"); len(levels) > 0 && !slices.ContainsFunc(d.Get("spec", "levels").List(), isHost) {
			adapted.Object["spec"] = profile.Merge(kube.Field[map[string]any](adapted, "spec"), map[string]any{"levels": append(levels, map[string]any{"nodeLabel": corev1.LabelHostname})})
			return adapted
		}
	case d.kind.Kind == "ResourceQuota" && a.isForProbes:
		// The probes may use more Jobs than a team would need, so drop a limit on their number unless it is zero.
		for _, key := range []string{"count/jobs.batch", "count/workloads." + kueue.Group} {
			if d.Get("spec", "hard", key).Text() != "0" {
				unstructured.RemoveNestedField(adapted.Object, "spec", "hard", key)
			}
		}
		return adapted
	case d.kind.Kind == "ClusterQueue" && !a.isForProbes && len(a.clusterQueues[d.name].AdmissionChecks()) > 0 && a.inactive[a.clusterQueues[d.name]] == "":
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

// reportRefusal records a problem if err is the API server's refusal of an object, at the field that err names. It returns any other error.
func (a *applier) reportRefusal(d *document, err error) error {
	if !kube.IsRefusal(err) {
		return err
	}
	a.fatalf(refusalPos(d.Node, err), "the %s was refused: %v", d, err)
	return nil
}

var refusedField = regexp.MustCompile(`unknown field "([^"]+)"|\b((?:spec|metadata)(?:\.[\w-]+|\[\d+\])*)`)

// refusalPos returns the position of the field that err names. The error may come from the API server or from the YAML reader.
func refusalPos(node *yamlfile.Node, err error) yamlfile.Pos {
	if mistake, ok := errors.AsType[*yamlfile.Error](err); ok {
		return mistake.Pos
	}
	var field string
	if match := refusedField.FindStringSubmatch(err.Error()); match != nil {
		field = cmp.Or(match[1:]...)
	}
	at, _ := node.Find(field)
	return at
}
