package checker

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/check"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
)

// namespaceRules are what a namespace's LimitRanges and ResourceQuotas ask of its pods.
type namespaceRules struct {
	// podMin and podMax limit one pod, and total limits the sum of all pods.
	podMin, podMax, total capacity.Amounts
	// required are the resources for which a container must have a request, either its own or a default.
	required sets.Set[corev1.ResourceName]
	// withoutDefault are the required resources for which no LimitRange has a default.
	withoutDefault sets.Set[corev1.ResourceName]
	// resourceQuota is the last ResourceQuota, or nil.
	resourceQuota *check.Document
}

func newNamespaceRules() *namespaceRules {
	return &namespaceRules{
		podMin: capacity.Amounts{}, podMax: capacity.Amounts{}, total: capacity.Amounts{}, required: sets.New[corev1.ResourceName](), withoutDefault: sets.New[corev1.ResourceName](),
	}
}

func (n *namespaceRules) isEmpty() bool { return n.resourceQuota == nil && len(n.required) == 0 }

// addMinimums raises requests to the smallest allowed value of each resource that a LimitRange or a ResourceQuota names. The API server would otherwise fill in
// a default, or refuse the pod.
func (n *namespaceRules) addMinimums(requests capacity.Amounts) {
	for name := range n.required {
		requests[name] = max(requests[name], n.podMin[name])
	}
}

// lower sets limits[name] to amount, unless it is already lower.
func lower(limits capacity.Amounts, name corev1.ResourceName, amount int64) {
	if old, has := limits[name]; !has || amount < old {
		limits[name] = amount
	}
}

func (n *namespaceRules) addLimitRange(d *check.Document) {
	var spec corev1.LimitRangeSpec
	d.DecodeSpec(&spec)
	for _, item := range spec.Limits {
		if item.Type != corev1.LimitTypeContainer && item.Type != corev1.LimitTypePod {
			continue
		}
		for name, quantity := range item.Min {
			n.podMin[name] = max(n.podMin[name], kueue.Amount(name, quantity))
		}
		for name, quantity := range item.Max {
			lower(n.podMax, name, kueue.Amount(name, quantity))
		}
		for _, list := range []corev1.ResourceList{item.Min, item.Max, item.Default, item.DefaultRequest} {
			n.required.Insert(slices.Collect(maps.Keys(list))...)
			if item.Type == corev1.LimitTypeContainer {
				n.withoutDefault.Delete(slices.Collect(maps.Keys(list))...)
			}
		}
	}
}

func (n *namespaceRules) addResourceQuota(d *check.Document) {
	var spec corev1.ResourceQuotaSpec
	d.DecodeSpec(&spec)
	n.resourceQuota = d
	for key, quantity := range spec.Hard {
		name, isEnforced := resourceLimitedBy(key)
		if capacity.IsBasic(name) && !n.required.Has(name) {
			n.required.Insert(name)
			n.withoutDefault.Insert(name)
		}
		if isEnforced && coversOrdinaryPods(spec) {
			lower(n.total, name, kueue.Amount(name, quantity))
		}
	}
}

// resourceLimitedBy returns the resource that a key of a ResourceQuota limits. For a device, Kubernetes enforces only the key requests.NAME.
func resourceLimitedBy(key corev1.ResourceName) (_ corev1.ResourceName, isEnforced bool) {
	if name, isRequest := strings.CutPrefix(string(key), "requests."); isRequest {
		return corev1.ResourceName(name), true
	}
	if name, isLimit := strings.CutPrefix(string(key), "limits."); isLimit {
		return corev1.ResourceName(name), !capacity.IsDevice(corev1.ResourceName(name))
	}
	return key, !capacity.IsDevice(key) || capacity.IsBytes(key)
}

// coversOrdinaryPods reports whether a ResourceQuota's scopes match a pod that has requests, no deadline and no priority class.
func coversOrdinaryPods(spec corev1.ResourceQuotaSpec) bool {
	scopes := sets.New(spec.Scopes...)
	if spec.ScopeSelector != nil {
		for _, expression := range spec.ScopeSelector.MatchExpressions {
			if expression.ScopeName != corev1.ResourceQuotaScopePriorityClass || expression.Operator == corev1.ScopeSelectorOpIn || expression.Operator == corev1.ScopeSelectorOpExists {
				scopes.Insert(expression.ScopeName)
			}
		}
	}
	return len(scopes.Delete(corev1.ResourceQuotaScopeNotTerminating, corev1.ResourceQuotaScopeNotBestEffort)) == 0
}
