// Package replayer describes Kueue to a replay: its queues, how a job is submitted, what a Workload's status means, and its timers.
package replayer

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/replay"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

// Kueue implements replay.Scheduler for one configuration, and for one cluster.
type Kueue struct {
	profile   profile.Profile
	quotaOnly bool
	config    config
	queues    []*replay.Queue
	// objects has the configuration's objects by their kind and name.
	objects       map[string]map[string]*kube.Object
	clusterQueues map[string]*kueue.Member[*kube.Object]
	// taintKeys are the keys of the nodes' taints.
	taintKeys sets.Set[string]
	// createdClasses has the names of the WorkloadPriorityClasses that stand for the trace's numbers.
	createdClasses map[string]bool
}

// config is the part of Kueue's Configuration that sets its timers.
type config struct {
	FeatureGates         map[string]bool
	WaitForPodsReady     *struct{ Timeout, RecoveryTimeout metav1.Duration }
	AdmissionFairSharing *struct{ UsageSamplingInterval metav1.Duration }
}

// New describes a configuration. The profile has its nodes, and Kueue's release and settings.
func New(objects []*kube.Object, settings profile.Profile, quotaOnly bool) *Kueue {
	k := &Kueue{profile: settings, quotaOnly: quotaOnly, objects: map[string]map[string]*kube.Object{}, createdClasses: map[string]bool{}}
	k.taintKeys = sets.New[string]()
	for _, group := range settings.Simulation.Nodes {
		for _, taint := range group.Taints {
			k.taintKeys.Insert(taint.Key)
		}
	}
	own := settings.Components["kueue"].Settings
	gates, _ := own["featureGates"].(map[string]any)
	given, _ := own["config"].(map[string]any)
	data, _ := json.Marshal(profile.Merge(given, map[string]any{"featureGates": profile.Merge(gates, nil)}))
	// Ignore the error, because Kueue refuses such a Configuration when it starts.
	_ = json.Unmarshal(data, &k.config)
	for _, object := range objects {
		if k.objects[object.GetKind()] == nil {
			k.objects[object.GetKind()] = map[string]*kube.Object{}
		}
		k.objects[object.GetKind()][object.GetName()] = object
	}
	k.clusterQueues = kueue.ReadTrees(slices.Collect(maps.Values(k.objects[kueue.ClusterQueue.Kind])), nil)
	pools := map[string]*replay.Pool{}
	for _, object := range objects {
		if object.GetKind() != kueue.LocalQueue.Kind {
			continue
		}
		name := kube.Field[string](object, "spec", "clusterQueue")
		if pools[name] == nil {
			pools[name] = k.newPool(name)
		}
		k.queues = append(k.queues, &replay.Queue{Namespace: cmp.Or(object.GetNamespace(), metav1.NamespaceDefault), Name: object.GetName(), Pool: pools[name]})
	}
	slices.SortFunc(k.queues, func(a, b *replay.Queue) int { return cmp.Compare(a.String(), b.String()) })
	return k
}

// clusterQueue returns an empty one if the configuration has none of that name.
func (k *Kueue) clusterQueue(name string) *kueue.Member[*kube.Object] {
	return cmp.Or(k.clusterQueues[name], kueue.NewMember[*kube.Object](nil, name, kueue.Spec{}))
}

func (k *Kueue) newPool(name string) *replay.Pool {
	queue, pool := k.clusterQueue(name), &replay.Pool{Name: name, Quota: replay.Usage{}}
	for _, fr := range queue.FlavorResources() {
		quota, _ := queue.QuotaSpec(fr)
		pool.Quota[replay.Resource{Flavor: fr.Flavor, Name: fr.Resource}] = kueue.Amount(fr.Resource, quota.NominalQuota)
	}
	// Kueue tries one Workload of a ClusterQueue in each cycle, and may need a cycle for each flavor.
	flavors, skipsEqual := max(len(queue.Flavors), 1), k.skipsEqualWorkloads()
	pool.Attempts = func(jobs, shapes int) int {
		switch {
		case queue.IsStrictFIFO():
			return flavors
		case skipsEqual:
			return shapes * flavors
		}
		return jobs * flavors
	}
	return pool
}

// skipsEqualWorkloads reports whether Kueue is known to set aside all Workloads that are equal to one which does not fit.
func (k *Kueue) skipsEqualWorkloads() bool {
	if enabled, isSet := k.config.FeatureGates["SchedulingEquivalenceHashing"]; isSet {
		return enabled
	}
	return k.isAtLeast("v0.18.0")
}

// isAtLeast returns false for a Kueue that the user has built, because its release is not known.
func (k *Kueue) isAtLeast(oldest string) bool {
	release := k.profile.Components["kueue"].Release
	parsed, err := version.ParseSemantic(release.Version)
	return err == nil && release.Binary+release.Source == "" && parsed.AtLeast(version.MustParseSemantic(oldest))
}

// Queues returns the LocalQueues.
func (k *Kueue) Queues() []*replay.Queue { return k.queues }

// PriorityClasses returns the names of the WorkloadPriorityClasses and the PriorityClasses.
func (k *Kueue) PriorityClasses() []string {
	return slices.Concat(slices.Sorted(maps.Keys(k.objects[kueue.WorkloadPriorityClass.Kind])), slices.Sorted(maps.Keys(k.objects[podPriorityClass])))
}

// Timing returns the timers of Kueue's scheduler.
func (k *Kueue) Timing() replay.Timing {
	timing := replay.Timing{Cycle: 100 * time.Millisecond, Retry: time.Second}
	if k.isAtLeast("v0.17.0") {
		timing.Cycle = 10 * time.Millisecond
	}
	if k.config.FeatureGates["SchedulerLongRequeueInterval"] {
		timing.Retry = 10 * time.Second
	}
	if sharing := k.config.AdmissionFairSharing; sharing != nil {
		timing.Reorder = cmp.Or(sharing.UsageSamplingInterval.Duration, 5*time.Minute)
	}
	return timing
}
