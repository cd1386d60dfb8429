package kueueconfig

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// JobFramework is the name of Kueue's integration of plain Jobs.
const JobFramework = "batch/job"

// installationFields are specific to one installation of Kueue, and would not work in another. Each value only gives the field's type.
var installationFields = map[string]any{
	"namespace": "", "pprofBindAddress": "", "metrics.bindAddress": "",
	"health.healthProbeBindAddress": "", "health.readinessEndpointName": "", "health.livenessEndpointName": "",
	"webhook.host": "", "webhook.port": 0, "webhook.certDir": "",
	"leaderElection.leaderElect": false, "leaderElection.resourceNamespace": "",
	"internalCertManagement.enable": false, "internalCertManagement.webhookServiceName": "", "internalCertManagement.webhookSecretName": "",
	"featureGates.VisibilityOnDemand": false,
}

// portable returns a Configuration without the installationFields. It keeps all other keys, so that Kueue can reject a misspelt one.
func portable(file *yamlfile.Node) (map[string]any, error) {
	if !file.IsMap() {
		return nil, file.Errorf("want a map with apiVersion and kind")
	}
	file = file.Clone()
	for _, field := range slices.Sorted(maps.Keys(installationFields)) {
		keys := strings.Split(field, ".")
		if _, err := file.Get(keys...).Value(reflect.TypeOf(installationFields[field]), yamlfile.Rules{}); err != nil {
			return nil, err
		}
		section := file.Get(keys[:len(keys)-1]...)
		section.Remove(keys[len(keys)-1])
		if len(keys) > 1 && section.IsMap() && len(section.Fields) == 0 {
			file.Remove(keys[0])
		}
	}
	// Remove the values of a credential plugin's environment variables, because they may be secret and reports show the settings.
	for node := range file.Get("multiKueue", "clusterProfile").All() {
		for _, variable := range node.Get("env").List() {
			variable.Remove("value")
		}
	}
	value, err := file.Value(nil, yamlfile.Rules{})
	config, _ := value.(map[string]any)
	return config, err
}

// Install returns the component with the settings that reproduce the team's Kueue. The component's own settings take precedence.
func (c *Config) Install(kueue profile.Component) (profile.Component, error) {
	if c.Gates != nil && !c.File.Get(gatesKey).IsNull() {
		return kueue, c.Gates.Errorf("feature gates for CLI and configuration cannot both be specified, and the Configuration has some at %s", c.File.Get(gatesKey).Pos)
	}
	config, err := portable(upgraded(c.Document()))
	if err != nil {
		return kueue, err
	}
	own, _ := kueue.Settings["config"].(map[string]any)
	ownGates, _ := kueue.Settings[gatesKey].(map[string]any)
	for name := range ownGates {
		// Drop the team's value for this gate, because installation fails if one setting overrides another.
		unstructured.RemoveNestedField(config, gatesKey, name)
	}
	if c.File != nil {
		addDefaultFramework(config)
		if err := c.adaptSelector(config, kueue.Namespace); err != nil {
			return kueue, err
		}
		kueue.Settings = profile.Merge(map[string]any{"replaceConfig": true}, kueue.Settings)
	}
	kueue.Settings = profile.Merge(kueue.Settings, nil)
	kueue.Settings["config"] = profile.Merge(config, own)
	return kueue, nil
}

// Expect returns the component with the settings that an existing cluster should have if it runs the team's Configuration.
func (c *Config) Expect(kueue profile.Component) (profile.Component, error) {
	if c.File == nil {
		return kueue, nil
	}
	config, err := portable(c.File)
	kueue.Settings = profile.Merge(map[string]any{"config": config}, kueue.Settings)
	return kueue, err
}

// addDefaultFramework makes Kueue's default framework explicit. The default would be lost once another component adds to the list.
func addDefaultFramework(config map[string]any) {
	found, _, err := unstructured.NestedFieldNoCopy(config, "integrations", "frameworks")
	if list, isList := found.([]any); err == nil && (found == nil || isList && len(list) == 0) {
		integrations, _ := config["integrations"].(map[string]any)
		config["integrations"] = profile.Merge(integrations, map[string]any{"frameworks": []any{JobFramework}})
	}
}
