package checker

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/check"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/volcano"
)

// checkSettings reports what the files say and Volcano does not do.
func (m *measurement) checkSettings() {
	for _, q := range m.rules.Queues {
		for _, quota := range []struct {
			field   string
			amounts capacity.Amounts
		}{{"capability", q.Capability}, {"deserved", q.Deserved}, {"guarantee.resource", q.Guarantee}} {
			for _, name := range capacity.Names(quota.amounts) {
				m.checkQuota(q, quota.field, name, quota.amounts[name])
			}
		}
		m.checkIgnoredFields(q)
		m.checkCapability(q)
	}
	m.checkPlugins()
	if m.queueNamed(volcano.Default) == nil {
		m.Notef("Volcano also has the Queue default, which takes all work that names no queue, without any limit. It is not in the files, so it was left idle.")
	}
}

// checkQuota checks one amount in a field of a queue's spec.
func (m *measurement) checkQuota(q *volcano.Queue, field string, name corev1.ResourceName, amount int64) {
	source := m.sources[q]
	at, onNodes := source.At("spec."+field+"."+string(name)), capacity.WithoutZeros(m.onNodes())
	advice := check.Suggestion(string(name), strings.Fields(capacity.JoinNames(capacity.Names(onNodes), " ")))
	if usual := capacity.UsualName(name); usual != "" {
		advice = "; did you mean \"" + string(usual) + "\"?"
	}
	switch {
	case name == corev1.ResourceMemory && amount > 0 && amount < capacity.MinMemory:
		m.Failf(check.FindingID("memory-unit", q.Name), at, "the %s of the %s is %d bytes of memory, in which no job can run; give it a unit such as Gi", field, source, amount)
	case name == corev1.ResourcePods || isShared(name):
		m.WarnOnce(check.FindingID("quota-not-measured", string(name)), at, "the quotas for %s were not measured", name)
	case !capacity.IsRequestable(name):
		m.Failf(check.FindingID("not-a-resource", string(name)), at, "the %s of the %s names %q, which no pod can ask for%s", field, source, name, advice)
	case onNodes[name] == 0 && amount > 0 && m.onAllNodes[name] > 0:
		m.WarnOnce(check.FindingID("quota-not-measured", string(name)), at, "the quotas for %s were not measured, because each node that has it is cordoned, "+
			"has a taint of Kubernetes, or is outside the profile's nodeSelector", name)
	case onNodes[name] == 0 && amount > 0 && len(onNodes) > 0:
		m.Failf(check.FindingID("not-on-nodes", string(name)), at, "the %s of the %s names %s, which no node has%s", field, source, name, advice)
	}
}

// checkIgnoredFields warns about a field that the configured plugins do not read.
func (m *measurement) checkIgnoredFields(q *volcano.Queue) {
	config, source := m.rules.Config, m.sources[q]
	plugin := config.QuotaPlugin()
	warn := func(field, text string) {
		m.WarnOnce(check.FindingID("ignored-quota", field), source.At("spec."+field), "Volcano ignores the %s of the %s and of all others, because %s", field, source, text)
	}
	hasWeight := slices.ContainsFunc(m.rules.Queues, func(other *volcano.Queue) bool { return other.Weight != q.Weight }) && source.Get("spec", "weight") != nil
	// The webhook refuses a guarantee without as much in deserved, so deserved says something of its own only if it differs.
	hasDeserved := len(q.Deserved) > 0 && !maps.Equal(q.Deserved, q.Guarantee)
	if hasDeserved && !plugin.Is(volcano.Capacity) {
		warn("deserved", map[bool]string{true: "the plugin proportion divides the cluster by weight; replace it with the plugin capacity", false: "the configuration lacks the plugin capacity"}[plugin != nil])
	}
	if hasWeight && !plugin.Is(volcano.Proportion) {
		warn("weight", "only the plugin proportion reads it; the plugin capacity goes by deserved")
	}
	const noPlugin = "the configuration has neither the plugin proportion nor capacity"
	if len(q.Guarantee) > 0 && plugin == nil {
		warn("guarantee", noPlugin)
	}
	if len(q.Capability) > 0 && plugin == nil {
		warn("capability", noPlugin)
	}
	if q.Parent != nil && !config.IsHierarchical() {
		warn("parent", "only the plugin capacity reads it, and only with enableHierarchy: true")
	}
	if annotation := source.Get("metadata", "annotations", "volcano.sh/hierarchy-weights"); annotation != nil && !config.SharesByAnnotations() {
		m.WarnOnce(check.FindingID("ignored-quota", "hierarchy-weights"), annotation.Pos,
			"Volcano ignores the hierarchy in the annotations of the %s and of all others, because only the plugin drf reads it, and only with enableHierarchy: true", source)
	}
	if len(q.Children) > 0 && len(q.Deserved) > 0 && config.IsHierarchical() && !slices.ContainsFunc(q.Children, func(child *volcano.Queue) bool { return len(child.Deserved) > 0 }) {
		m.Warnf(check.FindingID("takes-back", q.Name), source.At("spec.deserved"), "nobody takes back what the %s deserves, because a queue reclaims only its own deserved, and its children have none", source)
	}
}

