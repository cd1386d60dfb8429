package check

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
)

// namespaceRules are what a namespace's LimitRanges and ResourceQuotas ask of its pods.
type namespaceRules struct {
	// least and most hold for one pod, and total for all together.
	least, most, total capacity.Amounts
	// named are the resources that a container gets by default, or is refused without.
	named sets.Set[corev1.ResourceName]
	// unfilled are those of them that no LimitRange fills in, so that each pod must name them.
	unfilled sets.Set[corev1.ResourceName]
	// quota is the last ResourceQuota, or nil.
	quota *document
}

func newNamespaceRules() *namespaceRules {
	return &namespaceRules{
		least: capacity.Amounts{}, most: capacity.Amounts{}, total: capacity.Amounts{}, named: sets.New[corev1.ResourceName](), unfilled: sets.New[corev1.ResourceName](),
	}
}

func (n *namespaceRules) isEmpty() bool { return n.quota == nil && len(n.named) == 0 }

// addMinimums sets each resource that a LimitRange or a ResourceQuota names to at least its smallest allowed value.
// The namespace would otherwise fill in a default, or refuse the pod.
func (n *namespaceRules) addMinimums(requests capacity.Amounts) {
	for name := range n.named {
		requests[name] = max(requests[name], n.least[name])
	}
}

func lower(limits capacity.Amounts, name corev1.ResourceName, amount int64) {
	if old, has := limits[name]; !has || amount < old {
		limits[name] = amount
	}
}

func (n *namespaceRules) addLimitRange(d *document) {
	var spec corev1.LimitRangeSpec
	d.decodeSpec(&spec)
	for _, item := range spec.Limits {
		if item.Type != corev1.LimitTypeContainer && item.Type != corev1.LimitTypePod {
			continue
		}
		for name, quantity := range item.Min {
			n.least[name] = max(n.least[name], amountOf(name, quantity))
		}
		for name, quantity := range item.Max {
			lower(n.most, name, amountOf(name, quantity))
		}
		for _, list := range []corev1.ResourceList{item.Min, item.Max, item.Default, item.DefaultRequest} {
			n.named.Insert(slices.Collect(maps.Keys(list))...)
			if item.Type == corev1.LimitTypeContainer {
				n.unfilled.Delete(slices.Collect(maps.Keys(list))...)
			}
		}
	}
}

func (n *namespaceRules) addResourceQuota(d *document) {
	var spec corev1.ResourceQuotaSpec
	d.decodeSpec(&spec)
	n.quota = d
	for key, quantity := range spec.Hard {
		name, isEnforced := resourceLimitedBy(key)
		if isBasic(name) && !n.named.Has(name) {
			n.named.Insert(name)
			n.unfilled.Insert(name)
		}
		if isEnforced && coversOrdinaryPods(spec) {
			lower(n.total, name, amountOf(name, quantity))
		}
	}
}

// resourceLimitedBy reads a key of a ResourceQuota. Kubernetes enforces a device's only as requests.NAME, and ignores its other spellings.
func resourceLimitedBy(key corev1.ResourceName) (_ corev1.ResourceName, isEnforced bool) {
	if name, isRequest := strings.CutPrefix(string(key), "requests."); isRequest {
		return corev1.ResourceName(name), true
	}
	if name, isLimit := strings.CutPrefix(string(key), "limits."); isLimit {
		return corev1.ResourceName(name), !isDevice(corev1.ResourceName(name))
	}
	return key, !isDevice(key) || isBytes(key)
}

// coversOrdinaryPods reports whether a ResourceQuota's scopes take in a pod that has requests, no deadline and no priority class.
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
