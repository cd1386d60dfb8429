// Package replayer adds to Kueue's description what a replay needs beyond it: ClusterQueues and flavors, bare Workloads, and its timers.
package replayer

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/replay"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

// Kueue implements replay.Scheduler for one configuration, and for one cluster.
type Kueue struct {
	*replay.Described
	quotaOnly     bool
	config        config
	queues        []*replay.Queue
	clusterQueues map[string]*kueue.Member[*kube.Object]
}

// config is the part of Kueue's Configuration that sets its timers.
type config struct {
	FeatureGates         map[string]bool
	WaitForPodsReady     *struct{ Timeout, RecoveryTimeout metav1.Duration }
	AdmissionFairSharing *struct{ UsageSamplingInterval metav1.Duration }
}

// New completes the description of a configuration.
func New(described *replay.Described, quotaOnly bool) *Kueue {
	k := &Kueue{Described: described, quotaOnly: quotaOnly}
	own := k.Profile.Components[kueue.Name].Settings
	gates, _ := own["featureGates"].(map[string]any)
	given, _ := own["config"].(map[string]any)
	data, _ := json.Marshal(profile.Merge(given, map[string]any{"featureGates": profile.Merge(gates, nil)}))
	// Ignore the error, because Kueue refuses such a Configuration when it starts.
	_ = json.Unmarshal(data, &k.config)
	k.clusterQueues = kueue.ReadTrees(slices.Collect(maps.Values(k.Objects[kueue.ClusterQueue.Kind])), nil)
	pools := map[string]*replay.Pool{}
	for _, queue := range described.Queues() {
		name := kube.Field[string](queue.Object, "spec", "clusterQueue")
		if pools[name] == nil {
			pools[name] = k.newPool(name)
		}
		k.queues = append(k.queues, &replay.Queue{Namespace: cmp.Or(queue.Namespace, metav1.NamespaceDefault), Name: queue.Name, Object: queue.Object, Pool: pools[name]})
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
	release := k.Profile.Components[kueue.Name].Release
	parsed, err := version.ParseSemantic(release.Version)
	return err == nil && release.Binary+release.Source == "" && parsed.AtLeast(version.MustParseSemantic(oldest))
}

// Words implements replay.Scheduler.
func (k *Kueue) Words() report.Words {
	words := k.Described.Words()
	words.Pool = kueue.ClusterQueue.Kind
	return words
}

// Queues returns the LocalQueues.
func (k *Kueue) Queues() []*replay.Queue { return k.queues }

// PriorityClasses returns the names of the WorkloadPriorityClasses and the PriorityClasses.
func (k *Kueue) PriorityClasses() []string {
	return slices.Concat(slices.Sorted(maps.Keys(k.Objects[kueue.WorkloadPriorityClass.Kind])), k.Described.PriorityClasses())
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
