package kueue

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
)

// FlavorResource is one resource of one flavor.
type FlavorResource struct {
	Flavor   string
	Resource corev1.ResourceName
}

func (fr FlavorResource) String() string { return string(fr.Resource) + " of the flavor " + fr.Flavor }

// Spec has the fields of a ClusterQueue's or a Cohort's spec that Seatrial reads, in all versions of the API.
type Spec struct {
	Cohort, CohortName, Parent, ParentName string
	QueueingStrategy, StopPolicy           string
	NamespaceSelector                      *metav1.LabelSelector
	Preemption                             struct{ WithinClusterQueue, ReclaimWithinCohort string }
	FairSharing                            struct{ Weight *resource.Quantity }
	AdmissionScope                         struct{ AdmissionMode string }
	AdmissionChecks                        []string
	AdmissionChecksStrategy                struct{ AdmissionChecks []AdmissionCheckRef }
	ResourceGroups                         []struct {
		Flavors []struct {
			Name      string
			Resources []QuotaSpec
		}
	}
}

// AdmissionCheckRef is a ClusterQueue's reference to an AdmissionCheck. It applies to all flavors if OnFlavors is empty.
type AdmissionCheckRef struct {
	Name      string
	OnFlavors []string
}

// QuotaSpec is the quota for one resource, as it is written.
type QuotaSpec struct {
	Name                         corev1.ResourceName
	NominalQuota                 resource.Quantity
	BorrowingLimit, LendingLimit *resource.Quantity
}

// FlavorQuotas is one flavor of a spec, with its quotas.
type FlavorQuotas struct {
	FlavorName string
	// Group is the index of the flavor's resource group, and Path is the flavor's field path in the object.
	Group     int
	Path      string
	Resources []QuotaSpec
}

// Member is a ClusterQueue or a Cohort in a cohort tree. It is not safe for concurrent use.
type Member[S any] struct {
	// Source is the object or document from which the member was read. It is zero for a cohort that has no Cohort object.
	Source   S
	Name     string
	Spec     Spec
	Flavors  []FlavorQuotas
	Parent   *Member[S]
	Children []*Member[S]

	// quotas and lendable are caches.
	quotas   map[FlavorResource]*Quota
	lendable *lendable
}

// NewMember returns a member without a parent or children. Link adds those.
func NewMember[S any](source S, name string, spec Spec) *Member[S] {
	m := &Member[S]{Source: source, Name: name, Spec: spec, quotas: map[FlavorResource]*Quota{}}
	for i, group := range spec.ResourceGroups {
		for j, flavor := range group.Flavors {
			path := fmt.Sprintf("spec.resourceGroups[%d].flavors[%d]", i, j)
			m.Flavors = append(m.Flavors, FlavorQuotas{FlavorName: flavor.Name, Group: i, Path: path, Resources: flavor.Resources})
		}
	}
	return m
}

// MemberOf reads a ClusterQueue or a Cohort. It ignores malformed fields, which the API server refuses.
func MemberOf(object *kube.Object) *Member[*kube.Object] {
	var spec Spec
	data, _ := json.Marshal(object.Object["spec"])
	_ = json.Unmarshal(data, &spec)
	return NewMember(object, object.GetName(), spec)
}

// ReadTrees reads and links ClusterQueues and Cohorts. It returns the ClusterQueues by name.
func ReadTrees(clusterQueues, cohorts []*kube.Object) map[string]*Member[*kube.Object] {
	read := func(objects []*kube.Object) map[string]*Member[*kube.Object] {
		members := map[string]*Member[*kube.Object]{}
		for _, object := range objects {
			members[object.GetName()] = MemberOf(object)
		}
		return members
	}
	queues := read(clusterQueues)
	Link(queues, read(cohorts))
	return queues
}

// Link sets the parents and children of the members in both maps, which are indexed by name. If a parent has no Cohort object, Link adds it to cohorts. It
// returns the cohorts that are their own ancestors, and leaves them without a parent.
func Link[S any](clusterQueues, cohorts map[string]*Member[S]) (inCycle []*Member[S]) {
	for _, members := range []map[string]*Member[S]{cohorts, clusterQueues} {
		for _, name := range slices.Sorted(maps.Keys(members)) {
			m := members[name]
			switch parent, _ := m.ParentName(); {
			case m.isOwnAncestor(cohorts):
				inCycle = append(inCycle, m)
			case parent != "":
				if cohorts[parent] == nil {
					cohorts[parent] = NewMember(*new(S), parent, Spec{})
				}
				m.Parent = cohorts[parent]
				m.Parent.Children = append(m.Parent.Children, m)
			}
		}
	}
	return inCycle
}

func (m *Member[S]) isOwnAncestor(cohorts map[string]*Member[S]) bool {
	above := m
	for range len(cohorts) {
		name, _ := above.ParentName()
		if above = cohorts[name]; name == "" || above == nil {
			return false
		}
		if above == m {
			return true
		}
	}
	return false
}

// ParentName returns the name of the member's parent cohort, and the path of the field that names it. The name is "" if there is no parent.
func (m *Member[S]) ParentName() (name, field string) {
	switch {
	case m.Spec.Cohort != "":
		return m.Spec.Cohort, "spec.cohort"
	case m.Spec.CohortName != "":
		return m.Spec.CohortName, "spec.cohortName"
	case m.Spec.Parent != "":
		return m.Spec.Parent, "spec.parent"
	}
	return m.Spec.ParentName, "spec.parentName"
}

// Root returns the top of the member's tree, which may be the member itself.
func (m *Member[S]) Root() *Member[S] {
	if m.Parent == nil {
		return m
	}
	return m.Parent.Root()
}

// Contains reports whether other is m, or is below it. other may be nil.
func (m *Member[S]) Contains(other *Member[S]) bool {
	return other != nil && (other == m || m.Contains(other.Parent))
}

// Subtree returns m and all members below it, each after its children.
func (m *Member[S]) Subtree() []*Member[S] {
	return append(lists.FlatMap(m.Children, (*Member[S]).Subtree), m)
}

// IsStrictFIFO reports whether a pending Workload of the queue blocks the later ones.
func (m *Member[S]) IsStrictFIFO() bool { return m.Spec.QueueingStrategy == "StrictFIFO" }

// AdmissionChecks returns a ClusterQueue's admission checks, from either spec.admissionChecks or spec.admissionChecksStrategy.
func (m *Member[S]) AdmissionChecks() []AdmissionCheckRef {
	refs := lists.Map(m.Spec.AdmissionChecks, func(name string) AdmissionCheckRef { return AdmissionCheckRef{Name: name} })
	return append(refs, m.Spec.AdmissionChecksStrategy.AdmissionChecks...)
}

// FlavorResources returns each flavor and resource that the member's spec lists, in order.
func (m *Member[S]) FlavorResources() (all []FlavorResource) {
	for _, flavor := range m.Flavors {
		for _, quota := range flavor.Resources {
			all = append(all, FlavorResource{flavor.FlavorName, quota.Name})
		}
	}
	return all
}

// QuotaSpec returns a quota as written in the spec, and its field path. Both are empty if the member's spec does not list the quota.
func (m *Member[S]) QuotaSpec(fr FlavorResource) (quota QuotaSpec, field string) {
	for _, flavor := range m.Flavors {
		if i := slices.IndexFunc(flavor.Resources, func(q QuotaSpec) bool { return q.Name == fr.Resource }); i >= 0 && flavor.FlavorName == fr.Flavor {
			return flavor.Resources[i], fmt.Sprintf("%s.resources[%d]", flavor.Path, i)
		}
	}
	return quota, ""
}
