// Package features has the explorer's histories that mix Kueue's features, and edit and delete every kind of object that Kueue reads.
// No fake models them. Most of their properties need no model of Kueue either: they compare the pods that run with what was charged, and the state
// before a restart with the state after it.
package features

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
	"github.com/seatrial-k8s/seatrial/internal/search/explore"
)

var (
	statefulSetKind   = kube.KindOf("apps/v1", "StatefulSet")
	limitRangeKind    = kube.KindOf("v1", "LimitRange")
	runtimeClassKind  = kube.KindOf("node.k8s.io/v1", "RuntimeClass")
	priorityClassKind = kube.KindOf("scheduling.k8s.io/v1", "PriorityClass")
	deviceClassKind   = kube.KindOf("resource.k8s.io/v1", "DeviceClass")
	sliceKind         = kube.KindOf("resource.k8s.io/v1", "ResourceSlice")
	claimKind         = kube.KindOf("resource.k8s.io/v1", "ResourceClaim")
	claimTemplateKind = kube.KindOf("resource.k8s.io/v1", "ResourceClaimTemplate")
	requestKind       = kube.KindOf("autoscaling.x-k8s.io/v1", "ProvisioningRequest")
	requestConfigKind = kueue.Kind("ProvisioningRequestConfig")
	topologyKind      = kueue.Kind("Topology")
)

// feature is a part of Kueue that a history can switch on.
type feature int

const (
	severalResources feature = iota
	cohortTree
	topology
	admissionChecks
	provisioning
	// adjustedRequests adds LimitRanges, a RuntimeClass, and containers whose requests follow from these or from their limits.
	adjustedRequests
	namespaceSelector
	slowStop
	elasticJobs
	deployments
	statefulSets
	podGroups
	// The rest need the settings of Configured. There, fair sharing is on for all histories.
	admissionFairSharing
	devices
)

// deviceResource is the name under which quota is charged for a device.
const deviceResource = "example.com/device"

// Installed explores Kueue as it is installed.
var Installed = stackWith(podGroups, 16, nil)

// Configured explores Kueue with fair sharing, admission fair sharing and quota for devices.
// It has eight lanes, because Kueue maps at most eight DeviceClasses to one resource.
var Configured = stackWith(devices, 8, func(lanes []explore.Lane) explore.Step {
	classes := lists.Map(lanes, func(lane explore.Lane) string { return lane.Name(deviceClassName) })
	return explore.Step{Name: "Kueue starts with fair sharing and devices", Start: kueue.Name, With: explore.Map{"config": explore.Map{
		"fairSharing":          explore.Map{"preemptionStrategies": []string{"LessThanOrEqualToFinalShare", "LessThanInitialShare"}},
		"admissionFairSharing": explore.Map{"usageHalfLifeTime": "1m", "usageSamplingInterval": "20s"},
		"resources":            explore.Map{"deviceClassMappings": []explore.Map{{"name": deviceResource, "deviceClassNames": classes}}},
	}}}
})

