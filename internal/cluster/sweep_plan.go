package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/origin"
)

// sweepPlan is what a sweep will delete.
type sweepPlan struct {
	origins *origin.Classifier
	// roots maps each run to the objects that must be deleted directly, because they are not garbage collected with an owner.
	roots map[string][]*kube.Object
	// families has, for each run, the objects to delete with their dependents.
	families []kube.Family
	// namespaces names the namespaces that are deleted with all their contents.
	namespaces sets.Set[string]
	// err names the objects that stay because the sweep could not tell whether others use them.
	err error
}

// planner computes a sweepPlan without writing to the cluster.
type planner struct {
	*sweeper
	sweepPlan
	// objects holds all objects that could depend on the leftovers, or that are in their namespaces.
	objects []*kube.Object
	// unread has an error for each namespace in which some kind could not be listed.
	unread map[string]error
	// kept has the reason for each object that stays.
	kept map[*kube.Object]string
}

// plan decides which leftovers to delete and which to keep, and reports the decisions.
func (s *sweeper) plan(ctx context.Context, left leftovers) sweepPlan {
	created := kube.UIDs(left.created)
	p := &planner{sweeper: s, unread: map[string]error{}, kept: map[*kube.Object]string{}}
	p.origins = origin.NewClassifier(s.client, func(object *kube.Object) bool { return created.Has(object.GetUID()) })
	p.namespaces = sets.New[string]()
	p.read(ctx, left)
	p.origins.Learn(ctx, p.objects)

	crds := p.chooseRoots(ctx, left)
	removed := p.addFamilies()
	isRemoved := func(object *kube.Object) bool {
		return removed.Has(object.GetUID()) || p.namespaces.Has(object.GetNamespace())
	}
	for _, crd := range crds {
		others, err := p.origins.OfCRD(ctx, crd)
		if !p.keepIfUsed(crd, slices.DeleteFunc(others, isRemoved), err) {
			p.roots[runOf(crd)] = append(p.roots[runOf(crd)], crd)
		}
	}
	removed = p.addFamilies()

	for _, object := range left.labelled {
		// A dependent that a controller created is deleted or kept with its owner, so it is not reported.
		if !isRemoved(object) && (len(object.GetOwnerReferences()) == 0 || p.origins.BelongsToOtherUser(object)) {
			p.kept[object] = fmt.Sprintf("which has the label of run %s, but nothing shows that the run created it", runOf(object))
		}
	}
	p.reportAll()
	return p.sweepPlan
}

// read lists the whole cluster, because an object in any namespace can depend on a cluster-wide one.
func (p *planner) read(ctx context.Context, left leftovers) {
	p.objects = slices.Concat(left.created, left.labelled)
	if len(p.objects) == 0 {
		return
	}
	found, err := p.client.Inventory(ctx, "", "")
	if len(kube.FailedLists(err)) > 0 {
		// List each namespace separately, because the user may have more permissions there than cluster-wide.
		for _, namespace := range kube.NamespacesOf(left.created) {
			inside, err := p.client.Inventory(ctx, namespace, "")
			found = append(found, inside...)
			if failed := kube.FailedLists(err); len(failed) > 0 {
				p.unread[namespace] = failed[0]
			}
		}
	}
	seen := kube.UIDs(p.objects)
	for _, object := range found {
		if !seen.Has(object.GetUID()) && !kube.IsEvent(object) {
			seen.Insert(object.GetUID())
			p.objects = append(p.objects, object)
		}
	}
}

// chooseRoots sets the plan's roots. It returns the CRDs, because the decision about those depends on what else is removed.
func (p *planner) chooseRoots(ctx context.Context, left leftovers) (crds []*kube.Object) {
	p.roots = map[string][]*kube.Object{}
	namespaceRuns := map[string]string{}
	for _, object := range left.created {
		switch object.GroupVersionKind() {
		case kube.CRD:
			crds = append(crds, object)
			continue
		case kube.Namespace:
			namespaceRuns[object.GetName()] = runOf(object)
			if p.keepIfUsed(object, p.origins.InNamespace(ctx, object, p.objects), p.unread[object.GetName()]) {
				continue
			}
			p.namespaces.Insert(object.GetName())
		}
		p.roots[runOf(object)] = append(p.roots[runOf(object)], object)
	}
	labelled := kube.UIDs(left.labelled)
	for _, object := range p.objects {
		run := namespaceRuns[object.GetNamespace()]
		switch {
		case labelled.Has(object.GetUID()):
			run = runOf(object)
		case runOf(object) != "":
			continue
		}
		if run != "" && p.origins.IsCaused(object) {
			p.roots[run] = append(p.roots[run], object)
		}
	}
	// Add the PersistentVolumeClaims of StatefulSets that an operator created, because those claims lack the run's label.
	for run, objects := range p.roots {
		family := kube.FamilyOf(objects, p.objects, p.origins.BelongsToOtherUser)
		known := kube.UIDs(family.Members)
		for _, claim := range kube.ClaimsMadeBy(family.Members, p.objects) {
			if !known.Has(claim.GetUID()) && !p.origins.BelongsToOtherUser(claim) {
				p.roots[run] = append(p.roots[run], claim)
			}
		}
	}
	return crds
}

// keepIfUsed reports whether a namespace or a CRD stays, because it holds other users' objects, or might.
func (p *planner) keepIfUsed(object *kube.Object, others []*kube.Object, unread error) bool {
	switch {
	case len(others) > 0:
		p.kept[object] = fmt.Sprintf("because run %s did not create %s", runOf(object), origin.Describe(others))
	case unread != nil:
		p.kept[object] = "because it may hold other users' objects"
		p.err = errors.Join(p.err, fmt.Errorf("cannot read all that %s holds: %w", kube.Describe(object), unread))
	default:
		return false
	}
	return true
}

// addFamilies sets the plan's families, and returns their members.
func (p *planner) addFamilies() sets.Set[types.UID] {
	p.families = nil
	members := sets.New[types.UID]()
	for _, run := range slices.Sorted(maps.Keys(p.roots)) {
		family := kube.FamilyOf(p.roots[run], p.objects, p.origins.BelongsToOtherUser)
		p.families = append(p.families, family)
		members = members.Union(kube.UIDs(family.Members))
	}
	return members
}

// reportAll reports the plan. It does not list the objects that are removed with their namespace or their owner.
func (p *planner) reportAll() {
	for _, run := range slices.Sorted(maps.Keys(p.roots)) {
		for _, object := range p.roots[run] {
			if !p.namespaces.Has(object.GetNamespace()) {
				p.report(SweepRemoves, fmt.Sprintf("%s, created by run %s", kube.Describe(object), run))
			}
		}
	}
	for _, family := range p.families {
		for _, object := range family.Adopted {
			p.kept[object] = "which is somebody else's, and loses its reference to an owner that a dead run created"
		}
	}
	for _, object := range slices.SortedFunc(maps.Keys(p.kept), byDescription) {
		p.report(SweepKeeps, kube.Describe(object)+", "+p.kept[object])
	}
}
