package features

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
	"github.com/seatrial-k8s/seatrial/internal/search/explore"
)

type (
	object = explore.Object
	fields = explore.Map
)

// All objects are written for a history that runs alone.
var lane explore.Lane

// The short names of the objects that work refers to.
const (
	checkName       = "check"
	deviceClassName = "gpu"
	claimName       = "claim"
	runtimeName     = "sandbox"
	podPriorityName = "pod"
)

var (
	priorityNames = []string{"low", "high"}
	taint         = fields{"key": "example.com/upkeep", "effect": "NoSchedule"}
	toleration    = fields{"key": "example.com/upkeep", "operator": "Exists"}
)

func global(kind kube.Kind, name string) object { return explore.Named(kind, lane.Name(name)) }

func local(kind kube.Kind, name string) object { return explore.Named(kind, name).In(lane) }

func editable(base object, fields ...explore.Field) *explore.Editable {
	return &explore.Editable{Object: base, Fields: fields}
}

// configuration returns all objects but the work, each after those that it refers to.
func (g *generator) configuration(sharesFairly bool) (all explore.Editables) {
	flavors := []string{"x", "y"}[:1+g.random.IntN(2)]
	if g.has(topology) {
		flavors = flavors[:1]
		all = g.topologyObjects()
	} else {
		all = lists.Map(flavors, plainFlavor)
	}
	all = slices.Concat(all, g.priorities(), g.checkObjects(), g.namespaceObjects(), g.deviceObjects())
	cohorts := []any{lane.Name("root"), nil}
	if g.has(cohortTree) {
		cohorts = []any{lane.Name("root"), lane.Name("branch"), nil}
		quotas := explore.AnyOf("spec resourceGroups", nil, g.drawQuotas(flavors, false), g.drawQuotas(flavors, false))
		all = append(all, editable(global(kueue.Cohort, "root"), quotas), editable(
			global(kueue.Cohort, "branch"), explore.OneOf("spec parentName", lane.Name("root"), nil), quotas, explore.AnyOf("spec fairSharing weight", "1", "3"),
		))
	}
	for _, name := range g.queues {
		queue := g.clusterQueue(name, flavors, explore.Field{Path: "spec cohortName", Values: cohorts, Usual: len(cohorts) - 1})
		if sharesFairly {
			queue.Fields = append(queue.Fields, explore.AnyOf("spec fairSharing weight", "1", "2", "0"))
		}
		// The ClusterQueue is listed twice, because it has the most fields.
		all = append(all, queue, queue, g.localQueue(name, name))
	}
	// The order of admission depends on usage only if a ClusterQueue has several LocalQueues.
	if g.has(admissionFairSharing) {
		all, g.queues = append(all, g.localQueue("second", g.queues[0])), append(slices.Clone(g.queues), "second")
	}
	return all
}

func plainFlavor(name string) *explore.Editable {
	return editable(global(kueue.ResourceFlavor, name),
		explore.OneOf("spec nodeTaints", nil, []any{taint}), explore.OneOf("spec tolerations", nil, []any{toleration}),
		explore.OneOf("spec nodeLabels", nil, fields{corev1.LabelOSStable: "linux"}),
	)
}

func (g *generator) topologyObjects() explore.Editables {
	rack, host := fields{"nodeLabel": explore.RackLabel}, fields{"nodeLabel": corev1.LabelHostname}
	all := explore.Editables{explore.OwnNode("n1", "one"), explore.OwnNode("n2", "one"), explore.OwnNode("n3", "two")}[g.random.IntN(2):]
	return append(all,
		editable(global(topologyKind, "racks"), explore.Immutable("spec levels", []any{rack, host}, []any{rack, host}, []any{host})),
		editable(
			global(kueue.ResourceFlavor, "x").Spec("topologyName", lane.Name("racks")).Spec("nodeLabels", explore.OwnNodes()).
				Spec("tolerations", []any{explore.OwnNodesToleration()}),
			explore.OneOf("spec nodeTaints", nil, []any{taint}),
		),
	)
}

func (g *generator) priorities() explore.Editables {
	all := explore.Editables{
		editable(global(kueue.WorkloadPriorityClass, priorityNames[0]), explore.OneOf("value", 10, 30)),
		editable(global(kueue.WorkloadPriorityClass, priorityNames[1]), explore.OneOf("value", 20, 0)),
	}
	if g.has(adjustedRequests) {
		all = append(all, editable(global(priorityClassKind, podPriorityName).Set("Never", "preemptionPolicy"), explore.Immutable("value", 5, 25)))
	}
	return all
}

// drawQuotas returns random resource groups. Only a member of a cohort may have limits.
func (g *generator) drawQuotas(flavors []string, withLimits bool) any {
	covered := []string{"cpu"}
	if g.has(severalResources) {
		covered = append(covered, "memory")
	}
	if g.has(devices) {
		covered = append(covered, deviceResource)
	}
	quota := func(resource string) fields {
		units := explore.Pick(g.random, 0, 2, 2, 3, 3, 4, 4, 6)
		// With a topology, the nodes should often be full before the quota is.
		if g.has(topology) {
			units *= 3
		}
		quota := fields{"name": resource, "nominalQuota": amountOf(resource, units)}
		if withLimits {
			quota[explore.Pick(g.random, "borrowingLimit", "lendingLimit")] = amountOf(resource, min(units, g.random.IntN(3)))
		}
		return quota
	}
	return []fields{{"coveredResources": covered, "flavors": lists.Map(flavors, func(flavor string) fields {
		return fields{"name": lane.Name(flavor), "resources": lists.Map(covered, quota)}
	})}}
}

