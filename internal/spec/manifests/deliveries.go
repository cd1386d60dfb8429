package manifests

import (
	"cmp"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// delivery describes how its owner applies a folder. The owner is a Flux Kustomization, or an Argo CD Application, which has a delivery for each source.
type delivery struct {
	owner *yamlfile.Node
	// path is the folder, relative to the root of a repository. Where that root lies on disk is unknown.
	path *yamlfile.Node
	// edits are the fields that the controller writes into the folder's kustomization.
	edits *yamlfile.Node
	// namespace is the default for objects without a namespace. metadata has labels and annotations for all objects. Both may be nil.
	namespace, metadata *yamlfile.Node
	// variables is nil unless the owner has postBuild.
	variables map[string]string
	// unknown are the fields that would change the objects, but that Seatrial does not support.
	unknown []yamlfile.Field
}

func (d *delivery) changesObjects() bool {
	return len(d.edits.Fields) > 0 || d.namespace != nil || d.metadata != nil
}

func isKind(document *yamlfile.Node, group, kind string) bool {
	return document.Get("kind").Text() == kind && groupOf(document) == group
}

func isEmpty(node *yamlfile.Node) bool {
	return node.Text() == "" && len(node.List()) == 0 && len(node.Entries()) == 0
}

// deliveriesOf returns the deliveries that a document describes. It looks up referenced ConfigMaps among the documents in all.
func deliveriesOf(owner *yamlfile.Node, all []*yamlfile.Node) (deliveries []*delivery) {
	spec := owner.Get("spec")
	if isKind(owner, fluxGroup, "Kustomization") {
		d := &delivery{owner: owner, path: spec.Get("path"), edits: yamlfile.NewMap(owner.Pos), metadata: spec.Get("commonMetadata"), variables: postBuildVariables(owner, all)}
		for _, field := range spec.Entries() {
			switch field.Key {
			case "targetNamespace", "patches", "namePrefix", "nameSuffix", "components", "images", "patchesStrategicMerge", "patchesJson6902":
				d.take(field)
			}
		}
		return []*delivery{d}
	}
	for _, source := range sourcesOfApplication(spec) {
		d := &delivery{owner: owner, path: source.Get("path"), edits: yamlfile.NewMap(owner.Pos)}
		if namespace := spec.Get("destination", "namespace"); !isEmpty(namespace) {
			d.namespace = namespace
		}
		for _, field := range source.Get("kustomize").Entries() {
			// Argo CD's images field has a different format from kustomize's, so it cannot be passed on.
			if field.Key == "images" {
				d.unknown = append(d.unknown, field)
			} else {
				d.take(field)
			}
		}
		for _, field := range slices.Concat(source.Entries(), source.Get("directory").Entries()) {
			if field.Key == "plugin" || slices.Contains([]string{"include", "exclude", "jsonnet"}, field.Key) && !isEmpty(field.Value) {
				d.unknown = append(d.unknown, field)
			}
		}
		deliveries = append(deliveries, d)
	}
	return deliveries
}

// sourcesOfApplication returns the sources that name a folder.
func sourcesOfApplication(spec *yamlfile.Node) []*yamlfile.Node {
	return slices.DeleteFunc(append([]*yamlfile.Node{spec.Get("source")}, spec.Get("sources").List()...), func(source *yamlfile.Node) bool {
		return source.Get("path") == nil || source.Get("chart") != nil
	})
}

// take records one of the kustomize options of Flux or Argo CD in edits, or in unknown if it is not supported.
func (d *delivery) take(field yamlfile.Field) {
	if isEmpty(field.Value) {
		return
	}
	switch field.Key {
	case "targetNamespace":
		d.edits.Set("namespace", field.Value)
	case "namespace", "patches", "namePrefix", "nameSuffix", "components", "images", "commonLabels", "commonAnnotations":
		d.edits.Set(field.Key, field.Value)
	case "version", "forceCommonLabels", "forceCommonAnnotations":
		// These change no object.
	default:
		d.unknown = append(d.unknown, field)
	}
}

// deliver applies the edits of the Flux Kustomizations and Argo CD Applications in the set. If several of them apply an object, each gets its own copy.
func (s *Set) deliver() error {
	// One Kustomization or Application may patch another or fill in its variables, so repeat until the deliveries stop changing.
	const maxDepth = 8
	originals, warnings := s.Documents, slices.Clip(s.Warnings)
	deliveries := s.newDeliveries()
	for range maxDepth {
		s.Documents, s.Warnings = originals, warnings
		err := s.applyDeliveries(deliveries)
		next := s.newDeliveries()
		if slices.EqualFunc(deliveries, next, func(a, b *delivery) bool { return equal(a.owner, b.owner) && maps.Equal(a.variables, b.variables) }) {
			for _, d := range deliveries {
				s.owners.Insert(d.owner.Pos)
			}
			return err
		}
		if deliveries = next; len(next) == 0 {
			return err
		}
	}
	return deliveries[0].owner.Errorf("the Kustomizations or Applications change one another more than %d levels deep", maxDepth)
}

// newDeliveries returns the deliveries that deliver has not yet applied.
func (s *Set) newDeliveries() (deliveries []*delivery) {
	flux := readFluxKustomizations(s.Documents)
	for _, document := range s.Documents {
		if !isKind(document, fluxGroup, "Kustomization") && !isKind(document, argoGroup, "Application") || s.owners.Has(document.Pos) {
			continue
		}
		for _, owner := range s.withKnownVariables(document, flux) {
			deliveries = append(deliveries, deliveriesOf(owner, s.Documents)...)
		}
	}
	return deliveries
}

func (s *Set) applyDeliveries(deliveries []*delivery) (err error) {
	// Skip a chart's objects, because they belong to its release. Skip Kueue's Configuration, because kustomize rejects an object without a name.
	candidates := slices.DeleteFunc(slices.Clone(s.Documents), func(document *yamlfile.Node) bool {
		return s.isChart(s.origins[document]) || document.Get("metadata") == nil || s.deliveredBy[document] != nil
	})
	var folders []string
	var lost []*delivery
	byFolder := map[string][]*delivery{}
	for _, d := range deliveries {
		s.warnAboutUnknown(d)
		if folder := s.folderOf(d); folder == "" {
			lost = append(lost, d)
		} else if byFolder[folder] = append(byFolder[folder], d); len(byFolder[folder]) == 1 {
			folders = append(folders, folder)
		}
	}
	// Sort the longest paths first, because an object belongs to the deepest folder that contains it.
	slices.SortStableFunc(folders, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	for _, folder := range folders {
		var objects []*yamlfile.Node
		objects, candidates = s.split(candidates, folder)
		if !slices.ContainsFunc(byFolder[folder], (*delivery).changesObjects) {
			continue
		}
		var results []*yamlfile.Node
		for _, d := range byFolder[folder] {
			if len(objects) == 0 {
				if len(d.edits.Fields) > 0 || !s.isChart(folder) {
					s.warnAboutNoObjects(d, nil)
				}
				continue
			}
			changed, problem := s.apply(d, s.shown(folder), objects)
			results, err = append(results, changed...), cmp.Or(err, problem)
		}
		if len(objects) > 0 {
			first := slices.Index(s.Documents, objects[0])
			rest := slices.DeleteFunc(slices.Clone(s.Documents[first:]), func(document *yamlfile.Node) bool { return slices.Contains(objects, document) })
			s.Documents = slices.Concat(s.Documents[:first], results, rest)
		}
	}
	for _, d := range lost {
		s.warnAboutNoObjects(d, candidates)
	}
	return err
}

func (s *Set) isChart(folder string) bool {
	return slices.ContainsFunc(s.charts, func(c foundChart) bool { return c.OnDisk == folder })
}

func isWithin(name, folder string) bool {
	return name == folder || Path{OnDisk: name}.isInside(Path{OnDisk: folder})
}

// split separates the objects of a folder from the others. If the folder is a kustomization that was built, only the output of that build is inside.
func (s *Set) split(documents []*yamlfile.Node, folder string) (inside, outside []*yamlfile.Node) {
	isBuilt := slices.ContainsFunc(documents, func(document *yamlfile.Node) bool { return s.origins[document] == folder })
	for _, document := range documents {
		if origin := s.origins[document]; origin == folder || !isBuilt && isWithin(origin, folder) {
			inside = append(inside, document)
		} else {
			outside = append(outside, document)
		}
	}
	return inside, outside
}

// folderOf returns the folder that a delivery's path names, or "". It looks for the repository's root above the owner's file, then at or above each named path.
func (s *Set) folderOf(d *delivery) string {
	inRepository := path.Clean("/" + d.path.Text())
	// The path "/" would match any folder, so accept it only for flux-system. That source, which Flux bootstraps, is known to be this repository.
	if inRepository == "/" && d.owner.Get("spec", "sourceRef", "name").Text() != "flux-system" {
		return ""
	}
	origin := s.origins[d.owner]
	for _, start := range append([]Path{{OnDisk: origin}}, s.named...) {
		for top := start; top.OnDisk != filepath.Dir(top.OnDisk); top = top.join("..") {
			isTop := holds(top, ".git")
			if inRepository == "/" && !isTop && slices.ContainsFunc(s.named, func(named Path) bool { return !isWithin(named.OnDisk, top.OnDisk) }) {
				continue
			}
			if folder := top.join(inRepository); isFolder(folder) && slices.ContainsFunc(s.named, func(named Path) bool {
				return isWithin(folder.OnDisk, named.OnDisk) || isWithin(named.OnDisk, folder.OnDisk)
			}) {
				return folder.OnDisk
			}
			if isTop {
				break
			}
		}
	}
	return ""
}

// shown returns the Path of a folder. Its name in messages begins with one of the paths that the user gave.
func (s *Set) shown(folder string) Path {
	named := s.named[max(0, slices.IndexFunc(s.named, func(named Path) bool { return isWithin(folder, named.OnDisk) }))]
	if relative, err := filepath.Rel(named.OnDisk, folder); err == nil {
		return named.join(filepath.ToSlash(relative))
	}
	return Path{OnDisk: folder, Shown: folder}
}

// apply returns copies of a folder's objects with a delivery's changes. If it returns an error, the copies lack the changes that kustomize makes.
func (s *Set) apply(d *delivery, folder Path, objects []*yamlfile.Node) ([]*yamlfile.Node, error) {
	results, err := s.edit(d, folder, objects)
	for _, document := range results {
		s.origins[document], s.deliveredBy[document] = cmp.Or(s.origins[document], folder.OnDisk), d
		metadata := document.Get("metadata")
		if isClusterWide(document) {
			// Kustomize adds a namespace to cluster-scoped custom resources. Remove it, so that an object that several folders share stays one object.
			metadata.Remove("namespace")
		} else if d.namespace != nil && metadata.IsMap() && isEmpty(metadata.Get("namespace")) {
			metadata.Set("namespace", d.namespace.Clone())
		}
		for _, key := range []string{"labels", "annotations"} {
			if common := d.metadata.Get(key); common.IsMap() && metadata.IsMap() {
				metadata.Set(key, yamlfile.Merge(metadata.Get(key), common))
			}
		}
	}
	return results, err
}

func (s *Set) warnNotApplied(owner *yamlfile.Node, field string, at yamlfile.Pos, reason string) {
	name, id := nameOf(owner)
	s.warnf(path.Join("not-applied", id, field), at, "the field %s of the %s was not applied, because %s", field, name, reason)
}

const checkTheOutput = "; the cluster may get other objects than were checked, so check the rendered ones"

func (s *Set) warnAboutUnknown(d *delivery) {
	for _, field := range d.unknown {
		s.warnNotApplied(d.owner, field.Key, field.Pos, "Seatrial does not support it"+checkTheOutput)
	}
}

// warnAboutNoObjects warns that a delivery's changes were not checked. Nearly every Application sets a namespace, so a namespace
// alone causes a warning only if one of the other objects is a LocalQueue without one.
func (s *Set) warnAboutNoObjects(d *delivery, others []*yamlfile.Node) {
	if len(d.edits.Fields) > 0 || d.metadata != nil || d.namespace != nil && slices.ContainsFunc(others, func(document *yamlfile.Node) bool {
		return document.Get("kind").Text() == "LocalQueue" && isEmpty(document.Get("metadata", "namespace"))
	}) {
		s.warnNotApplied(d.owner, "path", cmp.Or(d.path, d.owner).Pos, "no objects of its own were found at "+cmp.Or(d.path.Text(), "./")+", so its changes to them were not checked")
	}
}

// warnAboutUndelivered warns about ApplicationSets, whose generators are not run, and about the post-renderers of charts that were not rendered.
func (s *Set) warnAboutUndelivered() {
	for _, document := range s.Documents {
		spec := document.Get("spec")
		if isKind(document, argoGroup, "ApplicationSet") && len(sourcesOfApplication(spec.Get("template", "spec"))) > 0 {
			at, _ := document.Find("spec.generators")
			s.warnNotApplied(document, "generators", at, "Seatrial runs no generator; the objects of its folders were read without its namespaces and patches")
		}
		if renderers := spec.Get("postRenderers"); strings.HasPrefix(groupOf(document), "helm.") && !isEmpty(renderers) && !s.postRendered.Has(renderers.Pos) {
			at, _ := document.Find("spec.postRenderers")
			s.warnNotApplied(document, "postRenderers", at, "its chart is not among the files"+checkTheOutput)
		}
	}
}
