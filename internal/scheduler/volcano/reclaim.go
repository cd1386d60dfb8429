package volcano

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
)

// The options by which a plugin takes part in a decision.
const (
	enableReclaimable = "enableReclaimable"
	enableEnqueue     = "enableJobEnqueued"
	enableStarving    = "enableJobStarving"
)

// Obstacle is a setting that may keep a queue from taking its share back, and the change that would remove it.
type Obstacle struct {
	// ID names the action, the plugin or the queue. Cause follows "because".
	ID, Cause string
	// Field is the setting's path: in Queue if that is not nil, and otherwise in the configuration.
	Field string
	Queue *Queue
	// Either ChangeConfig or ChangeSpec is set. The second is a patch of the Queue's spec, and RestoreSpec undoes it.
	ChangeConfig            func(Config)
	ChangeSpec, RestoreSpec map[string]any
}

func setOption(plugin *Plugin, option string, value bool, cause string) Obstacle {
	return Obstacle{ID: plugin.Name, Field: plugin.Field, Cause: cause, ChangeConfig: func(c Config) { c.Plugin(plugin.Name).Options[option] = value }}
}

// Obstacles returns all that may keep a queue from taking a resource back from some borrowers. Only a trial can show which of them do.
func (r Rules) Obstacles(name corev1.ResourceName, borrowers []*Queue) []Obstacle {
	return slices.Concat(r.actionObstacles(), r.victimObstacles(), lists.FlatMap(borrowers, func(q *Queue) []Obstacle { return r.borrowerObstacles(q, name) }))
}

// actionObstacles keep the action reclaim from seeing a job.
func (r Rules) actionObstacles() (obstacles []Obstacle) {
	c := r.Config
	if !c.HasAction("reclaim") {
		obstacles = append(obstacles, Obstacle{ID: "reclaim", Field: "actions", Cause: "the actions lack reclaim", ChangeConfig: func(c Config) {
			c.Object.Object["actions"] = kube.Field[string](c.Object, "actions") + ", reclaim"
		}})
	}
	if plugin := c.Plugin("overcommit"); c.HasAction("enqueue") && plugin.Enables(enableEnqueue) {
		obstacles = append(obstacles, setOption(plugin, enableEnqueue, false,
			"the plugin overcommit keeps a large job from being enqueued in a full cluster, and only an enqueued job reclaims; remove the plugin"))
	}
	if plugin := c.Plugin(Capacity); c.HasAction("enqueue") && c.IsHierarchical() && plugin.Enables(enableEnqueue) {
		obstacle := setOption(plugin, enableEnqueue, false, "the plugin capacity enqueues no job while an ancestor of its queue is full, as root is in a full cluster, "+
			"and only an enqueued job reclaims; remove the action enqueue, or give the plugin "+enableEnqueue+": false")
		obstacle.ID = "enqueue"
		obstacles = append(obstacles, obstacle)
	}
	if !slices.ContainsFunc([]string{"gang", "priority", "tdm"}, func(name string) bool { return c.Plugin(name).Enables(enableStarving) }) {
		obstacles = append(obstacles, Obstacle{
			ID: "no-gang", Field: "tiers", Cause: "only a job that lacks its minimum reclaims, and no plugin says when one does; add the plugin gang, with " + enableStarving + " on",
			ChangeConfig: func(c Config) {
				tier := map[string]any{"plugins": []any{map[string]any{"name": "priority"}}}
				c.Object.Object["tiers"] = append(kube.Field[[]any](c.Object, "tiers"), tier)
			},
		})
	}
	return obstacles
}

// victimFilters returns the plugins that choose among the victims, other than the one for quotas.
func (c Config) victimFilters() []*Plugin {
	return lists.Filter(c.Plugins(), func(p *Plugin) bool {
		return p.Enables(enableReclaimable) && (slices.Contains([]string{"gang", "conformance", "pdb", "cdp", "extender"}, p.Name) || p.Is("drf") && p.hasHierarchy())
	})
}

// victimObstacles keep the plugins from agreeing on a victim. The first tier whose plugins all name one decides.
func (r Rules) victimObstacles() (obstacles []Obstacle) {
	quota := r.Config.QuotaPlugin()
	if quota != nil && !quota.Enables(enableReclaimable) {
		obstacles = append(obstacles, setOption(quota, enableReclaimable, true, fmt.Sprintf("the plugin %s has %s: false, so it names no victim", quota.Name, enableReclaimable)))
	}
	for _, plugin := range r.Config.victimFilters() {
		cause := fmt.Sprintf("the plugin %s agrees to none of the victims; give it %s: false", plugin.Name, enableReclaimable)
		if plugin.Is("gang") {
			cause = fmt.Sprintf("the plugin gang lets a job lose only its pods above minAvailable, and it shares a tier with the plugin for quotas; give it %s: false", enableReclaimable)
		}
		// In another tier a plugin blocks nothing, because a tier that finds no victim leaves the decision to the next.
		if !plugin.Is("conformance") && (quota == nil || plugin.Tier == quota.Tier) {
			obstacles = append(obstacles, setOption(plugin, enableReclaimable, false, cause))
		}
	}
	return obstacles
}