// checkCapability warns if a queue, or one below it, has got more than its capability.
func (m *measurement) checkCapability(q *volcano.Queue) {
	for _, name := range m.resources {
		capability, isSet := q.Capability[name]
		over := lists.Find(m.runnable(), func(r *row) bool { return slices.Contains(r.Lineage(), q) && r.borrowing[name] > capability })
		// Without a plugin for quotas, checkIgnoredFields has said that no capability counts.
		if !isSet || over == nil || m.rules.Config.QuotaPlugin() == nil {
			continue
		}
		cause := ""
		switch {
		case over.Queue != q && !m.rules.Config.IsHierarchical():
			cause = ", because only the plugin capacity with enableHierarchy: true applies it to the queues below"
		case capability == 0:
			cause = ", because Volcano takes 0 as no limit"
		}
		m.Warnf(check.FindingID("no-limit", q.Name, string(name)), m.sources[q].At("spec.capability."+string(name)), "the %s gets %s, although the capability of %s is %s%s",
			over.source, describe(name, over.borrowing[name]), q.Name, capacity.QuantityText(name, capability), cause)
	}
}

// pluginOptions are the keys that Volcano reads in a plugin's entry.
var pluginOptions = strings.Fields(`name arguments enableBestNode enableHierarchy enableJobEnqueued enableJobOrder enableJobPipelined enableJobReady enableJobStarving
	enableNodeOrder enablePredicate enablePreemptable enablePreemptive enableQueueOrder enableReclaimable enableReservedNodes enableTargetJob enableTaskOrder
	enabledAllocatable EnabledClusterOrder enabledHyperNodeGradient enabledHyperNodeOrder enabledOverused enabledSubJobOrder enabledSubJobPipelined enabledSubJobReady enabledVictim`)

func (m *measurement) checkPlugins() {
	config := m.rules.Config
	if plugin := config.Plugin(volcano.Capacity); plugin != nil && config.Plugin(volcano.Proportion) != nil {
		m.Warnf(check.FindingID("two-quota-plugins"), m.configAt(plugin.Field), "the plugins capacity and proportion are both on, so a queue gets no more than its weight allows, whatever it deserves; remove one")
	}
	if m.sharesAreUnknown() {
		m.Warnf(check.FindingID("contention-not-measured"), m.configAt(config.Plugin("drf").Field),
			"the shares that the plugin drf gives with enableHierarchy were not measured, and neither is whether a queue takes its share back")
	}
	for _, plugin := range config.Plugins() {
		for _, key := range slices.Sorted(maps.Keys(plugin.Options)) {
			// A key that is like no known one may belong to a later release.
			if advice := check.Suggestion(key, pluginOptions); advice != "" && !slices.Contains(pluginOptions, key) {
				m.Warnf(check.FindingID("unknown-option", plugin.Name, key), m.configAt(plugin.Field+"."+key), "Volcano ignores the key %s of the plugin %s%s", key, plugin.Name, advice)
			}
		}
	}
}

// sharesAreUnknown reports whether only drf divides the cluster. It orders the jobs and limits nothing, so no probe shows a share.
func (m *measurement) sharesAreUnknown() bool {
	return m.rules.Config.SharesByAnnotations() && m.rules.Config.QuotaPlugin() == nil
}
