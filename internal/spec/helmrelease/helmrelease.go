// Package helmrelease reads the charts and values from Flux HelmReleases and Argo CD Applications.
package helmrelease

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// Release is a HelmRelease, or one source of an Application.
type Release struct {
	yamlfile.Pos
	// Document is the HelmRelease. It is nil for an Application.
	Document        *yamlfile.Node
	Name, Namespace string
	// Chart is the chart's name, or its path in a Git repository if InGit is set.
	Chart string
	InGit bool
	// ValueFiles are files of values, which Values overrides. A path that begins with / is relative to the repository. Other paths are relative to the chart.
	ValueFiles []*yamlfile.Node
	Values     *yamlfile.Node
	// Unread names the sources of values that could not be read, because they are not among the documents or are templates.
	Unread []*yamlfile.Node
	// Err is set if some values are not valid YAML.
	Err error
}

// In returns the releases that a document describes. It looks up referenced ConfigMaps among the documents in all.
func In(document *yamlfile.Node, all []*yamlfile.Node) []Release {
	group, _, _ := strings.Cut(document.Get("apiVersion").Text(), "/")
	switch document.Get("kind").Text() + "." + group {
	case "HelmRelease.helm.toolkit.fluxcd.io":
		return []Release{ofFlux(document, all)}
	case "Application.argoproj.io":
		return ofArgo(document)
	case "ApplicationSet.argoproj.io":
		releases := ofArgo(document.Get("spec", "template"))
		for i, release := range releases {
			if release.Values.Any(isTemplate) || release.Err != nil {
				releases[i].Values, releases[i].Err = nil, nil
				releases[i].Unread = append(release.Unread, yamlfile.NewText(release.Pos, "a template"))
			}
		}
		return releases
	}
	return nil
}

func isTemplate(node *yamlfile.Node) bool { return strings.Contains(node.Text(), "{{") }

// ofFlux merges the values in Flux's order: valuesFrom, then values, then the entries of valuesFrom that have a targetPath.
func ofFlux(document *yamlfile.Node, all []*yamlfile.Node) Release {
	metadata, spec := document.Get("metadata"), document.Get("spec")
	chart := spec.Get("chart", "spec")
	r := Release{
		Pos: document.Pos, Name: cmp.Or(spec.Get("releaseName"), metadata.Get("name")).Text(), Namespace: cmp.Or(spec.Get("targetNamespace"), metadata.Get("namespace")).Text(),
		Chart: cmp.Or(chart.Get("chart"), spec.Get("chartRef", "name")).Text(), InGit: slices.Contains([]string{"GitRepository", "Bucket"}, chart.Get("sourceRef", "kind").Text()),
	}
	r.Document = document
	if target := spec.Get("targetNamespace").Text(); target != "" && spec.Get("releaseName") == nil {
		r.Name = target + "-" + r.Name
	}
	for _, file := range chart.Get("valuesFiles").List() {
		// For a chart from Git, the files are relative to the repository. For a packaged chart they are in the archive, which is not available.
		if r.InGit {
			r.ValueFiles = append(r.ValueFiles, yamlfile.NewText(file.Pos, "/"+file.Text()))
		}
	}
	references := spec.Get("valuesFrom").List()
	for _, reference := range references {
		if text := referredBy(reference, metadata.Get("namespace").Text(), all); text == nil {
			r.Unread = append(r.Unread, yamlfile.NewText(reference.Pos, "the "+reference.Get("kind").Text()+" "+reference.Get("name").Text()))
		} else if reference.Get("targetPath") == nil {
			values, err := text.Embedded()
			r.Values, r.Err = yamlfile.Merge(r.Values, values), cmp.Or(r.Err, err)
		}
	}
	r.Values = yamlfile.Merge(r.Values, spec.Get("values"))
	for _, reference := range references {
		if text, target := referredBy(reference, metadata.Get("namespace").Text(), all), reference.Get("targetPath").Text(); text != nil && target != "" {
			r.Values = set(r.Values, target, inferType(text))
		}
	}
	return r
}

// referredBy returns the text that an entry of valuesFrom refers to, or nil.
func referredBy(reference *yamlfile.Node, namespace string, all []*yamlfile.Node) *yamlfile.Node {
	return ConfigMapData(reference, namespace, all).Get(cmp.Or(reference.Get("valuesKey").Text(), "values.yaml"))
}