func (r Rules) borrowerObstacles(q *Queue, name corev1.ResourceName) (obstacles []Obstacle) {
	if !q.IsReclaimable {
		obstacles = append(obstacles, Obstacle{
			ID: "reclaimable/" + q.Name, Queue: q, Field: "spec.reclaimable", Cause: fmt.Sprintf("the Queue %s borrows it, and has reclaimable: false", q.Name),
			ChangeSpec: map[string]any{"reclaimable": true}, RestoreSpec: map[string]any{"reclaimable": false},
		})
	}
	if r.neverExceeds(q, name) {
		// Volcano takes no CPU or no memory as not set, so those get the least amount.
		least := capacity.Quantity(name, map[bool]int64{true: 1}[capacity.IsBasic(name)])
		obstacles = append(obstacles, Obstacle{
			ID: "deserved/" + q.Name, Queue: q, Field: "spec.deserved",
			Cause:      fmt.Sprintf("the Queue %s borrows it, and the plugin capacity does not count that, since the queue's deserved names other resources but not %s; add it there", q.Name, name),
			ChangeSpec: map[string]any{"deserved": map[string]any{string(name): least.String()}}, RestoreSpec: map[string]any{"deserved": map[string]any{string(name): nil}},
		})
	}
	if all := r.guaranteedUpToLimit(q, name); len(all) > 0 {
		none, old := map[string]any{}, map[string]any{}
		for _, other := range all {
			none[string(other)], old[string(other)] = nil, capacity.QuantityText(other, q.Guarantee[other])
		}
		obstacles = append(obstacles, Obstacle{
			ID: "guarantee/" + q.Name, Queue: q, Field: "spec.guarantee",
			Cause: fmt.Sprintf("the Queue %s borrows it, and the plugin capacity takes no pod that would leave the queue below its guarantee of %s, "+
				"which is all that it can have; lower that guarantee", q.Name, capacity.JoinNames(all, " or ")),
			ChangeSpec: map[string]any{"guarantee": map[string]any{"resource": none}}, RestoreSpec: map[string]any{"guarantee": map[string]any{"resource": old}},
		})
	}
	return obstacles
}

// guaranteedUpToLimit returns the resources, other than one, in which a queue can never be above its guarantee.
func (r Rules) guaranteedUpToLimit(q *Queue, except corev1.ResourceName) []corev1.ResourceName {
	return lists.Filter(capacity.Names(capacity.WithoutZeros(q.Guarantee)), func(name corev1.ResourceName) bool {
		return name != except && r.Config.QuotaPlugin().Is(Capacity) && r.Limit(q, name) <= q.Guarantee[name]
	})
}

// neverExceeds reports whether a queue is within what it deserves however much of a resource it has. Capacity compares only the resources that deserved names.
func (r Rules) neverExceeds(q *Queue, name corev1.ResourceName) bool {
	amount, isSet := q.Deserved[name]
	return r.Config.QuotaPlugin().Is(Capacity) && (!isSet || amount == 0 && capacity.IsBasic(name)) && q.Deserved[corev1.ResourceCPU]+q.Deserved[corev1.ResourceMemory] > 0
}

// KeepsWhatItBorrows reports whether a queue's own settings may shield its pods from reclaim.
func (r Rules) KeepsWhatItBorrows(q *Queue, name corev1.ResourceName) bool {
	return len(r.borrowerObstacles(q, name)) > 0
}

// UncheckedFilters returns the plugins of the first tier that chooses victims without the plugin for quotas. They can evict a queue's pods within its share.
// That tier may also come later, because a tier that finds no victim leaves the decision to the next.
func (r Rules) UncheckedFilters() []*Plugin {
	quota := r.Config.QuotaPlugin()
	unchecked := lists.Filter(r.Config.victimFilters(), func(p *Plugin) bool { return !quota.Enables(enableReclaimable) || p.Tier != quota.Tier })
	return lists.Filter(unchecked, func(p *Plugin) bool { return p.Tier == unchecked[0].Tier })
}
