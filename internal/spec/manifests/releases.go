package manifests

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/spec/helmrelease"
	"github.com/seatrial-k8s/seatrial/internal/spec/kueueconfig"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// installation is one way in which a chart is rendered.
type installation struct {
	// release is empty unless Flux or Argo CD installs the chart.
	release helmrelease.Release
	// files are the release's ValueFiles.
	files []Path
}

func releasesIn(documents []*yamlfile.Node) (releases []helmrelease.Release) {
	for _, document := range documents {
		releases = append(releases, helmrelease.In(document, documents)...)
	}
	return releases
}

// endsWith reports whether p ends with a path inside a repository. Only the end can be compared, because the repository's root is unknown.
func (p Path) endsWith(inRepository string) bool {
	inRepository = path.Clean("/" + inRepository)
	return inRepository != "/" && strings.HasSuffix(filepath.ToSlash(p.OnDisk), inRepository)
}

func (p Path) isChartOf(release helmrelease.Release) bool {
	return release.InGit && p.endsWith(release.Chart)
}

// installationsOf returns one installation for each release of a chart. A chart without any is rendered once, on its own.
func (s *Set) installationsOf(c *chart, releases []helmrelease.Release) (all []installation, _ error) {
	for _, release := range releases {
		if !c.isChartOf(release) {
			continue
		}
		if release.Err != nil {
			return nil, release.Err
		}
		each := installation{release: release}
		top := c.join(strings.Repeat("../", strings.Count(path.Clean("/"+release.Chart), "/")))
		for _, name := range release.ValueFiles {
			file := c.join(name.Text())
			if path.IsAbs(name.Text()) {
				file = top.join(name.Text())
			}
			if values, err := s.parseMerged(file); !holds(file, ".") || err == nil && isEncrypted(values) {
				release.Unread = append(release.Unread, name)
			} else {
				each.files = append(each.files, file)
			}
		}
		s.warnAboutUnread(release)
		all = append(all, each)
	}
	if len(all) == 0 {
		return []installation{{}}, nil
	}
	return all, nil
}

// mergeKueueValues merges the values files that a release of Kueue's chart names, in the release's order. Each file holds only a part of the values.
func (s *Set) mergeKueueValues(releases []helmrelease.Release) {
	var layered []*yamlfile.Node
	parts := map[*yamlfile.Node]bool{}
	for _, release := range releases {
		if !kueueconfig.IsChart(release) || slices.ContainsFunc(s.charts, func(c foundChart) bool { return c.isChartOf(release) }) {
			continue
		}
		var merged *yamlfile.Node
		for _, name := range release.ValueFiles {
			if i := slices.IndexFunc(s.values, func(values *yamlfile.Node) bool { return Path{OnDisk: s.origins[values]}.endsWith(name.Text()) }); i >= 0 {
				merged, parts[s.values[i]] = yamlfile.Merge(merged, s.values[i]), true
			} else if !slices.ContainsFunc(s.Files, func(file Path) bool { return file.endsWith(name.Text()) }) {
				release.Unread = append(release.Unread, name)
			}
		}
		if merged != nil {
			layered = append(layered, merged)
		}
		s.warnAboutUnread(release)
	}
	s.values = append(slices.DeleteFunc(s.values, func(values *yamlfile.Node) bool { return parts[values] }), layered...)
}

func (s *Set) warnAboutUnread(release helmrelease.Release) {
	for _, source := range release.Unread {
		s.warnf(path.Join("values-not-read", release.Name), source.Pos, "the values in %s were not read, so the release %s was taken without them; seatrial check takes them with --values", strings.TrimPrefix(source.Text(), "/"), release.Name)
	}
}
