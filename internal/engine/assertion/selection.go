package assertion

import (
	"fmt"
	"slices"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/match"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// Store has the objects that a session has seen. observe.Cache implements it.
type Store interface {
	Owns(object *kube.Object) bool
	BelongsToOtherScenario(object *kube.Object) bool
	List(kinds ...kube.Kind) []*kube.Object
	History(kind kube.Kind) []*kube.Object
	Words(kind kube.Kind, path []string) []string
}

// Selection is a pattern, split into the part that selects objects and the fields that they must match.
type Selection struct {
	yamlfile.Pos
	Scope  kube.Scope
	Fields map[string]any
	// Words are the keys and strings of the whole pattern.
	Words []match.Word
	// AllNodes lets a pattern without a name or labels select the cluster's nodes, which belong to no scenario.
	AllNodes bool

	store  Store
	name   string
	labels map[string]any
	// stored has the fields in the form in which the API server stores them.
	stored map[string]any
	schema *match.Schema
}

// NewSelection splits a pattern into a Selection, and modifies the pattern. The labels are used to select objects only if the pattern has no name,
// or is a Metric, whose series share one name.
func NewSelection(at yamlfile.Pos, pattern *kube.Object, schema *match.Schema, store Store) *Selection {
	s := &Selection{
		Pos: at, Scope: kube.Scope{Kind: pattern.GroupVersionKind(), Namespace: pattern.GetNamespace()}, Fields: pattern.Object,
		store: store, name: pattern.GetName(), schema: schema,
	}
	metadata := kube.Field[map[string]any](pattern, "metadata")
	delete(s.Fields, "apiVersion")
	delete(s.Fields, "kind")
	s.Words = match.WordsOf(s.Fields)
	if s.name == "" || s.Scope.Kind == scenario.Metric {
		s.labels = kube.Labels(pattern)
		delete(metadata, "labels")
	}
	delete(metadata, "name")
	delete(metadata, "namespace")
	if len(metadata) == 0 {
		delete(s.Fields, "metadata")
	}
	s.stored = asStored(s.Scope.Kind, s.Fields)
	return s
}

// Subject returns the pattern's kind with its schema.
func (s *Selection) Subject() Subject { return Subject{s.Scope.Kind, s.schema} }

// NarrowScope returns the selection's scope, with the name that it selects if it has one.
func (s *Selection) NarrowScope() kube.Scope {
	return kube.Scope{Kind: s.Scope.Kind, Namespace: s.Scope.Namespace, Name: s.name}
}

// ScopesOf returns the scopes of some selections, each once.
func ScopesOf(selections []*Selection) (scopes []kube.Scope) {
	for _, s := range selections {
		if !slices.Contains(scopes, s.Scope) {
			scopes = append(scopes, s.Scope)
		}
	}
	return scopes
}

// Selects reports whether the pattern selects an object. It never selects another scenario's object.
// A pattern with no name and no labels selects only this scenario's objects.
func (s *Selection) Selects(object *kube.Object) bool {
	switch {
	case object.GroupVersionKind() != s.Scope.Kind, object.GetNamespace() != s.Scope.Namespace, s.store.BelongsToOtherScenario(object):
		return false
	case s.name != "" && (object.GetName() != s.name || len(s.labels) == 0):
		return object.GetName() == s.name
	case len(s.labels) == 0:
		return s.AllNodes && s.Scope.Kind == kube.Node || s.store.Owns(object)
	}
	labels := kube.Labels(object)
	for key, value := range s.labels {
		if labels[key] != value {
			return false
		}
	}
	return true
}

// EverSelected reports whether the pattern has selected an object at any time.
func (s *Selection) EverSelected() bool {
	return slices.ContainsFunc(s.store.History(s.Scope.Kind), s.Selects)
}

// DescribeNone says that the pattern selects nothing. If its name or a label looks like a typo, it suggests the right one.
func (s *Selection) DescribeNone() string {
	for _, word := range s.Words {
		if len(word.Path) < 2 || word.Path[0] != "metadata" || word.Path[1] != "name" && word.Path[1] != "labels" {
			continue
		}
		seen := s.store.Words(s.Scope.Kind, word.Path)
		if meant, found := match.Nearest(word.Text, seen); found && !slices.Contains(seen, word.Text) {
			return fmt.Sprintf("there is no %s; did you mean %q?", s, meant)
		}
	}
	return fmt.Sprintf("there is no %s", s)
}

// Differences says where an object differs from the pattern. It never shows the values of a Secret.
func (s *Selection) Differences(object *kube.Object) (lines []string) {
	for _, difference := range match.Diff(s.stored, object.Object, s.schema) {
		if s.Scope.Kind == kube.Secret && !strings.HasPrefix(difference.Path, "metadata") {
			difference.Want, difference.Got = "one value", "another"
		}
		lines = append(lines, difference.String())
	}
	return lines
}

func (s *Selection) String() string {
	text := s.Scope.Kind.Kind
	if s.name != "" {
		text += " named " + s.name
	}
	if len(s.labels) > 0 {
		text += " with the labels " + strings.TrimPrefix(fmt.Sprint(s.labels), "map")
	}
	if text == s.Scope.Kind.Kind {
		text += " of this scenario"
	}
	return text
}
