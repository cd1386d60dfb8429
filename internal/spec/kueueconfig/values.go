package kueueconfig

import (
	"path"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/spec/helmrelease"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// valuesKind is the kind of the documents that FromValues makes.
const valuesKind = "ChartValues"

// These are the places in the values of Kueue's chart.
var (
	filePath  = []string{"managerConfig", "controllerManagerConfigYaml"}
	gatesPath = []string{"controllerManager", gatesKey}
)

// FromValues wraps a chart's values in a document in which Find looks. It returns nil if they say nothing of how Kueue runs.
// mayBeKueues is false if they are known to be for another chart, which may still have Kueue's as a dependency.
func FromValues(values *yamlfile.Node, mayBeKueues bool) *yamlfile.Node {
	if found, err := inValues(values, mayBeKueues, ""); err == nil && len(found) == 0 {
		return nil
	}
	document := yamlfile.NewMap(values.Pos)
	document.Set("apiVersion", yamlfile.NewText(values.Pos, Group+"/helm"))
	document.Set("kind", yamlfile.NewText(values.Pos, valuesKind))
	document.Set("values", values)
	return document
}

// inValues looks at the top of the values, and under the name of each dependency.
func inValues(values *yamlfile.Node, isKueues bool, namespace string) (found []Config, _ error) {
	charts := []yamlfile.Field{{Value: values}}
	if isKueues {
		charts[0].Key = "kueue"
	}
	for _, chart := range append(charts, values.Entries()...) {
		config := Config{Namespace: namespace}
		// The charts of JobSet and others have the same keys, with a Configuration of their own group.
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

// IsChart reports whether a release is of Kueue's own chart, as far as its names tell.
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
