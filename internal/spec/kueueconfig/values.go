package kueueconfig

import (
	"path"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/spec/helmrelease"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// valuesKind is the kind of the documents that FromValues makes.
const valuesKind = "ChartValues"

// The paths of the Configuration and the feature gates in the values of Kueue's chart.
var (
	filePath  = []string{"managerConfig", "controllerManagerConfigYaml"}
	gatesPath = []string{"controllerManager", gatesKey}
)

// FromValues wraps a chart's values in a document that Find can read. It returns nil if the values do not configure Kueue. mayBeKueueChart is false
// if the values are known to be for another chart. That chart may still have Kueue's chart as a dependency.
func FromValues(values *yamlfile.Node, mayBeKueueChart bool) *yamlfile.Node {
	if found, err := inValues(values, mayBeKueueChart, ""); err == nil && len(found) == 0 {
		return nil
	}
	document := yamlfile.NewMap(values.Pos)
	document.Set("apiVersion", yamlfile.NewText(values.Pos, Group+"/helm"))
	document.Set("kind", yamlfile.NewText(values.Pos, valuesKind))
	document.Set("values", values)
	return document
}

// inValues looks for Kueue's configuration at the top level of the values, and under the name of each dependency.
func inValues(values *yamlfile.Node, isKueueChart bool, namespace string) (found []Config, _ error) {
	charts := []yamlfile.Field{{Value: values}}
	if isKueueChart {
		charts[0].Key = "kueue"
	}
	for _, chart := range append(charts, values.Entries()...) {
		config := Config{Namespace: namespace}
		// Check the API group, because other charts, such as JobSet's, keep their own Configuration under the same keys.
		switch text := chart.Value.Get(filePath...); {
		case strings.Contains(text.Text(), Group), chart.Key == "kueue" && text.Text() != "" && !strings.Contains(text.Text(), "apiVersion"):
			var err error
			if config.File, err = text.Embedded(); err != nil {
				return nil, err
			}
		case text.IsMap() && groupOf(text) == Group:
			return nil, text.Errorf("Kueue's chart takes %s as text, so it needs a | after its colon", filePath[1])
		case chart.Key != "kueue" || text.Text() != "":
			continue
		}
		for _, gate := range chart.Value.Get(gatesPath...).List() {
			if gate.Get("name") != nil {
				config.Gates = withGate(config.Gates, gate.Pos, gate.Get("name").Text(), gate.Get("enabled").Text())
			}
		}
		if config.File != nil || config.Gates != nil {
			found = append(found, config)
		}
	}
	return found, nil
}

// IsChart guesses from a release's name and chart whether it installs Kueue's own chart.
func IsChart(release helmrelease.Release) bool {
	return path.Base(release.Chart) == "kueue" || release.Name == "kueue" && !release.InGit
}

func inReleases(releases []helmrelease.Release) (found []Config, _ error) {
	for _, release := range releases {
		if release.Err != nil && IsChart(release) {
			return nil, release.Err
		}
		configs, err := inValues(release.Values, IsChart(release), release.Namespace)
		if err != nil {
			return nil, err
		}
		found = append(found, configs...)
	}
	return found, nil
}
