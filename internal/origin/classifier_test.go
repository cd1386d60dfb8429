package origin

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta/testrestmapper"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	dynamicfake "k8s.io/client-go/dynamic/fake"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

const kcm = "kube-controller-manager"

var (
	birth    = time.Unix(1_000_000, 0)
	endpoint = kube.KindOf("cilium.io/v2", "CiliumEndpoint")
)

type builder struct{ *kube.Object }

// object makes an object in the namespace "team", whose content the author wrote. Without an author, it has no content.
func object(kind kube.Kind, name, author string) builder {
	b := builder{kube.NewObject(kind, "team", name)}
	b.SetUID(types.UID(kind.Kind + "/" + name))
	b.SetCreationTimestamp(metav1.NewTime(birth))
	if author != "" {
		b.wrote(author, "data")
	}
	return b
}

func (b builder) wrote(manager string, path ...string) builder {
	fields := &metav1.FieldsV1{}
	fields.SetRawString(`{"f:` + strings.Join(path, `":{"f:`) + `":{}` + strings.Repeat("}", len(path)))
	b.SetManagedFields(append(b.GetManagedFields(), metav1.ManagedFieldsEntry{Manager: manager, FieldsV1: fields, Time: new(metav1.NewTime(birth))}))
	return b
}

func (b builder) labelled(manager, run string) builder {
	b.SetLabels(map[string]string{kube.RunLabel: run})
	return b.wrote(manager, "metadata", "labels", kube.RunLabel)
}

func (b builder) ownedBy(owner builder, manager string, controls bool) builder {
	b.SetOwnerReferences([]metav1.OwnerReference{{Kind: owner.GetKind(), Name: owner.GetName(), UID: owner.GetUID(), Controller: &controls}})
	return b.wrote(manager, "metadata", "ownerReferences")
}

func (b builder) in(namespace string) builder {
	b.SetNamespace(namespace)
	b.SetUID(types.UID(namespace) + b.GetUID())
	return b
}

func (b builder) later() builder {
	b.SetCreationTimestamp(metav1.NewTime(birth.Add(time.Hour)))
	return b
}

func (b builder) with(key string, value any) builder {
	b.Object.Object[key] = value
	return b
}

func ours(kind kube.Kind, name string) builder {
	return object(kind, name, kube.Manager).labelled(kube.Manager, "dead")
}

