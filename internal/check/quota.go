package check

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// maxAmount stands for any larger quota, so that sums cannot overflow. It is 4 PiB, or 4,500 billion CPUs.
const maxAmount = 1 << 52

type resourceQuota struct {
	Name                         corev1.ResourceName
	NominalQuota                 resource.Quantity
	BorrowingLimit, LendingLimit *resource.Quantity
}

// share is what a holder has of one flavor.
type share struct {
	flavor string
	group  int
	// field is its path in the holder's document.
	field  string
	quotas []resourceQuota
}

// holder is a ClusterQueue or a cohort.
type holder struct {
	*document
	name string
	spec struct {
		Cohort, CohortName, ParentName string
		QueueingStrategy, StopPolicy   string
		NamespaceSelector              *metav1.LabelSelector
		Preemption                     struct{ ReclaimWithinCohort string }
		FairSharing                    struct{ Weight *resource.Quantity }
		AdmissionScope                 struct{ AdmissionMode string }
		ResourceGroups                 []struct {
			Flavors []struct {
				Name      string
				Resources []resourceQuota
			}
		}
	}
	shares   []share
	parent   *holder
	children []*holder
	// accounts caches its quota in each pool.
	accounts map[pool]*account
}

func newHolder(d *document) *holder {
	h := &holder{document: d, name: d.name}
	d.decodeSpec(&h.spec)
	for i, group := range h.spec.ResourceGroups {
		for j, f := range group.Flavors {
			h.shares = append(h.shares, share{flavor: f.Name, group: i, field: fmt.Sprintf("spec.resourceGroups[%d].flavors[%d]", i, j), quotas: f.Resources})
		}
	}
	return h
}

// parentName also returns the field that holds the name.
func (h *holder) parentName() (name, field string) {
	switch {
	case h.spec.Cohort != "":
		return h.spec.Cohort, "spec.cohort"
	case h.spec.CohortName != "":
		return h.spec.CohortName, "spec.cohortName"
	}
	return h.spec.ParentName, "spec.parentName"
}

func (h *holder) root() *holder {
	if h.parent == nil {
		return h
	}
	return h.parent.root()
}

func (h *holder) isStrict() bool { return h.spec.QueueingStrategy == "StrictFIFO" }

// position is that of its document. A cohort that is only named has the position of a child.
func (h *holder) position() yamlfile.Pos {
	if h.document == nil {
		return h.children[0].position()
	}
	return h.Pos
}

// contains reports whether another holder is h, or lies below it.
func (h *holder) contains(other *holder) bool {
	return other != nil && (other == h || h.contains(other.parent))
}

// subtree returns h and all holders below it, each after its children.
func (h *holder) subtree() (all []*holder) {
	for _, child := range h.children {
		all = append(all, child.subtree()...)
	}
	return append(all, h)
}

// pool is one resource of one flavor.
type pool struct {
	flavor   string
	resource corev1.ResourceName
}

// pools returns those that the holder names, in the order of its document.
func (h *holder) pools() (pools []pool) {
	for _, share := range h.shares {
		for _, quota := range share.quotas {
			pools = append(pools, pool{share.flavor, quota.Name})
		}
	}
	return pools
}

// quotaIn also returns the path of the quota in the holder's document. The path is empty if the holder has no such quota.
func (h *holder) quotaIn(p pool) (quota resourceQuota, field string) {
	for _, share := range h.shares {
		if i := slices.IndexFunc(share.quotas, func(q resourceQuota) bool { return q.Name == p.resource }); i >= 0 && share.flavor == p.flavor {
			return share.quotas[i], fmt.Sprintf("%s.resources[%d]", share.field, i)
		}
	}
	return quota, ""
}

// quotaAt is the position of a nominal quota.
func (h *holder) quotaAt(p pool) yamlfile.Pos {
	_, field := h.quotaIn(p)
	return h.at(field + ".nominalQuota")
}

func amountOf(name corev1.ResourceName, quantity resource.Quantity) int64 {
	if quantity.Cmp(capacity.Quantity(name, maxAmount)) > 0 {
		return maxAmount
	}
	return capacity.Of(corev1.ResourceList{name: quantity})[name]
}
