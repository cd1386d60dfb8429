package mcad

import (
	"cmp"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/search/explore"
)

// These types have the fields that the properties read.

type wrapper struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Priority  int `json:"priority"`
		Resources struct {
			Items []struct {
				Pods []struct {
					Requests corev1.ResourceList `json:"requests"`
				} `json:"custompodresources"`
			} `json:"GenericItems"`
		} `json:"resources"`
	} `json:"spec"`
	Status struct {
		CanRun bool `json:"canrun"`
	} `json:"status"`
}

func (w *wrapper) leaf() string { return w.Labels[treeName] }

func (w *wrapper) demand() int64 {
	return w.Spec.Resources.Items[0].Pods[0].Requests.Cpu().MilliValue()
}

type node struct {
	Name   string `json:"name"`
	Quotas struct {
		Hard     bool                `json:"hardLimit"`
		Requests corev1.ResourceList `json:"requests"`
	} `json:"quotas"`
}

type quotaSubtree struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Children []*node `json:"children"`
	} `json:"spec"`
}

type world struct {
	wrappers []*wrapper
	nodes    map[string]*node
	// edited is set once a quota has changed. Work may then exceed a lowered quota without having borrowed, and MCAD does not reclaim from it.
	edited bool
}

const root = "root"

func read(snapshot explore.Snapshot) (world, error) {
	wrappers, wrapperErr := explore.All[wrapper](snapshot, wrapperKind)
	subtrees, subtreeErr := explore.All[quotaSubtree](snapshot, subtreeKind)
	w := world{wrappers: wrappers, nodes: map[string]*node{}}
	// Sort in the reverse of MCAD's order. If several AppWrappers start together and exceed a quota, the last in MCAD's order should have waited.
	slices.SortStableFunc(w.wrappers, func(a, b *wrapper) int {
		return cmp.Or(a.Spec.Priority-b.Spec.Priority, b.CreationTimestamp.Compare(a.CreationTimestamp.Time))
	})
	for _, subtree := range subtrees {
		w.edited = w.edited || subtree.Generation > 1
		for _, child := range subtree.Spec.Children {
			w.nodes[child.Name] = child
		}
	}
	return w, errors.Join(wrapperErr, subtreeErr)
}

// free returns a tree node's quota minus the demand of the work that runs under it. The result may be negative.
func (w world) free(name string) int64 {
	free := w.nodes[name].Quotas.Requests.Cpu().MilliValue()
	for _, work := range w.wrappers {
		if work.Status.CanRun && (name == root || work.leaf() == name) {
			free -= work.demand()
		}
	}
	return free
}

func (w world) runs(name string) bool {
	return slices.ContainsFunc(w.wrappers, func(work *wrapper) bool { return work.Name == name && work.Status.CanRun })
}

// reclaimable returns how much the other soft leaves use above their quotas. MCAD evicts a borrower as a whole, so it can free at least this much.
func (w world) reclaimable(leaf string) (total int64) {
	for name, other := range w.nodes {
		if name != root && name != leaf && !other.Quotas.Hard {
			total += max(0, -w.free(name))
		}
	}
	return total
}

func check(earlier, later explore.Snapshot) (violations []explore.Violation, _ error) {
	before, beforeErr := read(earlier)
	now, err := read(later)
	if err := errors.Join(beforeErr, err); err != nil || now.nodes[root] == nil {
		return nil, err
	}
	for _, work := range now.wrappers {
		leaf := now.nodes[work.leaf()]
		if leaf == nil {
			continue
		}
		must := func(property explore.Property, rule, words string, canRun bool) {
			violations = append(violations, explore.Violation{
				Property: property, Rule: rule, Proof: explore.Expect(work.Name+" "+words, explore.Named(wrapperKind, work.Name).Status("canrun", canRun), ""),
			})
		}
		fitsLeaf := now.free(leaf.Name) >= work.demand()
		switch isNew := !before.runs(work.Name); {
		case work.Status.CanRun && !isNew:
			// Work goes on running when its quota is lowered.
		case work.Status.CanRun && (now.free(root) < 0 || leaf.Quotas.Hard && now.free(leaf.Name) < 0):
			must(explore.Safety, "over-quota", "waits, because the root or its hard leaf has no quota left", false)
		case work.Status.CanRun:
		case !isNew && before.free(leaf.Name) >= 0 && !now.hasHigherThan(work):
			must(explore.Safety, "preempted-against-policy", "runs, because it has not borrowed and nothing has a higher priority", true)
		case now.free(root) >= work.demand() && (fitsLeaf || !leaf.Quotas.Hard):
			must(explore.Progress, "waits-though-it-fits", "runs, because there is quota for it", true)
		case fitsLeaf && !now.edited && now.free(root)+now.reclaimable(leaf.Name) >= work.demand():
			must(explore.Progress, "does-not-reclaim", "runs, because its leaf may take its quota back", true)
		}
	}
	return violations, nil
}

func (w world) hasHigherThan(work *wrapper) bool {
	return slices.ContainsFunc(w.wrappers, func(other *wrapper) bool { return other.Spec.Priority > work.Spec.Priority })
}
