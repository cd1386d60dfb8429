package evidence

import (
	"fmt"
	"slices"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// goldenAnnotation keeps an object out of the summary if it is "false".
const goldenAnnotation = "seatrial.test/golden"

// Summarizer reduces the scenario's objects to the entries of golden files and the states of the timeline.
type Summarizer struct {
	id    string
	rules []summaryRule
}

// summaryRule is one summary of a component.yaml.
type summaryRule struct {
	component.Summary
	owner *component.Component
	vars  expr.Vars
}

// NewSummarizer returns the summarizer of the scenario with this ID and these components.
func NewSummarizer(id string, components []*component.Component, p profile.Profile) *Summarizer {
	s := &Summarizer{id: id}
	for _, owner := range components {
		for _, summary := range owner.Summary {
			s.rules = append(s.rules, summaryRule{Summary: summary, owner: owner, vars: owner.Vars(p)})
		}
	}
	return s
}

// Kinds returns the kinds that have a summary.
func (s *Summarizer) Kinds() (kinds []kube.Kind) {
	for _, rule := range s.rules {
		kinds = append(kinds, rule.GroupVersionKind())
	}
	return kinds
}

// Summarize returns the entries of the scenario's objects, in a fixed order.
func (s *Summarizer) Summarize(owned func(...kube.Kind) []*kube.Object) (entries []scenario.Entry, _ error) {
	for _, rule := range s.rules {
		first := len(entries)
		for _, object := range owned(rule.GroupVersionKind()) {
			if object.GetAnnotations()[goldenAnnotation] == "false" {
				continue
			}
			entry, err := s.entry(rule, object)
			if err != nil {
				return nil, err
			}
			if entry != nil {
				entries = append(entries, entry)
			}
		}
		slices.SortStableFunc(entries[first:], func(a, b scenario.Entry) int {
			return strings.Compare(fmt.Sprint(a["name"], a), fmt.Sprint(b["name"], b))
		})
	}
	return entries, nil
}

// Draw puts the new state of one of the scenario's objects on the timeline.
func (s *Summarizer) Draw(timeline *Timeline, change kube.Change) error {
	object := change.Object
	kind := object.GroupVersionKind()
	for _, rule := range s.rules {
		if rule.GroupVersionKind() != kind || !timeline.accepts(kube.Describe(object)) {
			continue
		}
		entry, err := s.entry(rule, object)
		if err != nil {
			return err
		}
		state, _ := entry["state"].(string)
		if state == "" {
			continue
		}
		if change.Deleted {
			state = "deleted"
		}
		timeline.Mark(kube.Describe(object), fmt.Sprint(entry["kind"], " ", entry["name"]), state)
	}
	return nil
}

// entry summarizes one object. It returns nil if the rule leaves the object out.
func (s *Summarizer) entry(rule summaryRule, object *kube.Object) (scenario.Entry, error) {
	entry, err := rule.Entry(object.Object, rule.vars)
	if err != nil {
		return nil, rule.owner.Errorf("the summary of %s cannot be worked out for %s: %w", rule.owner.Name, kube.Describe(object), err)
	}
	if entry == nil {
		return nil, nil
	}
	entry["kind"] = object.GetKind()
	if entry["name"] == nil {
		entry["name"] = object.GetName()
		if prefix := object.GetGenerateName(); prefix != "" {
			entry["name"] = prefix + "*"
		}
	}
	return s.withoutID(entry).(map[string]any), nil
}

// withoutID replaces the scenario's id, which differs from run to run.
func (s *Summarizer) withoutID(value any) any {
	switch v := value.(type) {
	case string:
		return strings.ReplaceAll(v, s.id, "ID")
	case []any:
		list := make([]any, len(v))
		for i, item := range v {
			list[i] = s.withoutID(item)
		}
		return list
	case map[string]any:
		fields := make(map[string]any, len(v))
		for key, field := range v {
			fields[s.withoutID(key).(string)] = s.withoutID(field)
		}
		return fields
	}
	return value
}
