package manifests

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/seatrial-k8s/seatrial/internal/spec/helmrelease"
	"github.com/seatrial-k8s/seatrial/internal/spec/volcanoconfig"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// volcanoGroup is the API group of Volcano's queues.
const volcanoGroup = "scheduling.volcano.sh"

// takesAsVolcanoConfig reports whether a file is the configuration of Volcano's scheduler, or has values that hold it. If so, it keeps the text.
func (s *Set) takesAsVolcanoConfig(documents []*yamlfile.Node, file Path) (bool, error) {
	if s.repository == nil || slices.ContainsFunc(documents, isMeantAsObject) {
		return false, nil
	}
	values := yamlfile.Merge(documents...)
	text := volcanoconfig.InValues(values)
	if volcanoconfig.IsFileName(filepath.Base(file.OnDisk)) || values.Get("actions") != nil && values.Get("tiers") != nil {
		from, err := os.Open(file.OnDisk)
		if err != nil {
			return false, err
		}
		defer from.Close()
		data, err := yamlfile.ReadBytes(file.Shown, from)
		if err != nil {
			return false, err
		}
		text = yamlfile.NewText(yamlfile.Pos{File: file.Shown, Line: 1}, string(data))
		text.TextAt = text.Pos
	}
	if text == nil || s.skipsEncrypted(values) {
		return text != nil, nil
	}
	s.volcanoConfigs = append(s.volcanoConfigs, text)
	return true, nil
}

// mentionsVolcanoConfig reports whether a file that cannot be parsed was meant to hold the configuration. One that has its usual name is read as text instead.
func (s *Set) mentionsVolcanoConfig(file Path) bool {
	return s.repository != nil && !volcanoconfig.IsFileName(filepath.Base(file.OnDisk)) &&
		(mentions(file.OnDisk, "scheduler_config_override") || mentions(file.OnDisk, "actions:") && mentions(file.OnDisk, "tiers:"))
}

// addVolcanoConfigs adds a ConfigMap for each configuration of Volcano that no chart has rendered. As in Helm, the given values
// override those of a release, and these override its files.
func (s *Set) addVolcanoConfigs(releases []helmrelease.Release, given *yamlfile.Node) {
	var inline []*yamlfile.Node
	for _, release := range releases {
		if slices.ContainsFunc(s.charts, func(c foundChart) bool { return c.isChartOf(release) }) {
			continue
		}
		if text := volcanoconfig.InValues(release.Values); text != nil {
			inline = append(inline, text)
		}
	}
	texts := s.volcanoConfigs
	if len(inline) > 0 {
		texts = inline
	}
	if text := volcanoconfig.InValues(given); text != nil {
		texts, s.UsesValues = []*yamlfile.Node{text}, true
	}
	for _, text := range texts {
		s.Documents = append(s.Documents, volcanoconfig.ConfigMap(text))
	}
}
