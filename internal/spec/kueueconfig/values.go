package kueueconfig

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

const (
	fluxGroup = "helm.toolkit.fluxcd.io"
	// valuesKind is the kind of the documents that FromValues makes.
	valuesKind = "ChartValues"
)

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

func installsKueue(release *yamlfile.Node) bool {
	chart := cmp.Or(release.Get("spec", "chart", "spec", "chart"), release.Get("spec", "chartRef", "name"))
	return slices.Contains([]string{"kueue", "kueue-chart"}, path.Base(chart.Text())) || release.Get("metadata", "name").Text() == "kueue"
}

// inHelmRelease merges a release's values in Flux's order: valuesFrom, then values, then what has a targetPath.
func inHelmRelease(release *yamlfile.Node, all []*yamlfile.Node) ([]Config, error) {
	var layers, targeted []*yamlfile.Node
	for _, reference := range release.Get("spec", "valuesFrom").List() {
		text := referredBy(release, reference, all)
		if target := reference.Get("targetPath").Text(); text != nil && target != "" {
			targeted = append(targeted, nested(target, text))
		} else if text != nil {
			values, err := text.Embedded()
			if err != nil && installsKueue(release) {
				return nil, err
			}
			layers = append(layers, values)
		}
	}
	values := yamlfile.Merge(slices.Concat(layers, []*yamlfile.Node{release.Get("spec", "values")}, targeted)...)
	return inValues(values, installsKueue(release), cmp.Or(release.Get("spec", "targetNamespace"), release.Get("metadata", "namespace")).Text())
}

// referredBy returns the text that an entry of valuesFrom names, or nil. It reads no Secret, whose content must not reach a report.
func referredBy(release, reference *yamlfile.Node, all []*yamlfile.Node) *yamlfile.Node {
	namespace := release.Get("metadata", "namespace").Text()
	for _, document := range all {
		metadata := document.Get("metadata")
		own := metadata.Get("namespace").Text()
		if reference.Get("kind").Text() == "ConfigMap" && document.Get("kind").Text() == "ConfigMap" &&
			metadata.Get("name").Text() == reference.Get("name").Text() && (own == namespace || own == "" || namespace == "") {
			return document.Get("data", cmp.Or(reference.Get("valuesKey").Text(), "values.yaml"))
		}
	}
	return nil
}

// UnreadValues returns the entries of valuesFrom, in releases of Kueue's chart, whose values are not among the documents.
func UnreadValues(documents []*yamlfile.Node) (references []*yamlfile.Node) {
	for _, release := range documents {
		if groupOf(release) != fluxGroup || !installsKueue(release) {
			continue
		}
		for _, reference := range release.Get("spec", "valuesFrom").List() {
			if referredBy(release, reference, documents) == nil {
				references = append(references, reference)
			}
		}
	}
	return references
}

// nested returns maps that lead along a dotted path to a value.
func nested(dotted string, value *yamlfile.Node) *yamlfile.Node {
	for _, key := range slices.Backward(strings.Split(dotted, ".")) {
		outer := yamlfile.NewMap(value.Pos)
		outer.Set(key, value)
		value = outer
	}
	return value
}

// inApplication reads the Helm values in the spec of an Argo CD Application. There, valuesObject replaces values, and parameters come last.
func inApplication(spec *yamlfile.Node) (found []Config, _ error) {
	namespace := spec.Get("destination", "namespace").Text()
	for _, source := range append([]*yamlfile.Node{spec.Get("source")}, spec.Get("sources").List()...) {
		isKueues := path.Base(cmp.Or(source.Get("chart"), source.Get("path")).Text()) == "kueue" || strings.HasSuffix(source.Get("repoURL").Text(), "/charts/kueue")
		values := source.Get("helm", "valuesObject")
		if text := source.Get("helm", "values"); values == nil && text != nil {
			var err error
			if values, err = text.Embedded(); err != nil && isKueues {
				return nil, err
			}
		}
		configs, err := inValues(withParameters(values, source.Get("helm", "parameters").List()), isKueues, namespace)
		if err != nil {
			return nil, err
		}
		found = append(found, configs...)
	}
	return found, nil
}

// withParameters sets values as Helm's --set does. Of lists it knows only that of the gates, as in featureGates[0].name.
func withParameters(values *yamlfile.Node, parameters []*yamlfile.Node) *yamlfile.Node {
	lists := map[string]*yamlfile.Node{}
	for _, parameter := range parameters {
		name, value := parameter.Get("name").Text(), parameter.Get("value")
		if value == nil {
			continue
		}
		list, item, isInList := strings.Cut(name, "[")
		if !isInList {
			values = yamlfile.Merge(values, nested(name, value))
			continue
		}
		text, key, _ := strings.Cut(item, "].")
		index, err := strconv.Atoi(text)
		if err != nil || !strings.HasSuffix(list, gatesKey) {
			continue
		}
		if lists[list] == nil {
			lists[list] = cmp.Or(values.Get(strings.Split(list, ".")...).Clone(), yamlfile.NewList(value.Pos))
		}
		gates := lists[list]
		for len(gates.Items) <= index && index < len(gates.Items)+len(parameters) {
			gates.Items = append(gates.Items, yamlfile.NewMap(value.Pos))
		}
		if index >= 0 && index < len(gates.Items) {
			gates.Items[index].Set(key, value)
		}
	}
	for list, gates := range lists {
		values = yamlfile.Merge(values, nested(list, gates))
	}
	return values
}
