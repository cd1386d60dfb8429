// Package volcanoconfig finds the configuration of Volcano's scheduler among a team's files.
package volcanoconfig

import (
	"cmp"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// FileName is the key of the configuration in the scheduler's ConfigMap.
const FileName = "volcano-scheduler.conf"

// IsFileName reports whether a file or a key is named as the configuration usually is. Volcano's chart keeps the name of the file that it is given.
func IsFileName(name string) bool {
	return strings.HasPrefix(name, "volcano-scheduler") && strings.HasSuffix(name, ".conf")
}

// IsEntry reports whether an entry of a ConfigMap is the configuration. That of Volcano's agent scheduler has the same format.
func IsEntry(key, text string) bool {
	var config struct{ Actions, Tiers any }
	return IsFileName(key) || !strings.Contains(key, "agent") && yaml.Unmarshal([]byte(text), &config) == nil && config.Actions != nil && config.Tiers != nil
}

// Holds reports whether a document is a ConfigMap that has the configuration.
func Holds(document *yamlfile.Node) bool {
	for _, entry := range document.Get("data").Entries() {
		if document.Get("kind").Text() == "ConfigMap" && IsEntry(entry.Key, entry.Value.Text()) {
			return true
		}
	}
	return false
}

// InValues returns the configuration in the values of Volcano's chart, or of a chart that depends on it. It returns nil if they have none.
func InValues(values *yamlfile.Node) *yamlfile.Node {
	text := cmp.Or(values.Get("volcano"), values).Get("custom", "scheduler_config_override")
	// The chart uses its own configuration in place of an empty one.
	if text.IsNull() || text.IsQuoted() && text.Text() == "" {
		return nil
	}
	return text
}

// ConfigMap wraps a configuration's text as the chart would. It has no name, so that it cannot collide with one that the files have.
func ConfigMap(text *yamlfile.Node) *yamlfile.Node {
	document, metadata, data := yamlfile.NewMap(text.Pos), yamlfile.NewMap(text.Pos), yamlfile.NewMap(text.Pos)
	metadata.Set("generateName", yamlfile.NewText(text.Pos, "volcano-scheduler-"))
	data.Set(FileName, text)
	document.Set("apiVersion", yamlfile.NewText(text.Pos, "v1"))
	document.Set("kind", yamlfile.NewText(text.Pos, "ConfigMap"))
	document.Set("metadata", metadata)
	document.Set("data", data)
	return document
}