func TestWhatHoldsANamespace(t *testing.T) {
	job := ours(kube.Job, "job").wrote("operator", "status")
	pod := object(kube.Pod, "pod", kcm).ownedBy(job, kcm, true)
	role := ours(kube.KindOf("rbac.authorization.k8s.io/v1", "Role"), "role").
		with("rules", []any{map[string]any{"apiGroups": []any{"apps"}, "resources": []any{"deployments"}, "verbs": []any{"create"}}})
	binding := ours(roleBinding, "binding").
		with("roleRef", map[string]any{"kind": "Role", "name": "role"}).with("subjects", []any{map[string]any{"kind": "ServiceAccount", "name": "sdk"}})
	theirSet := object(kube.StatefulSet, "db", "helm").
		with("spec", map[string]any{"volumeClaimTemplates": []any{map[string]any{"metadata": map[string]any{"name": "v"}}}})
	elsewhere := func(name, author string) []builder {
		return []builder{object(kube.ConfigMap, name, author).in("a"), object(kube.ConfigMap, name, author).in("b")}
	}
	for name, tc := range map[string]struct {
		object builder
		beside []builder
		holds  bool
	}{
		"what the run created":                   {object: ours(kube.ConfigMap, "x")},
		"the same, after somebody has edited it": {object: ours(kube.ConfigMap, "x").wrote("kubectl-edit", "data")},
		"what another run created":               {object: object(kube.ConfigMap, "x", kube.Manager).labelled(kube.Manager, "live"), holds: true},
		"somebody's object":                      {object: object(kube.ConfigMap, "x", "kubectl-create"), holds: true},
		"one from an unknown program":            {object: object(kube.ConfigMap, "x", "deployer"), holds: true},
		"one without content, and so no record":  {object: object(kube.ConfigMap, "x", ""), holds: true},
		"one that a controller has also written": {object: object(kube.PersistentVolumeClaim, "x", "deployer").wrote(kcm, "spec"), holds: true},
		"a copy with the run's label":            {object: object(kube.ConfigMap, "x", "deployer").labelled("deployer", "dead"), holds: true},
		"the run's object, restored from backup": {object: ours(kube.ConfigMap, "x").later(), holds: true},
		"a controller's dependent":               {object: object(kube.Secret, "x", "unheard-of").ownedBy(job, "unheard-of", true)},
		"a dependent that somebody has edited":   {object: object(kube.Pod, "x", kcm).ownedBy(job, kcm, true).wrote("kubectl-edit", "spec")},
		"a dependent whose owner is gone":        {object: object(kube.Pod, "x", kcm).ownedBy(ours(kube.Job, "gone"), kcm, true)},
		"a network plugin's dependent":           {object: object(endpoint, "x", "cilium-agent").ownedBy(pod, "cilium-agent", false)},
		"a dependent that a person made":         {object: object(kube.Secret, "x", "kubectl-create").ownedBy(job, "kubectl-create", true), holds: true},
		"a dependent that a program attached":    {object: object(kube.Secret, "x", "deployer").ownedBy(job, "deployer", false), holds: true},
		"somebody's pod that was adopted":        {object: object(kube.Pod, "x", "kubectl-run").ownedBy(job, kcm, true), holds: true},
		"a claim without an owner":               {object: object(kube.PersistentVolumeClaim, "x", kcm).wrote("csi", "metadata", "finalizers")},
		"a claim of somebody's StatefulSet":      {object: object(kube.PersistentVolumeClaim, "v-db-0", kcm), beside: []builder{theirSet}, holds: true},
		"what the run's operator left unowned":   {object: object(kube.Secret, "x", "operator")},
		"the default ServiceAccount":             {object: object(kube.ServiceAccount, "default", "")},
		"an event":                               {object: object(kube.Event, "x", "kubelet")},
		"what each namespace gets":               {object: object(kube.ConfigMap, "ca", "mesh"), beside: elsewhere("ca", "mesh")},
		"what a person put into each namespace":  {object: object(kube.ConfigMap, "ca", "kubectl"), beside: elsewhere("ca", "kubectl"), holds: true},
		"what only shares its name with others":  {object: object(kube.ConfigMap, "ca", "deployer"), beside: elsewhere("ca", "mesh"), holds: true},
		"what the run's pods may create":         {object: object(kube.Deployment, "x", "OpenAPI-Generator"), beside: []builder{role, binding}},
		"a kind that they may not create":        {object: object(kube.Secret, "x", "OpenAPI-Generator"), beside: []builder{role, binding}, holds: true},
		"a person's object of the allowed kind":  {object: object(kube.Deployment, "x", "kubectl-create"), beside: []builder{role, binding}, holds: true},
	} {
		t.Run(name, func(t *testing.T) {
			namespace := ours(kube.Namespace, "team").in("")
			objects := []*kube.Object{tc.object.Object, namespace.Object, job.Object, pod.Object}
			var stored []runtime.Object
			for _, b := range tc.beside {
				objects, stored = append(objects, b.Object), append(stored, b.Object)
			}
			client := &kube.Client{Dynamic: dynamicfake.NewSimpleDynamicClient(scheme.Scheme, stored...), Mapper: testrestmapper.TestOnlyStaticRESTMapper(scheme.Scheme)}
			classifier := NewClassifier(client, func(o *kube.Object) bool { return HasRunsLabel(o) && o.GetLabels()[kube.RunLabel] == "dead" })
			classifier.Learn(t.Context(), objects)
			require.Empty(t, classifier.InNamespace(t.Context(), namespace.Object, objects[1:4]))
			assert.Equal(t, tc.holds, len(classifier.InNamespace(t.Context(), namespace.Object, objects[:1])) > 0)
		})
	}
}

func TestALabelThatAControllerPassedOnCountsUnlessItCameFromACopy(t *testing.T) {
	service := kube.KindOf("v1", "Service")
	derived := object(endpoints, "web", kcm).labelled(kcm, "dead")
	for want, source := range map[bool]builder{true: ours(service, "web"), false: object(service, "web", "kubectl").labelled("kubectl", "dead")} {
		classifier := NewClassifier(nil, HasRunsLabel)
		classifier.Learn(t.Context(), []*kube.Object{derived.Object, source.Object})
		assert.Equal(t, want, classifier.IsCaused(derived.Object))
	}
}
