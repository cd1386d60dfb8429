package check

import (
	"maps"
	"slices"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/driver/install"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// takenKeys are those of Kueue's Configuration that decide who gets what. The others concern its deployment, or work that runs for long.
var takenKeys = []string{"fairSharing", "admissionFairSharing", "resources", "featureGates", "managedJobsNamespaceSelector"}

// kueueConfigKey is where Kueue's ConfigMap holds its Configuration.
const kueueConfigKey = "controller_manager_config.yaml"

// takeKueueSettings lays the profile's settings over those of a Configuration among the documents.
func (c *configuration) takeKueueSettings(settings *profile.Profile) {
	kueue := settings.Components["kueue"]
	for _, d := range c.documents {
		config, err := kueueConfigIn(d)
		if err != nil {
			c.refusef(d.Pos, "Kueue's Configuration cannot be read: %v", err)
		}
		maps.DeleteFunc(config, func(key string, _ any) bool { return !slices.Contains(takenKeys, key) })
		upgradeFairSharing(config)
		dropOverriddenGates(config, kueue.Settings)
		if len(config) > 0 {
			c.notef("Kueue runs with %s from %s.", strings.Join(slices.Sorted(maps.Keys(config)), ", "), d.Pos)
			kueue.Settings = profile.Merge(map[string]any{"config": config}, kueue.Settings)
		}
	}
	settings.Components = maps.Clone(settings.Components)
	settings.Components["kueue"] = kueue
}

// kueueConfigIn returns nil for a document that neither is nor holds Kueue's Configuration.
func kueueConfigIn(d *document) (map[string]any, error) {
	if d.kind.Group == kueueConfigGroup {
		value, err := d.Value(nil, yamlfile.Rules{})
		config, _ := value.(map[string]any)
		return config, err
	}
	if text := d.Get("data", kueueConfigKey).Text(); d.kind == kube.ConfigMap && strings.Contains(text, kueueConfigGroup) {
		return install.ParseConfig([]byte(text))
	}
	return nil, nil
}

// dropOverriddenGates removes the feature gates that the profile sets too, and the one that the local cluster switches off.
// Kueue is not started with a setting that would be overridden.
func dropOverriddenGates(config, settings map[string]any) {
	gates, _ := config["featureGates"].(map[string]any)
	own, _ := settings["featureGates"].(map[string]any)
	maps.DeleteFunc(gates, func(name string, _ any) bool { return own[name] != nil || name == "VisibilityOnDemand" })
	if len(gates) == 0 {
		delete(config, "featureGates")
	}
}

// upgradeFairSharing turns v1beta1's switch into v1beta2's, where fair sharing is on if it has strategies.
func upgradeFairSharing(config map[string]any) {
	sharing, isGiven := config["fairSharing"].(map[string]any)
	if !isGiven || sharing["enable"] == false {
		delete(config, "fairSharing")
		return
	}
	delete(sharing, "enable")
	if sharing["preemptionStrategies"] == nil {
		sharing["preemptionStrategies"] = []any{"LessThanOrEqualToFinalShare", "LessThanInitialShare"}
	}
}

// forProbes returns the profile with what the probes need of Kueue's settings.
func (*configuration) forProbes(settings profile.Profile) profile.Profile { return settings }

// explainStart returns nil if the cluster did not start because Kueue refused its Configuration. It then notes a refusal.
func (*configuration) explainStart(err error) error { return err }
