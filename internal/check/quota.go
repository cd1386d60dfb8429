package check

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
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

// pool is one resource of one flavor, and how much of it each ClusterQueue uses.
// Its sums follow Kueue's rules for cohorts. They only choose the size of a probe, and Kueue gives the verdict.
type pool struct {
	flavor   string
	resource corev1.ResourceName
	used     map[*holder]int64
}

func amountOf(name corev1.ResourceName, quantity resource.Quantity) int64 {
	if quantity.Cmp(capacity.Quantity(name, maxAmount)) > 0 {
		return maxAmount
	}
	return capacity.Of(corev1.ResourceList{name: quantity})[name]
}

func (p pool) quotaOf(h *holder) resourceQuota {
	for _, share := range h.shares {
		if i := slices.IndexFunc(share.quotas, func(q resourceQuota) bool { return q.Name == p.resource }); i >= 0 && share.flavor == p.flavor {
			return share.quotas[i]
		}
	}
	return resourceQuota{}
}

func (p pool) nominal(h *holder) int64 { return amountOf(p.resource, p.quotaOf(h).NominalQuota) }

// whole is all the quota in a tree, lent or not.
func (p pool) whole(h *holder) int64 {
	total := p.nominal(h)
	for _, child := range h.children {
		total += p.whole(child)
	}
	return total
}

// subtree is a holder's own quota, and what its children lend.
func (p pool) subtree(h *holder) int64 {
	total := p.nominal(h)
	for _, child := range h.children {
		total += p.subtree(child) - p.kept(child)
	}
	return total
}

// kept is what a holder never lends.
func (p pool) kept(h *holder) int64 {
	if limit := p.quotaOf(h).LendingLimit; limit != nil {
		return max(p.subtree(h)-amountOf(p.resource, *limit), 0)
	}
	return 0
}

func (p pool) usage(h *holder) int64 {
	total := p.used[h]
	for _, child := range h.children {
		total += max(p.usage(child)-p.kept(child), 0)
	}
	return total
}

// available is how much more a holder can get without preemption.
func (p pool) available(h *holder) int64 {
	if h.parent == nil {
		return max(p.subtree(h)-p.usage(h), 0)
	}
	fromParent := p.available(h.parent)
	if limit := p.quotaOf(h).BorrowingLimit; limit != nil {
		unusedInParent := p.subtree(h) - p.kept(h) - max(p.usage(h)-p.kept(h), 0)
		fromParent = min(fromParent, max(unusedInParent+amountOf(p.resource, *limit), 0))
	}
	return max(p.kept(h)-p.usage(h), 0) + fromParent
}