// amountOf returns a quantity. A unit is what the smallest pod requests.
func amountOf(resource string, units int) string {
	switch resource {
	case "cpu":
		return explore.Millicores(10 * units)
	case "memory":
		return fmt.Sprint(10*units, "Mi")
	}
	return fmt.Sprint(units)
}

func (g *generator) clusterQueue(name string, flavors []string, cohort explore.Field) *explore.Editable {
	quotas := explore.AnyOf("spec resourceGroups", g.drawQuotas(flavors, false), g.drawQuotas(flavors, true), g.drawQuotas(flavors[len(flavors)-1:], false))
	// The quotas are listed three times, because admins edit them the most.
	queue := editable(global(kueue.ClusterQueue, name).Spec("namespaceSelector", fields{}), cohort, quotas, quotas, quotas,
		explore.AnyOf("spec preemption withinClusterQueue", "LowerPriority", "LowerPriority", "LowerOrNewerEqualPriority", "Never"),
		explore.AnyOf("spec preemption reclaimWithinCohort", "Any", "Any", "LowerPriority", "Never"),
		explore.OneOf("spec preemption borrowWithinCohort policy", nil, "LowerPriority"),
		explore.AnyOf("spec queueingStrategy", "BestEffortFIFO", "BestEffortFIFO", "StrictFIFO"),
		explore.AnyOf("spec flavorFungibility whenCanPreempt", nil, "MayStopSearch"),
		explore.OneOf("spec stopPolicy", nil, "Hold", "None", "HoldAndDrain"),
	)
	if g.has(namespaceSelector) {
		queue.Fields = append(queue.Fields, explore.AnyOf("spec namespaceSelector matchLabels", nil, fields{teamLabel: "ours"}))
	}
	if g.has(admissionChecks) || g.has(provisioning) {
		queue.Fields = append(queue.Fields, explore.OneOf("spec admissionChecksStrategy", fields{"admissionChecks": []fields{{"name": lane.Name(checkName)}}}, nil))
	}
	if g.has(admissionFairSharing) {
		queue.Fields = append(queue.Fields, explore.OneOf("spec admissionScope admissionMode", "UsageBasedAdmissionFairSharing", "NoAdmissionFairSharing"))
	}
	return queue
}

func (g *generator) localQueue(name, clusterQueue string) *explore.Editable {
	queue := editable(local(kueue.LocalQueue, name).Spec("clusterQueue", lane.Name(clusterQueue)), explore.OneOf("spec stopPolicy", nil, "Hold", "None", "HoldAndDrain"))
	if g.has(admissionFairSharing) {
		queue.Fields = append(queue.Fields, explore.AnyOf("spec fairSharing weight", "1", "3", "0"))
	}
	return queue
}

const teamLabel = "example.com/team"

// namespaceObjects returns the namespace, and the objects that change what a pod in it requests.
func (g *generator) namespaceObjects() (all explore.Editables) {
	if g.has(namespaceSelector) {
		namespace := editable(explore.Named(kube.Namespace, lane.Namespace()), explore.OneOf("metadata labels "+teamLabel, nil, "ours", "theirs", "ours"))
		namespace.IsPermanent = true
		// It is listed twice, because a queue with a selector admits nothing until an edit has added the label.
		all = append(all, namespace, namespace)
	}
	if g.has(adjustedRequests) {
		limit := func(key string, millicores int) any {
			return []fields{{"type": "Container", key: explore.CPU(millicores)}}
		}
		all = append(all,
			editable(local(limitRangeKind, "range"), explore.AnyOf("spec limits", limit("defaultRequest", 10), limit("default", 20), limit("max", 20), limit("min", 10))),
			editable(global(runtimeClassKind, runtimeName).Set("sandbox", "handler"), explore.AnyOf("overhead podFixed", explore.CPU(10), explore.CPU(5))),
		)
	}
	return all
}

func (g *generator) deviceObjects() explore.Editables {
	if !g.has(devices) {
		return nil
	}
	driver := lane.ID() + ".example.com"
	named := func(names ...string) any {
		return lists.Map(names, func(name string) fields { return fields{"name": name} })
	}
	request := func(count int) any {
		return []fields{{"name": "main", "exactly": fields{"deviceClassName": lane.Name(deviceClassName), "count": count}}}
	}
	selectors := []fields{{"cel": fields{"expression": "device.driver == '" + driver + "'"}}}
	return explore.Editables{
		editable(global(deviceClassKind, deviceClassName).Spec("selectors", selectors), explore.OneOf("metadata labels "+teamLabel, nil, "ours")),
		editable(
			global(sliceKind, "devices").Spec("driver", driver).Spec("allNodes", true).Spec("pool", fields{"name": "all", "generation": 1, "resourceSliceCount": 1}),
			explore.OneOf("spec devices", named("a", "b", "c", "d", "e", "f", "g", "h"), named("a", "b", "c")),
		),
		editable(local(claimTemplateKind, claimName), explore.Immutable("spec spec devices requests", request(1), request(2))),
	}
}
