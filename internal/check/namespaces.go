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
	// quota is the last ResourceQuota, or nil.
	quota *document
}

func newNamespaceRules() *namespaceRules {
	return &namespaceRules{least: capacity.Amounts{}, most: capacity.Amounts{}, total: capacity.Amounts{}, named: sets.New[corev1.ResourceName]()}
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
		}
	}
}

func (n *namespaceRules) addResourceQuota(d *document) {
	var spec corev1.ResourceQuotaSpec
	d.decodeSpec(&spec)
	n.quota = d
	for key, quantity := range spec.Hard {
		name := corev1.ResourceName(strings.TrimPrefix(strings.TrimPrefix(string(key), "requests."), "limits."))
		if name == corev1.ResourceCPU || name == corev1.ResourceMemory {
			n.named.Insert(name)
		}
		// A quota with scopes may spare the probes.
		if len(spec.Scopes) == 0 && spec.ScopeSelector == nil {
			lower(n.total, name, amountOf(name, quantity))
		}
	}
}
