package manifests

import (
	"path"
	"path/filepath"
	"slices"

	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// isKSOPS reports whether an entry of a kustomization's generators names a file for KSOPS, which decrypts Secrets.
func isKSOPS(kustomization, generator string) bool {
	folder := Path{OnDisk: filepath.Dir(kustomization)}
	return holds(folder, generator) && !isFolder(folder.join(generator)) && mentions(folder.join(generator).OnDisk, "kind: ksops")
}

// withoutPlugins removes Kueue's chart and the KSOPS generators from a kustomization. It returns data unchanged if it has neither, or is invalid.
func withoutPlugins(file string, data []byte) []byte {
	changed := false
	edited, err := editYAML(data, func(kustomization map[string]any) {
		for _, key := range []string{"helmCharts", "generators"} {
			list, _ := kustomization[key].([]any)
			kept := slices.DeleteFunc(slices.Clone(list), func(item any) bool {
				chart, _ := item.(map[string]any)
				generator, _ := item.(string)
				return chart["name"] == "kueue" || isKSOPS(file, generator)
			})
			if len(kept) < len(list) {
				kustomization[key], changed = kept, true
			}
		}
		// Add a field that changes nothing, because kustomize rejects an empty kustomization.
		if changed && kustomization["generatorOptions"] == nil {
			kustomization["generatorOptions"] = map[string]any{}
		}
	})
	if err != nil || !changed {
		return data
	}
	return edited
}

// readPlugins handles what withoutPlugins has removed from a kustomization. It warns about the generators, and keeps the values of Kueue's chart.
func (s *Set) readPlugins(file Path, kustomization *yamlfile.Node) error {
	for _, generator := range kustomization.Get("generators").List() {
		if isKSOPS(file.OnDisk, generator.Text()) {
			name := file.join("../" + generator.Text()).Shown
			s.warnf(path.Join("encrypted", name), generator.Pos, "the Secrets of %s were left out, because SOPS has encrypted them", name)
		}
	}
	for _, chart := range kustomization.Get("helmCharts").List() {
		if chart.Get("name").Text() != "kueue" {
			continue
		}
		var values *yamlfile.Node
		for _, layer := range append([]*yamlfile.Node{chart.Get("valuesFile"), chart.Get("valuesInline")}, chart.Get("additionalValuesFiles").List()...) {
			if name := layer.Text(); name != "" {
				var err error
				if layer, err = s.parseMerged(file.join("../" + name)); err != nil {
					return err
				}
			}
			values = yamlfile.Merge(values, layer)
		}
		s.values = append(s.values, values)
	}
	return nil
}
