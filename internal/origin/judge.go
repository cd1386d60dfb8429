package origin

import (
	"context"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/component-helpers/auth/rbac/validation"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// coreControllers are the names under which Kubernetes' own controllers write. Seatrial's fakes write under its name.
var coreControllers = []string{"kube-controller-manager", "k3s", "kubelite", "openshift-controller-manager", kube.Manager}

var (
	roleBinding = rbacv1.SchemeGroupVersion.WithKind("RoleBinding")
	endpoints   = kube.KindOf("v1", "Endpoints")
)

// Judge tells others' objects from those that a run created or caused. In doubt, an object is somebody else's.
type Judge struct {
	client    *kube.Client
	isCreated func(*kube.Object) bool

	// family has the objects that the run created, and their dependents.
	family sets.Set[types.UID]
	// namespaces are those that the run created.
	namespaces sets.Set[string]
	// controllers are the clients that have acted as controllers of the family.
	controllers sets.Set[string]
	// grants has, by namespace, the rights that the run gave to ServiceAccounts.
	grants map[string][]rbacv1.PolicyRule
	// sources are others' objects from which a controller could make objects that look like the run's.
	sources map[types.UID]*kube.Object
}

// NewJudge takes a function that reports whether the run itself created an object.
func NewJudge(client *kube.Client, isCreated func(*kube.Object) bool) *Judge {
	return &Judge{
		client: client, isCreated: isCreated, family: sets.New[types.UID](), namespaces: sets.New[string](), controllers: sets.New(coreControllers...),
		grants: map[string][]rbacv1.PolicyRule{}, sources: map[types.UID]*kube.Object{},
	}
}

// Learn must see an object, and the run's objects around it, before that object is judged.
func (j *Judge) Learn(ctx context.Context, objects []*kube.Object) {
	for _, object := range objects {
		if !j.family.Has(object.GetUID()) && j.isCreated(object) {
			j.learnCreated(ctx, object)
		}
	}
	for grown := true; grown; {
		grown = false
		for _, object := range objects {
			if !j.family.Has(object.GetUID()) && (j.dependsOnFamily(object) && !j.isAttached(object) || j.isMadeByPods(object)) {
				j.join(object)
				grown = true
			}
		}
	}
	for _, object := range objects {
		canPassOn := object.GroupVersionKind() == kube.StatefulSet || object.GetLabels()[kube.RunLabel] != ""
		if canPassOn && !j.family.Has(object.GetUID()) && (len(object.GetOwnerReferences()) > 0 || !j.isMadeByController(object)) {
			j.sources[object.GetUID()] = object
		}
	}
}

func (j *Judge) learnCreated(ctx context.Context, object *kube.Object) {
	j.join(object)
	switch object.GroupVersionKind() {
	case kube.Namespace:
		j.namespaces.Insert(object.GetName())
	case roleBinding:
		j.grants[object.GetNamespace()] = append(j.grants[object.GetNamespace()], j.rulesOf(ctx, object)...)
	}
}

// join adds an object to the family. A client that writes its status, or has made it a controlled dependent, is a controller.
func (j *Judge) join(object *kube.Object) {
	j.family.Insert(object.GetUID())
	managers := managersOf(object, "status")
	if metav1.GetControllerOfNoCopy(object) != nil {
		managers = append(managers, referrersOf(object)...)
	}
	j.controllers.Insert(slices.DeleteFunc(managers, isTool)...)
}

// rulesOf returns the rights that a RoleBinding gives to a ServiceAccount. A role that cannot be read gives none.
func (j *Judge) rulesOf(ctx context.Context, object *kube.Object) []rbacv1.PolicyRule {
	binding, err := kube.Typed[rbacv1.RoleBinding](object)
	if err != nil || !slices.ContainsFunc(binding.Subjects, func(s rbacv1.Subject) bool { return s.Kind == rbacv1.ServiceAccountKind }) {
		return nil
	}
	found, err := j.client.Get(ctx, rbacv1.SchemeGroupVersion.WithKind(binding.RoleRef.Kind), binding.Namespace, binding.RoleRef.Name)
	if err != nil {
		return nil
	}
	role, err := kube.Typed[rbacv1.Role](found)
	if err != nil {
		return nil
	}
	return role.Rules
}

// IsOthers reports whether somebody else created an object. It is false for what a controller made for an owner, because
// that goes or stays with its owner.
func (j *Judge) IsOthers(object *kube.Object) bool {
	switch {
	case j.family.Has(object.GetUID()), kube.IsEvent(object):
		return false
	case HasRunsLabel(object):
		// Another run created it.
		return true
	case len(object.GetOwnerReferences()) > 0:
		return j.isAttached(object)
	}
	return !j.isMadeByController(object) || j.hasSourceOfOthers(object)
}

// IsCaused reports whether the run caused an object that no owner will remove. Either a controller passed the run's labels on
// to it, as to the claims of a StatefulSet, or the run's pods created it.
func (j *Judge) IsCaused(object *kube.Object) bool {
	if len(object.GetOwnerReferences()) > 0 || j.isCreated(object) || j.IsOthers(object) {
		return false
	}
	return object.GetLabels()[kube.RunLabel] != "" || j.isMadeByPods(object)
}

func (j *Judge) dependsOnFamily(object *kube.Object) bool {
	return slices.ContainsFunc(object.GetOwnerReferences(), func(owner metav1.OwnerReference) bool { return j.family.Has(owner.UID) })
}

// isAttached reports whether a dependent is somebody's object, and was not made by a controller for its owner.
func (j *Judge) isAttached(object *kube.Object) bool {
	isCreator := func(manager string) bool { return isTool(manager) && !slices.Contains(editors, manager) }
	return HasRunsLabel(object) || slices.ContainsFunc(authorsOf(object), isCreator) || j.hasOwnerFromOthers(object)
}

// hasOwnerFromOthers reports whether a dependent got its owner from somebody who is no controller.
func (j *Judge) hasOwnerFromOthers(object *kube.Object) bool {
	referrers := referrersOf(object)
	if slices.ContainsFunc(referrers, isTool) {
		return true
	}
	// Controllers do not always claim control. Kueue does not for the Workload of a group of pods, nor Cilium for a pod's endpoint.
	isUsual := metav1.GetControllerOfNoCopy(object) != nil || !scheme.Scheme.Recognizes(object.GroupVersionKind()) || kube.IsOwnedByPod(object)
	return !isUsual && j.dependsOnFamily(object) && !j.controllers.HasAll(referrers...)
}

func (j *Judge) isMadeByController(object *kube.Object) bool {
	authors := authorsOf(object)
	return len(authors) > 0 && j.controllers.HasAll(authors...)
}

// isMadeByPods reports whether a program created an object of a kind that the run has allowed its pods to create in one of its namespaces.
func (j *Judge) isMadeByPods(object *kube.Object) bool {
	rules := j.grants[object.GetNamespace()]
	if len(rules) == 0 || !j.namespaces.Has(object.GetNamespace()) || len(object.GetOwnerReferences()) > 0 || object.GetLabels()[kube.RunLabel] != "" {
		return false
	}
	// A script in a pod may use the same libraries as a person's. Tools are taken for a person's.
	authors := slices.DeleteFunc(authorsOf(object), j.controllers.Has)
	isPersons := func(manager string) bool {
		return isTool(manager) && !strings.HasPrefix(strings.ToLower(manager), "python")
	}
	kind := object.GroupVersionKind()
	mapping, err := j.client.Mapper.RESTMapping(kind.GroupKind(), kind.Version)
	if err != nil || len(authors) == 0 || slices.ContainsFunc(authors, isPersons) {
		return false
	}
	create := rbacv1.PolicyRule{Verbs: []string{"create"}, APIGroups: []string{kind.Group}, Resources: []string{mapping.Resource.Resource}}
	allowed, _ := validation.Covers(rules, []rbacv1.PolicyRule{create})
	return allowed
}

// hasSourceOfOthers reports whether a controller may have made an object for somebody's StatefulSet, or for a copy with the run's labels.
func (j *Judge) hasSourceOfOthers(object *kube.Object) bool {
	run := object.GetLabels()[kube.RunLabel]
	for _, source := range j.sources {
		isSource := run != "" && source.GetLabels()[kube.RunLabel] == run && source.GetNamespace() == object.GetNamespace()
		switch object.GroupVersionKind() {
		case kube.PersistentVolumeClaim:
			isSource = kube.UsesClaim(source, object)
		case endpoints:
			isSource = isSource && source.GetName() == object.GetName()
		}
		if isSource {
			return true
		}
	}
	return false
}