// stackWith returns a stack whose histories choose among the features up to last.
func stackWith(last feature, lanes int, configure func([]explore.Lane) explore.Step) *explore.Stack {
	const ofPlainJob = "self.metadata.?ownerReferences.orValue([]).exists(o, o.kind == 'Job') && !('" + elasticAnnotation + "' in self.metadata.?annotations.orValue({}))"
	const ready, pending = "self.?status.?readyReplicas.orValue(0)", "self.?status.?pendingWorkloads.orValue(0)"
	const hasDevices = "self.spec.resourceGroups.exists(g, '" + deviceResource + "' in g.coveredResources)"
	restart := explore.RestartOf(kueue.Name, nil)
	return &explore.Stack{
		Component: kueue.Name, Needs: []string{"cluster-autoscaler"}, Real: true, Configure: configure, Lanes: lanes, Length: 18,
		// Kueue and the Job controller each batch changes for a second before they act.
		Quiet: 2 * time.Second, Grace: 8 * time.Second,
		Generate:    func(random *rand.Rand) ([]explore.Action, func() explore.Action) { return generate(random, last) },
		Disruptions: func(*rand.Rand) []explore.Action { return []explore.Action{restart, explore.TimePasses(), restart} },
		Check:       check, HasTimers: hasTimers,
		Kinds: []kube.Kind{
			kueue.ResourceFlavor, kueue.Cohort, kueue.ClusterQueue, kueue.LocalQueue, kueue.AdmissionCheck, kueue.Workload, requestConfigKind, requestKind,
			kube.Job, kube.Deployment, statefulSetKind, kube.Pod, kube.Node, topologyKind, limitRangeKind, claimKind,
		},
		Busy: []kube.Kind{kube.Pod, kueue.Workload},
		Facts: []explore.Fact{
			{Kind: kube.Job, About: "end", Value: "[condition(self, 'Complete'), condition(self, 'Failed')]"},
			{Kind: kube.Job, About: "admission", Value: "self.spec.suspend", Rule: "admission-changes"},
			{Kind: kube.Job, About: "start time", Value: "self.?status.?startTime.orValue('')", Unique: true},
			{Kind: kube.Deployment, About: "number of ready pods", Value: ready, Rule: "serving-changes"},
			{Kind: statefulSetKind, About: "number of ready pods", Value: ready, Rule: "serving-changes"},
			{Kind: kube.Pod, About: "gating", Value: "has(self.spec.schedulingGates)", Only: "!has(self.metadata.ownerReferences)", Rule: "pod-group-changes"},
			{Kind: kueue.Workload, About: "Kueue priority", Value: "self.spec.?priority.orValue(0)", Only: ofPlainJob, ByOwner: true, Rule: "priority-changes"},
			{Kind: kueue.ClusterQueue, About: "state", Value: "condition(self, 'Active')", Rule: "queue-state-changes"},
			{Kind: kueue.LocalQueue, About: "state", Value: "condition(self, 'Active')", Rule: "queue-state-changes"},
			{Kind: kueue.ClusterQueue, About: "waiting work", Value: pending, Only: "!" + hasDevices, Rule: "pending-count-changes"},
			// Work with claims takes another way into its queue, so a defect there must not hide others.
			{Kind: kueue.ClusterQueue, About: "waiting work", Value: pending, Only: hasDevices, Rule: "pending-count-with-devices-changes"},
			{Kind: kueue.ClusterQueue, About: "weighted share", Value: "self.?status.?fairSharing.?weightedShare.orValue(0)", Rule: "share-changes"},
		},
	}
}

// generator remembers what a history has created.
type generator struct {
	random *rand.Rand
	on     []feature
	queues []string
	// submitted counts all work, and work has what has not been deleted.
	submitted int
	work      []*plannedWork
}

func (g *generator) has(f feature) bool { return slices.Contains(g.on, f) }

func generate(random *rand.Rand, last feature) (setup []explore.Action, next func() explore.Action) {
	g := &generator{random: random, queues: []string{"a", "b", "c"}[:explore.Pick(random, 1, 1, 2, 2, 3)]}
	for _, index := range random.Perm(int(last) + 1)[:2+random.IntN(3)] {
		g.on = append(g.on, feature(index))
	}
	if last == devices {
		g.on = append(g.on, explore.Pick(random, admissionFairSharing, devices, cohortTree))
	}
	// A queue has at most one check, so that an action can name the check's state by its index.
	if g.has(provisioning) {
		g.on = slices.DeleteFunc(g.on, func(f feature) bool { return f == admissionChecks })
	}
	objects := g.configuration(last == devices)
	setup = objects.CreateAll(random)
	if g.has(admissionChecks) {
		setup = append(setup, activateCheck())
	}
	choices := slices.Concat(objects.Choices(random), g.workChoices(), g.checkChoices())
	return setup, func() explore.Action {
		// Edits find little until some work runs and some waits.
		if g.submitted < 2 {
			return g.submit()
		}
		return explore.Choose(random, choices...)
	}
}
