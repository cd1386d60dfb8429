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

// Classifier tells other users' objects from those that a run created or caused. If in doubt, it takes an object for another user's.
type Classifier struct {
	client    *kube.Client
	isCreated func(*kube.Object) bool

	// family has the objects that the run created, and their dependents.
	family sets.Set[types.UID]
	// namespaces are those that the run created.
	namespaces sets.Set[string]
	// controllers are the clients that have acted as controllers of the family.
	controllers sets.Set[string]
	// grants has, by namespace, the permissions that the run gave to ServiceAccounts.
	grants map[string][]rbacv1.PolicyRule
	// sources are other users' objects from which a controller could create objects that look like the run's.
	sources map[types.UID]*kube.Object
}

// NewClassifier takes a function that reports whether the run itself created an object.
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

// join adds an object to the family. A client that writes its status, or has made it a controlled dependent, is a controller.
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

// IsOthers reports whether another user created an object. It is false for a dependent that a controller created, because
// a dependent goes or stays with its owner.
func (c *Classifier) IsOthers(object *kube.Object) bool {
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

// IsCaused reports whether the run caused an object that no owner will remove. Either a controller passed the run's labels on
// to it, as to the claims of a StatefulSet, or the run's pods created it.
func (c *Classifier) IsCaused(object *kube.Object) bool {
	if len(object.GetOwnerReferences()) > 0 || c.isCreated(object) || c.IsOthers(object) {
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

// hasOwnerFromOthers reports whether a dependent got its owner from a client that is not a controller.
func (c *Classifier) hasOwnerFromOthers(object *kube.Object) bool {
	referrers := referrersOf(object)
	if slices.ContainsFunc(referrers, isTool) {
		return true
	}
	// A controller does not always set the controller flag of a reference. Kueue does not for the Workload of a pod group, nor does Cilium for an endpoint.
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
	// A script in a pod may use Python's client, so that does not point to a person. Any other tool does.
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
