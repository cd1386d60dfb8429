package own

import (
	"slices"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/origin"
)

// LoadLeftovers prepares the teardown to remove the leftovers of dead runs, as if one session had created them.
// The roots are the objects to delete, and the families are those objects with their dependents.
func (t *Teardown) LoadLeftovers(origins *origin.Classifier, roots []*kube.Object, families []kube.Family) {
	t.origins, t.Tracker = origins, NewTracker("")
	t.Tracker.SetClient(t.Client)
	for _, root := range slices.SortedFunc(slices.Values(roots), kube.ByAge) {
		t.Tracker.AfterCreate(root)
	}
	for _, root := range roots {
		t.Tracker.BeforeCreate(root)
	}
	var seen []*kube.Object
	for _, family := range families {
		seen = slices.Concat(seen, family.Members, family.Adopted)
		for _, member := range family.Members {
			t.Tracker.Observe(member)
			if len(member.GetOwnerReferences()) == 0 || kube.IsOwnedByPod(member) {
				t.Tracker.SetManifest(member)
			}
		}
		for _, adopted := range family.Adopted {
			t.Tracker.disown(adopted)
		}
	}
	t.Namespaces, t.Seen = kube.NamespacesOf(seen), func() []*kube.Object { return slices.Clone(seen) }
}
