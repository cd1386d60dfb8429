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

// coreControllers are the field manager names of Kubernetes' own controllers. The list includes kube.Manager, because the fakes write under that name.
var coreControllers = []string{"kube-controller-manager", "k3s", "kubelite", "openshift-controller-manager", kube.Manager}

var (
	roleBinding = rbacv1.SchemeGroupVersion.WithKind("RoleBinding")
	endpoints   = kube.KindOf("v1", "Endpoints")
)

// Classifier distinguishes other users' objects from those that a run created or caused. If in doubt, it treats an object as another user's.
type Classifier struct {
	client    *kube.Client
	isCreated func(*kube.Object) bool

	// family has the objects that the run created, and their dependents.
	family sets.Set[types.UID]
	// namespaces are those that the run created.
	namespaces sets.Set[string]
	// controllers are the field managers that have acted as controllers of an object in family.
	controllers sets.Set[string]
	// grants has, by namespace, the permissions that the run gave to ServiceAccounts.
	grants map[string][]rbacv1.PolicyRule
	// sources are other users' objects from which a controller could create objects that look like the run's.
	sources map[types.UID]*kube.Object
}

// NewClassifier returns a Classifier. isCreated must report whether the run itself created an object.
func NewClassifier(client *kube.Client, isCreated func(*kube.Object) bool) *Classifier {
	return &Classifier{
		client: client, isCreated: isCreated, family: sets.New[types.UID](), namespaces: sets.New[string](), controllers: sets.New(coreControllers...),
		grants: map[string][]rbacv1.PolicyRule{}, sources: map[types.UID]*kube.Object{},
	}
}

// Learn records which of the objects belong to the run. Before you classify an object, call Learn with it and with the run's related objects.
func (c *Classifier) Learn(ctx context.Context, objects []*kube.Object) {
	for _, object := range objects {
		if !c.family.Has(object.GetUID()) && c.isCreated(object) {
			c.learnCreated(ctx, object)
		}
	}
	for grown := true; grown; {
		grown = false
		for _, object := range objects {
			if !c.family.Has(object.GetUID()) && (c.dependsOnFamily(object) && !c.isAttached(object) || c.isMadeByPods(object)) {
				c.join(object)
				grown = true
			}
		}
	}
	for _, object := range objects {
		canPassOn := object.GroupVersionKind() == kube.StatefulSet || object.GetLabels()[kube.RunLabel] != ""
		if canPassOn && !c.family.Has(object.GetUID()) && (len(object.GetOwnerReferences()) > 0 || !c.isMadeByController(object)) {
			c.sources[object.GetUID()] = object
		}
	}
}

func (c *Classifier) learnCreated(ctx context.Context, object *kube.Object) {
	c.join(object)
	switch object.GroupVersionKind() {
	case kube.Namespace:
		c.namespaces.Insert(object.GetName())
	case roleBinding:
		c.grants[object.GetNamespace()] = append(c.grants[object.GetNamespace()], c.rulesOf(ctx, object)...)
	}
}

// join adds an object to the family. A field manager counts as a controller if it wrote the object's status or set its controller reference.
func (c *Classifier) join(object *kube.Object) {
	c.family.Insert(object.GetUID())
	managers := managersOf(object, "status")
	if metav1.GetControllerOfNoCopy(object) != nil {
		managers = append(managers, referrersOf(object)...)
	}
	c.controllers.Insert(slices.DeleteFunc(managers, isTool)...)
}

// rulesOf returns the permissions that a RoleBinding gives to a ServiceAccount. A role that cannot be read gives none.
func (c *Classifier) rulesOf(ctx context.Context, object *kube.Object) []rbacv1.PolicyRule {
	binding, err := kube.Typed[rbacv1.RoleBinding](object)
	if err != nil || !slices.ContainsFunc(binding.Subjects, func(s rbacv1.Subject) bool { return s.Kind == rbacv1.ServiceAccountKind }) {
		return nil
	}
	found, err := c.client.Get(ctx, rbacv1.SchemeGroupVersion.WithKind(binding.RoleRef.Kind), binding.Namespace, binding.RoleRef.Name)
	if err != nil {
		return nil
	}
	role, err := kube.Typed[rbacv1.Role](found)
	if err != nil {
		return nil
	}
	return role.Rules
}

