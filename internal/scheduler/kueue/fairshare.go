package kueue

import (
	"cmp"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// WeightedShare is fair sharing's measure of how much a member has borrowed. Spare quota goes to the member whose share would be the lowest.
type WeightedShare struct {
	// ratio is the largest of the member's BorrowedRatios.
	ratio, weight float64
}

func (s WeightedShare) value() float64 {
	if s.ratio == 0 {
		return 0
	}
	return s.ratio / s.weight
}

// Compare orders shares from lowest to highest. A borrower with a weight of zero comes after all others.
func (s WeightedShare) Compare(other WeightedShare) int {
	if s.weight == 0 && other.weight == 0 {
		return cmp.Compare(s.ratio, other.ratio)
	}
	return cmp.Compare(s.value(), other.value())
}

// Reported returns the number that Kueue writes to a ClusterQueue's status.
func (s WeightedShare) Reported() float64 { return min(math.Ceil(s.value()), math.MaxInt64) }

// Weight converts a fairSharing.weight, whose default is 1.
func Weight(weight *resource.Quantity) float64 {
	if weight == nil {
		return 1
	}
	return weight.AsApproximateFloat64()
}

// lendable is what a cohort can lend to its children.
type lendable struct {
	// flavorResources has every flavor and resource that the cohort's tree lists. amounts has each resource's total over all flavors.
	flavorResources []FlavorResource
	amounts         map[corev1.ResourceName]float64
}

// TreeFlavorResources returns every flavor and resource that any member of m's tree lists.
func (m *Member[S]) TreeFlavorResources() []FlavorResource {
	return m.lendableToChildren().flavorResources
}

func (m *Member[S]) lendableToChildren() *lendable {
	if m.lendable == nil {
		m.lendable = &lendable{amounts: map[corev1.ResourceName]float64{}}
		for _, other := range m.Root().Subtree() {
			for _, fr := range other.FlavorResources() {
				if !slices.Contains(m.lendable.flavorResources, fr) {
					m.lendable.flavorResources = append(m.lendable.flavorResources, fr)
					m.lendable.amounts[fr.Resource] += float64(m.Quota(fr).Max())
				}
			}
		}
	}
	return m.lendable
}

// BorrowedRatios returns how much of each resource the member has borrowed, in thousandths of what its cohort can lend. If more is not nil, the result is as if
// the member used an additional amount of that quota. The member must have a parent.
func (m *Member[S]) BorrowedRatios(used Usage, more *Quota, amount int64) map[corev1.ResourceName]float64 {
	lendable, ratios := m.Parent.lendableToChildren(), map[corev1.ResourceName]float64{}
	for _, fr := range lendable.flavorResources {
		q := m.Quota(fr)
		borrowed := used[q] - q.Subtree
		if q == more {
			borrowed += amount
		}
		if borrowed > 0 && lendable.amounts[fr.Resource] > 0 {
			ratios[fr.Resource] += 1000 * float64(borrowed) / lendable.amounts[fr.Resource]
		}
	}
	return ratios
}

// Share returns the member's weighted share. Its arguments are those of BorrowedRatios.
func (m *Member[S]) Share(used Usage, more *Quota, amount int64) WeightedShare {
	share := WeightedShare{weight: Weight(m.Spec.FairSharing.Weight)}
	for _, ratio := range m.BorrowedRatios(used, more, amount) {
		share.ratio = max(share.ratio, ratio)
	}
	return share
}