// ConfigMapData returns the data of the ConfigMap that one of Flux's references names, or nil. An empty namespace matches any.
// It never reads a Secret, because its content must not reach a report.
func ConfigMapData(reference *yamlfile.Node, namespace string, all []*yamlfile.Node) *yamlfile.Node {
	for _, document := range all {
		own, name := document.Get("metadata", "namespace").Text(), document.Get("metadata", "name").Text()
		if reference.Get("kind").Text() == "ConfigMap" && document.Get("kind").Text() == "ConfigMap" &&
			name == reference.Get("name").Text() && (own == namespace || own == "" || namespace == "") {
			return document.Get("data")
		}
	}
	return nil
}

// ofArgo reads an Application. In Argo CD, valuesObject replaces values, and parameters override both.
func ofArgo(application *yamlfile.Node) (releases []Release) {
	spec := application.Get("spec")
	for _, source := range append([]*yamlfile.Node{spec.Get("source")}, spec.Get("sources").List()...) {
		if source == nil {
			continue
		}
		helm := source.Get("helm")
		r := Release{
			Pos: source.Pos, Name: cmp.Or(helm.Get("releaseName"), application.Get("metadata", "name")).Text(), Namespace: spec.Get("destination", "namespace").Text(),
			Chart: cmp.Or(source.Get("chart"), source.Get("path")).Text(), InGit: source.Get("chart") == nil, Values: helm.Get("valuesObject").Clone(),
		}
		if address := source.Get("repoURL").Text(); r.InGit && strings.HasPrefix(address, "oci://") {
			r.Chart, r.InGit = address, false
		}
		for _, file := range helm.Get("valueFiles").List() {
			// $NAME refers to the root of another source's repository.
			if name, inside, _ := strings.Cut(file.Text(), "/"); strings.HasPrefix(name, "$") {
				file = yamlfile.NewText(file.Pos, "/"+inside)
			}
			r.ValueFiles = append(r.ValueFiles, file)
		}
		if text := helm.Get("values"); r.Values == nil && text != nil {
			r.Values, r.Err = text.Embedded()
		}
		for _, parameter := range helm.Get("parameters").List() {
			if value := parameter.Get("value"); value != nil && parameter.Get("forceString").Text() == "true" {
				r.Values = set(r.Values, parameter.Get("name").Text(), value)
			} else if value != nil {
				r.Values = set(r.Values, parameter.Get("name").Text(), inferType(value))
			}
		}
		releases = append(releases, r)
	}
	return releases
}

var (
	wholeOrBoolean = regexp.MustCompile(`^(-?[1-9]\d{0,17}|0|true|false)$`)
	// firstStep matches the first index or key of a path for Helm's --set. A backslash escapes a dot in a key.
	firstStep = regexp.MustCompile(`^(?:\[(\d{1,4})\]|\.?((?:\\.|[^.\[\\])+))`)
)

// inferType returns the value with the type that Helm's --set would give it.
func inferType(value *yamlfile.Node) *yamlfile.Node {
	if wholeOrBoolean.MatchString(value.Text()) {
		return yamlfile.NewPlain(value.Pos, value.Text())
	}
	return value
}

// set writes a value at a path such as teams[0].name, and returns the changed node.
func set(node *yamlfile.Node, path string, value *yamlfile.Node) *yamlfile.Node {
	step := firstStep.FindStringSubmatch(path)
	if step == nil {
		return value
	}
	rest := path[len(step[0]):]
	if key := strings.ReplaceAll(step[2], `\`, ""); step[1] == "" {
		if !node.IsMap() {
			node = yamlfile.NewMap(value.Pos)
		}
		node.Set(key, set(node.Get(key), rest, value))
		return node
	}
	if !node.IsList() {
		node = yamlfile.NewList(value.Pos)
	}
	index, _ := strconv.Atoi(step[1])
	for len(node.Items) <= index {
		node.Items = append(node.Items, yamlfile.NewPlain(value.Pos, "null"))
	}
	node.Items[index] = set(node.Items[index], rest, value)
	return node
}