// BelongsToOtherUser reports whether another user created an object.
// It returns false for a dependent that a controller created, because such a dependent is deleted or kept together with its owner.
func (c *Classifier) BelongsToOtherUser(object *kube.Object) bool {
	switch {
	case c.family.Has(object.GetUID()), kube.IsEvent(object):
		return false
	case HasRunsLabel(object):
		// Another run created it.
		return true
	case len(object.GetOwnerReferences()) > 0:
		return c.isAttached(object)
	}
	return !c.isMadeByController(object) || c.hasSourceOfOthers(object)
}

// IsCaused reports whether the run indirectly created an object that has no owner, and that the garbage collector will therefore not remove.
// Either a controller passed the run's labels on to the object, as for the claims of a StatefulSet, or the run's pods created it.
func (c *Classifier) IsCaused(object *kube.Object) bool {
	if len(object.GetOwnerReferences()) > 0 || c.isCreated(object) || c.BelongsToOtherUser(object) {
		return false
	}
	return object.GetLabels()[kube.RunLabel] != "" || c.isMadeByPods(object)
}

func (c *Classifier) dependsOnFamily(object *kube.Object) bool {
	return slices.ContainsFunc(object.GetOwnerReferences(), func(owner metav1.OwnerReference) bool { return c.family.Has(owner.UID) })
}

// isAttached reports whether a dependent was created by a user, and not by a controller.
func (c *Classifier) isAttached(object *kube.Object) bool {
	isCreator := func(manager string) bool { return isTool(manager) && !slices.Contains(editors, manager) }
	return HasRunsLabel(object) || slices.ContainsFunc(authorsOf(object), isCreator) || c.hasOwnerFromOthers(object)
}

// hasOwnerFromOthers reports whether a dependent's owner reference was written by a client that is not a controller.
func (c *Classifier) hasOwnerFromOthers(object *kube.Object) bool {
	referrers := referrersOf(object)
	if slices.ContainsFunc(referrers, isTool) {
		return true
	}
	// Controllers do not always set controller: true. Kueue omits it on the Workload of a pod group, and Cilium omits it on an endpoint.
	isUsual := metav1.GetControllerOfNoCopy(object) != nil || !scheme.Scheme.Recognizes(object.GroupVersionKind()) || kube.IsOwnedByPod(object)
	return !isUsual && c.dependsOnFamily(object) && !c.controllers.HasAll(referrers...)
}

func (c *Classifier) isMadeByController(object *kube.Object) bool {
	authors := authorsOf(object)
	return len(authors) > 0 && c.controllers.HasAll(authors...)
}

// isMadeByPods reports whether the run's pods probably created an object. The object must be in one of the run's namespaces,
// and the run must have allowed a ServiceAccount there to create its kind.
func (c *Classifier) isMadeByPods(object *kube.Object) bool {
	rules := c.grants[object.GetNamespace()]
	if len(rules) == 0 || !c.namespaces.Has(object.GetNamespace()) || len(object.GetOwnerReferences()) > 0 || object.GetLabels()[kube.RunLabel] != "" {
		return false
	}
	// Python's client does not show that a person wrote the object, because a script in a pod may use it too. Any other tool does show that.
	authors := slices.DeleteFunc(authorsOf(object), c.controllers.Has)
	isUsedByPerson := func(manager string) bool {
		return isTool(manager) && !strings.HasPrefix(strings.ToLower(manager), "python")
	}
	kind := object.GroupVersionKind()
	mapping, err := c.client.Mapper.RESTMapping(kind.GroupKind(), kind.Version)
	if err != nil || len(authors) == 0 || slices.ContainsFunc(authors, isUsedByPerson) {
		return false
	}
	create := rbacv1.PolicyRule{Verbs: []string{"create"}, APIGroups: []string{kind.Group}, Resources: []string{mapping.Resource.Resource}}
	allowed, _ := validation.Covers(rules, []rbacv1.PolicyRule{create})
	return allowed
}

// hasSourceOfOthers reports whether a controller may have created an object for another user's StatefulSet, or for a copy with the run's labels.
func (c *Classifier) hasSourceOfOthers(object *kube.Object) bool {
	run := object.GetLabels()[kube.RunLabel]
	for _, source := range c.sources {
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
