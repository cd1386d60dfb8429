package trial

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// quota is one resource of one flavor.
type quota struct{ flavor, resource string }

func (q quota) String() string { return q.resource + " of the flavor " + q.flavor }

type usage map[quota]resource.Quantity

// quantityOf reads a string or a number. The API server has checked it.
func quantityOf(value any) resource.Quantity {
	quantity, _ := resource.ParseQuantity(fmt.Sprint(value))
	return quantity
}

// usageOf sums the quota that Kueue has reserved for some Workloads.
func usageOf(workloads ...*kube.Object) usage {
	total := usage{}
	for _, workload := range workloads {
		for _, set := range entries(workload, "status", "admission", "podSetAssignments") {
			for name, amount := range kube.Field[map[string]any](set, "resourceUsage") {
				key := quota{text(set, "flavors", name), name}
				sum := quantityOf(amount)
				sum.Add(total[key])
				total[key] = sum
			}
		}
	}
	maps.DeleteFunc(total, func(key quota, amount resource.Quantity) bool { return key.flavor == "" || amount.IsZero() })
	return total
}

func (u usage) quotas() []quota {
	return slices.SortedFunc(maps.Keys(u), func(a, b quota) int { return cmp.Compare(a.String(), b.String()) })
}

func (u usage) flavors() (flavors []string) {
	for key := range u {
		flavors = append(flavors, key.flavor)
	}
	return flavors
}

func nominalOf(clusterQueue *kube.Object) usage {
	nominal := usage{}
	for _, group := range entries(clusterQueue, "spec", "resourceGroups") {
		for _, flavor := range entries(group, "flavors") {
			for _, entry := range entries(flavor, "resources") {
				nominal[quota{text(flavor, "name"), text(entry, "name")}] = quantityOf(entry.Object["nominalQuota"])
			}
		}
	}
	return nominal
}

// borrowed lists what some admitted Workloads use above the nominal quota of their ClusterQueue, after the other work in it.
func (v *view) borrowed(clusterQueue string, admitted []*kube.Object) string {
	all := usageOf(slices.DeleteFunc(v.list(workloadKind), func(workload *kube.Object) bool {
		return text(workload, "status", "admission", "clusterQueue") != clusterQueue
	})...)
	own, nominal := usageOf(admitted...), nominalOf(v.get(clusterQueueKind, "", clusterQueue))
	var parts []string
	for _, key := range own.quotas() {
		above := all[key]
		if above.Sub(nominal[key]); above.Cmp(own[key]) > 0 {
			above = own[key]
		}
		if above.Sign() > 0 {
			parts = append(parts, fmt.Sprintf("%s %s", &above, key))
		}
	}
	return strings.Join(parts, ", ")
}

// rootOf names the top of the cohort tree of a ClusterQueue, or the queue itself if it is in none.
func (v *view) rootOf(clusterQueue string) string {
	cohort := text(v.get(clusterQueueKind, "", clusterQueue), "spec", "cohortName")
	if cohort == "" {
		return "ClusterQueue " + clusterQueue
	}
	for range v.list(cohortKind) {
		cohort = cmp.Or(text(v.get(cohortKind, "", cohort), "spec", "parentName"), cohort)
	}
	return "Cohort " + cohort
}

func usedOf(resourceQuota *kube.Object) map[string]any {
	return kube.Field[map[string]any](resourceQuota, "status", "used")
}

// quotaUse sums what the ResourceQuotas count as used. They notice a deletion only after a moment.
func (v *view) quotaUse() capacity.Amounts {
	total := capacity.Amounts{}
	for _, resourceQuota := range v.list(resourceQuotaKind) {
		for name, amount := range usedOf(resourceQuota) {
			total.Add(capacity.Of(corev1.ResourceList{corev1.ResourceName(strings.TrimPrefix(strings.TrimPrefix(name, "requests."), "limits.")): quantityOf(amount)}), 1)
		}
	}
	return total
}
