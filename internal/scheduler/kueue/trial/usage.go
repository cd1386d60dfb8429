package trial

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
)

// quantityOf parses a quantity from a string or a number. It ignores errors, because the API server has validated the value.
func quantityOf(value any) resource.Quantity {
	quantity, _ := resource.ParseQuantity(fmt.Sprint(value))
	return quantity
}

// reserved sums the quota that some Workloads hold. It omits amounts of zero.
func reserved(workloads ...*kube.Object) map[kueue.FlavorResource]resource.Quantity {
	total := kueue.Reserved(workloads...)
	maps.DeleteFunc(total, func(fr kueue.FlavorResource, amount resource.Quantity) bool {
		return fr.Flavor == "" || amount.IsZero()
	})
	return total
}

func flavorsOf(workloads []*kube.Object) (flavors []string) {
	for fr := range reserved(workloads...) {
		flavors = append(flavors, fr.Flavor)
	}
	return flavors
}

// borrowed describes how much of the usage of the Workloads in own exceeds their ClusterQueue's nominal quota. all has the Workloads of every queue, including
// own. The queue's other Workloads are counted against the quota first.
func borrowed(clusterQueue *kube.Object, own, all []*kube.Object) string {
	queue, ownUsage := kueue.MemberOf(clusterQueue), reserved(own...)
	total := reserved(slices.DeleteFunc(slices.Clone(all), func(workload *kube.Object) bool { return kueue.ClusterQueueOf(workload) != queue.Name })...)
	var parts []string
	for _, fr := range slices.SortedFunc(maps.Keys(ownUsage), func(a, b kueue.FlavorResource) int { return cmp.Compare(a.String(), b.String()) }) {
		above := total[fr]
		quota, _ := queue.QuotaSpec(fr)
		if above.Sub(quota.NominalQuota); above.Cmp(ownUsage[fr]) > 0 {
			above = ownUsage[fr]
		}
		if above.Sign() > 0 {
			parts = append(parts, fmt.Sprintf("%s %s", &above, fr))
		}
	}
	return strings.Join(parts, ", ")
}

var keyPrefix = regexp.MustCompile(`^(requests\.|limits\.|count/)`)

// resourceOfKey returns the resource that a key of a ResourceQuota limits, such as cpu for requests.cpu.
func resourceOfKey(key string) corev1.ResourceName {
	return corev1.ResourceName(keyPrefix.ReplaceAllString(key, ""))
}

func usedOf(resourceQuota *kube.Object) map[string]any {
	return kube.Field[map[string]any](resourceQuota, "status", "used")
}

// resourceQuotaUsage sums what the ResourceQuotas count as used.
func (r *runner) resourceQuotaUsage() capacity.Amounts {
	total := capacity.Amounts{}
	for _, resourceQuota := range r.list(resourceQuotaKind) {
		for name, amount := range usedOf(resourceQuota) {
			total[resourceOfKey(name)] += capacity.Amount(resourceOfKey(name), quantityOf(amount))
		}
	}
	return total
}
