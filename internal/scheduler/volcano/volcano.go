// Package volcano has Volcano's quota rules: what its configuration and its Queues imply. They only choose what a check asks the real Volcano.
package volcano

import (
	"fmt"
	"slices"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
)

// Name is the name of Volcano's component, and Group is the API group of its queues.
const (
	Name  = "volcano"
	Group = "scheduling.volcano.sh"
)

// Volcano's kinds.
var (
	QueueKind = kube.KindOf(Group+"/v1beta1", "Queue")
	PodGroup  = kube.KindOf(Group+"/v1beta1", "PodGroup")
	Job       = kube.KindOf("batch.volcano.sh/v1alpha1", "Job")
)

// The plugins that enforce quotas. Proportion divides the cluster by the queues' weights, and capacity by what they deserve.
const (
	Proportion = "proportion"
	Capacity   = "capacity"
)

// Config is the scheduler's configuration.
type Config struct{ *kube.Object }

// NewConfig wraps a parsed configuration file.
func NewConfig(fields map[string]any) Config { return Config{&kube.Object{Object: fields}} }

// Copy returns a configuration that can be changed.
func (c Config) Copy() Config { return Config{c.DeepCopy()} }

// HasAction reports whether the scheduler runs an action.
func (c Config) HasAction(name string) bool {
	return slices.Contains(lists.Map(strings.Split(kube.Field[string](c.Object, "actions"), ","), strings.TrimSpace), name)
}

// Plugin is one entry of a tier.
type Plugin struct {
	Name string
	Tier int
	// Field is its path in the configuration, and Options is its map there.
	Field   string
	Options map[string]any
}

// Plugins returns the plugins of all tiers, in their order.
func (c Config) Plugins() (plugins []*Plugin) {
	for t, tier := range kube.Entries(c.Object, "tiers") {
		for i, entry := range kube.Entries(tier, "plugins") {
			plugins = append(plugins, &Plugin{kube.Field[string](entry, "name"), t, fmt.Sprintf("tiers[%d].plugins[%d]", t, i), entry.Object})
		}
	}
	return plugins
}

// Plugin returns the first of the named plugins that the configuration has, or nil.
func (c Config) Plugin(names ...string) *Plugin {
	for _, name := range names {
		if found := lists.Find(c.Plugins(), func(p *Plugin) bool { return p.Name == name }); found != nil {
			return found
		}
	}
	return nil
}

// QuotaPlugin returns the plugin that divides the cluster, or nil. With both, proportion is the stricter one.
func (c Config) QuotaPlugin() *Plugin { return c.Plugin(Proportion, Capacity) }

// IsHierarchical reports whether the quotas of a queue's ancestors apply to it.
func (c Config) IsHierarchical() bool { return c.Plugin(Capacity).hasHierarchy() }

// SharesByAnnotations reports whether the plugin drf divides the cluster by the weights in the queues' annotations.
func (c Config) SharesByAnnotations() bool { return c.Plugin("drf").hasHierarchy() }

// Is reports whether a plugin exists, and has a name.
func (p *Plugin) Is(name string) bool { return p != nil && p.Name == name }

// Enables reports whether a plugin exists, and has an option on. Each is on unless it is set to false.
func (p *Plugin) Enables(option string) bool { return p != nil && p.Options[option] != false }

func (p *Plugin) hasHierarchy() bool { return p != nil && p.Options["enableHierarchy"] == true }
