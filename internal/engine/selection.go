package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/match"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// selection is a pattern, split into what selects objects and what they must match.
type selection struct {
	yamlfile.Pos
	cache  *cache
	scope  kube.Scope
	name   string
	labels map[string]any
	// fields are the rest of the pattern.
	fields map[string]any
	// stored are the fields in the form in which an object has them.
	stored map[string]any
	schema *match.Schema
	// words are the keys and texts of the whole pattern.
	words []match.Word
	// allNodes lets a pattern without a name or labels select the cluster's nodes, which belong to no scenario.
	allNodes bool
}

// newSelection takes a pattern apart. Its labels select only if it has no name.
func newSelection(at yamlfile.Pos, pattern *kube.Object, schema *match.Schema, cache *cache) *selection {
	s := &selection{
		Pos: at, cache: cache, scope: kube.Scope{Kind: pattern.GroupVersionKind(), Namespace: pattern.GetNamespace()},
		name: pattern.GetName(), fields: pattern.Object, schema: schema,
	}
	metadata := kube.Field[map[string]any](pattern, "metadata")
	delete(s.fields, "apiVersion")
	delete(s.fields, "kind")
	s.words = match.WordsOf(s.fields)
	if s.name == "" {
		s.labels = labelsOf(pattern)
		delete(metadata, "labels")
	}
	delete(metadata, "name")
	delete(metadata, "namespace")
	if len(metadata) == 0 {
		delete(s.fields, "metadata")
	}
	s.stored = asStored(s.scope.Kind, s.fields)
	return s
}

func (s *selection) subject() subject { return subject{s.scope.Kind, s.schema} }

func scopesOf(selections []*selection) (scopes []kube.Scope) {
	for _, s := range selections {
		if !slices.Contains(scopes, s.scope) {
			scopes = append(scopes, s.scope)
		}
	}
	return scopes
}

// selects never takes an object that has another scenario's label. With no name and no labels, it takes only this scenario's.
func (s *selection) selects(object *kube.Object) bool {
	labels := labelsOf(object)
	id, labelled := labels[kube.ScenarioLabel]
	switch {
	case object.GroupVersionKind() != s.scope.Kind, object.GetNamespace() != s.scope.Namespace, labelled && id != s.cache.ownership.id:
		return false
	case s.name != "":
		return object.GetName() == s.name
	case len(s.labels) == 0:
		return s.allNodes && s.scope.Kind == kube.Node || s.cache.ownership.owns(object)
	}
	for key, value := range s.labels {
		if labels[key] != value {
			return false
		}
	}
	return true
}

// current returns the selected objects, the oldest first.
func (s *selection) current() []*kube.Object {
	s.cache.Lock()
	defer s.cache.Unlock()
	var objects []*kube.Object
	for _, object := range s.cache.objects[s.scope.Kind] {
		if s.selects(object) {
			objects = append(objects, object)
		}
	}
	slices.SortFunc(objects, s.cache.byAge)
	return objects
}

// everSelected reports whether it has selected an object at any time.
func (s *selection) everSelected() bool {
	s.cache.Lock()
	defer s.cache.Unlock()
	return slices.ContainsFunc(s.cache.history[s.scope.Kind], s.selects)
}

// suggestion names an object's name or label that the pattern was probably meant to have, or is empty. It needs the cache's lock.
func (s *selection) suggestion() string {
	for _, word := range s.words {
		if len(word.Path) < 2 || word.Path[0] != "metadata" || word.Path[1] != "name" && word.Path[1] != "labels" {
			continue
		}
		seen := s.cache.vocabulary[s.scope.Kind].Words(word.Path)
		if meant, found := match.Nearest(word.Text, seen); found && !slices.Contains(seen, word.Text) {
			return fmt.Sprintf("; did you mean %q?", meant)
		}
	}
	return ""
}

// checkTargets checks the objects that a patch or delete is about to change. There must be some, and all must be the scenario's.
func (s *selection) checkTargets(objects []*kube.Object) error {
	if len(objects) == 0 {
		return hook.Failf("%s: there is no %s that matches", s.Pos, s)
	}
	for _, object := range objects {
		if err := s.cache.ownership.check(object); err != nil {
			return s.Errorf("%w", err)
		}
	}
	return nil
}

// differences says where an object departs from the pattern. It never shows the values of a Secret.
func (s *selection) differences(object *kube.Object) []string {
	var lines []string
	for _, difference := range match.Diff(s.stored, object.Object, s.schema) {
		if s.scope.Kind == kube.Secret && !strings.HasPrefix(difference.Path, "metadata") {
			difference.Want, difference.Got = "one value", "another"
		}
		lines = append(lines, difference.String())
	}
	return lines
}

func (s *selection) String() string {
	switch {
	case s.name != "":
		return fmt.Sprintf("%s named %s", s.scope.Kind.Kind, s.name)
	case len(s.labels) > 0:
		return fmt.Sprintf("%s with the labels %s", s.scope.Kind.Kind, strings.TrimPrefix(fmt.Sprint(s.labels), "map"))
	}
	return s.scope.Kind.Kind + " of this scenario"
}
