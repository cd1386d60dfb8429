// Package kueueconfig finds Kueue's own Configuration among a team's objects, and turns it into the settings with which Kueue is installed.
package kueueconfig

import (
	"cmp"
	"errors"
	"maps"
	"path"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/seatrial-k8s/seatrial/internal/spec/helmrelease"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

const (
	// Group is the API group of Kueue's Configuration.
	Group = "config.kueue.x-k8s.io"
	// FileName is the key of the Configuration in Kueue's ConfigMap.
	FileName = "controller_manager_config.yaml"

	gatesKey = "featureGates"
)

// ErrAmbiguous says that the objects describe two installations of Kueue.
var ErrAmbiguous = errors.New("if these are for different clusters, name the files of one")

// Config describes how a team's Kueue is configured.
type Config struct {
	// File is the Configuration. It is nil if only feature gates were found.
	File *yamlfile.Node
	// Gates maps the name of each feature gate in Kueue's --feature-gates flag to its value. It may be nil.
	Gates *yamlfile.Node
	// Namespace is where Kueue runs. It is empty if the objects do not say.
	Namespace string
}

// Find returns Kueue's configuration, or nil if the documents have none. Its errors have the type *yamlfile.Error.
func Find(documents []*yamlfile.Node) (*Config, error) {
	all := &Config{}
	for _, document := range documents {
		found, err := configsIn(document, documents)
		if err != nil {
			return nil, err
		}
		for _, config := range found {
			if err := all.add(config); err != nil {
				return nil, err
			}
		}
	}
	if all.File == nil && all.Gates == nil {
		return nil, nil
	}
	all.Namespace = cmp.Or(all.File.Get("namespace").Text(), all.Namespace)
	// Treat an invalid name as unknown, because it may be a variable that Flux or Argo CD substitutes.
	if len(validation.IsDNS1123Label(all.Namespace)) > 0 {
		all.Namespace = ""
	}
	return all, nil
}

// Holds reports whether a document has a Configuration or feature gates for Kueue, even ones that cannot be read.
func Holds(document *yamlfile.Node) bool {
	config, err := Find([]*yamlfile.Node{document})
	return config != nil || err != nil
}

// IsObject reports whether a document can be sent to an API server. A Configuration and a chart's values cannot.
func IsObject(document *yamlfile.Node) bool { return groupOf(document) != Group }

func groupOf(document *yamlfile.Node) string {
	group, _, _ := strings.Cut(document.Get("apiVersion").Text(), "/")
	return group
}

func (c *Config) add(other Config) error {
	if c.File != nil && other.File != nil && !sameEffect(c.File, other.File) {
		return other.File.Errorf("Kueue's Configuration is also at %s, and differs there; %w", c.File.Pos, ErrAmbiguous)
	}
	if c.Gates != nil && other.Gates != nil && !maps.Equal(textsOf(c.Gates), textsOf(other.Gates)) {
		return other.Gates.Errorf("Kueue's feature gates are also at %s, and differ there; %w", c.Gates.Pos, ErrAmbiguous)
	}
	c.File, c.Gates, c.Namespace = withBetterLines(c.File, other.File), withBetterLines(c.Gates, other.Gates), cmp.Or(c.Namespace, other.Namespace)
	return nil
}

// sameEffect compares two Configurations, and ignores their addresses and certificates, because Kueue's chart adds some.
func sameEffect(a, b *yamlfile.Node) bool {
	first, firstErr := portable(a)
	second, secondErr := portable(b)
	return (firstErr == nil) == (secondErr == nil) && reflect.DeepEqual(first, second)
}

// withBetterLines picks the copy of a document that has more distinct line numbers. That is the hand-written one, since a chart's rendered copy has
// a single line number. On a tie it picks the second, because a chart's values come after its objects.
func withBetterLines(first, second *yamlfile.Node) *yamlfile.Node {
	lines := func(document *yamlfile.Node) int {
		seen := map[yamlfile.Pos]bool{}
		for node := range document.All() {
			seen[node.Pos] = true
		}
		return len(seen)
	}
	if lines(second) >= lines(first) {
		return second
	}
	return first
}

func textsOf(node *yamlfile.Node) map[string]string {
	texts := map[string]string{}
	for _, field := range node.Fields {
		texts[field.Key] = field.Value.Text()
	}
	return texts
}

func configsIn(document *yamlfile.Node, all []*yamlfile.Node) ([]Config, error) {
	switch group, kind := groupOf(document), document.Get("kind").Text(); {
	case group == Group && kind == valuesKind:
		return inValues(document.Get("values"), true, "")
	case group == Group:
		return []Config{{File: document}}, nil
	case group == "v1" && kind == "ConfigMap":
		return inConfigMap(document)
	case group == "apps" && kind == "Deployment":
		return inDeployment(document), nil
	}
	return inReleases(helmrelease.In(document, all))
}

func inConfigMap(document *yamlfile.Node) (found []Config, _ error) {
	for _, entry := range document.Get("data").Entries() {
		if !strings.Contains(entry.Value.Text(), Group) {
			continue
		}
		file, err := entry.Value.Embedded()
		if err != nil && entry.Key == FileName {
			return nil, err
		}
		if groupOf(file) == Group {
			found = append(found, Config{File: file, Namespace: document.Get("metadata", "namespace").Text()})
		}
	}
	return found, nil
}

// IsInstallation reports whether an object is one of those that install Kueue, such as its CRDs, its Deployment and its webhooks.
func IsInstallation(document *yamlfile.Node) bool {
	if document.Get("kind").Text() == "CustomResourceDefinition" {
		return document.Get("spec", "group").Text() == "kueue.x-k8s.io"
	}
	// The name label is not enough, because teams copy it onto their own objects.
	labels := document.Get("metadata", "labels")
	isOfController := labels.Get("control-plane").Text() == "controller-manager" || strings.HasPrefix(document.Get("metadata", "name").Text(), "kueue-")
	return labels.Get("app.kubernetes.io/name").Text() == "kueue" && isOfController && groupOf(document) != "kueue.x-k8s.io"
}

// inDeployment reads the flag --feature-gates of Kueue's own Deployment.
func inDeployment(document *yamlfile.Node) (found []Config) {
	for _, container := range document.Get("spec", "template", "spec", "containers").List() {
		image, _, _ := strings.Cut(path.Base(container.Get("image").Text()), ":")
		isManager := container.Get("name").Text() == "manager" && (IsInstallation(document) || document.Get("metadata", "name").Text() == "kueue-controller-manager")
		if strings.TrimSuffix(image, "@sha256") != "kueue" && !isManager {
			continue
		}
		config := Config{Namespace: document.Get("metadata", "namespace").Text()}
		args := slices.Concat(container.Get("command").List(), container.Get("args").List())
		for i, arg := range args {
			name, value, hasValue := strings.Cut(arg.Text(), "=")
			if name != "--feature-gates" && name != "-feature-gates" {
				continue
			}
			if !hasValue && i+1 < len(args) {
				arg, value = args[i+1], args[i+1].Text()
			}
			// If the flag is repeated, the last one wins, as with any Go flag.
			config.Gates = parseGates(arg.Pos, value)
		}
		found = append(found, config)
	}
	return found
}

// parseGates reads A=true,B=false. It returns nil for an empty list.
func parseGates(at yamlfile.Pos, list string) (gates *yamlfile.Node) {
	for pair := range strings.SplitSeq(list, ",") {
		if name, value, _ := strings.Cut(pair, "="); strings.TrimSpace(pair) != "" {
			gates = withGate(gates, at, strings.TrimSpace(name), strings.TrimSpace(value))
		}
	}
	return gates
}

// withGate adds a feature gate. It keeps a value that is not a boolean as a string, so that Kueue rejects it.
func withGate(gates *yamlfile.Node, at yamlfile.Pos, name, value string) *yamlfile.Node {
	gates = cmp.Or(gates, yamlfile.NewMap(at))
	if enabled, err := strconv.ParseBool(value); err == nil {
		gates.Set(name, yamlfile.NewPlain(at, strconv.FormatBool(enabled)))
	} else {
		gates.Set(name, yamlfile.NewText(at, value))
	}
	return gates
}

// Document returns the Configuration, with the feature gates from the flag merged in.
func (c *Config) Document() *yamlfile.Node {
	if c.Gates == nil {
		return c.File
	}
	gates := yamlfile.NewMap(c.Gates.Pos)
	gates.Set(gatesKey, c.Gates)
	return yamlfile.Merge(c.File, gates)
}
