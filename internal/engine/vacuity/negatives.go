package vacuity

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/engine/assertion"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/match"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// negatives collects the words that negative checks look for, such as the name in a pattern with count: 0.
// A typo makes such a check always pass, so at the end each word is compared with the words that did occur.
type negatives struct {
	Config
	// components supply their vocabularies and labels.
	components []*component.Component
	terms      []term
}

// term is a value that a negative check looks for.
type term struct {
	yamlfile.Pos
	// places has more than one entry if the value may be at any of them.
	places []assertion.Place
	value  any
	// partial is set if the value is looked for as a substring.
	partial bool
	// neverExists is set if the check has neverExists, so the value is not expected to occur.
	neverExists bool
}

// addPattern records the words of a pattern that are used negatively. If the pattern must not match, it records all of them.
// Otherwise it records only the keys that must be absent.
func (n *negatives) addPattern(s *assertion.Selection, mustNotMatch, neverExists bool) {
	for _, word := range s.Words {
		isOwnNamespace := slices.Equal(word.Path, []string{"metadata", "namespace"}) && n.Ownership.OwnsNamespace(word.Text)
		if (mustNotMatch || word.Absent) && !isOwnNamespace {
			places := []assertion.Place{{Subject: s.Subject(), Path: word.Path}}
			n.terms = append(n.terms, term{Pos: s.Pos, places: places, value: word.Text, neverExists: neverExists})
		}
	}
}

// addCheck records the values in an expression's negative comparisons. If whole is set, the entire check is negative, so all comparisons count.
func (n *negatives) addCheck(at yamlfile.Pos, check *expr.Expr, over assertion.Subjects, vars expr.Vars, whole, neverExists bool) {
	if check == nil {
		return
	}
	usage, _ := check.Usage()
	for _, comparison := range usage.Comparisons {
		places := over.Places(comparison.Fields)
		if len(places) == 0 || comparison.Ordered || !comparison.Negative && !whole {
			continue
		}
		for _, value := range comparison.Values(vars) {
			n.terms = append(n.terms, term{Pos: at, places: places, value: value, partial: comparison.Partial, neverExists: neverExists})
		}
	}
}

// check returns an error for a word that never occurred but resembles a word that did. It warns about other words that never occurred.
func (n *negatives) check(written *writtenWords) error {
	// unseenKeys holds the paths of the keys that never occurred, so that the words below such a key are not reported too.
	unseenKeys := map[yamlfile.Pos][][]string{}
	for _, t := range n.terms {
		if err := n.checkType(t); err != nil {
			return err
		}
		word, _ := t.value.(string)
		first := t.places[0]
		if !match.IsWord(word) || isUnderAny(first.Path, unseenKeys[t.Pos]) || slices.ContainsFunc(t.places, cannotBeTypo) {
			continue
		}
		var known []string
		for _, p := range t.places {
			known = append(known, n.wordsAt(p)...)
		}
		if t.isAmong(known) {
			continue
		}
		known = append(known, written.at(first)...)
		if t.isAmong(known) {
			continue
		}
		if meant, found := t.nearest(known); found {
			return t.Errorf("this check could not fail, because %s; did you mean %q?", t.neverSeen(), meant)
		}
		if holdsKeys(first) {
			unseenKeys[t.Pos] = append(unseenKeys[t.Pos], append(slices.Clone(parentOf(first).Path), word))
		}
		if !t.neverExists {
			n.Warn(t.Pos, "%s, so this check proves nothing if that is misspelt", t.neverSeen())
		} else if reason := n.whyImpossible(t, written); reason != "" {
			n.Warn(t.Pos, "neverExists proves nothing here, because %s", reason)
		}
	}
	return nil
}

// checkType returns an error if a value's type differs from the type that was seen at its field. It covers fields whose type the schema leaves open.
func (n *negatives) checkType(t term) error {
	wanted := match.TypeOf(t.value)
	if t.value == nil || t.value == "" || wanted != "string" && wanted != "integer" && wanted != "number" {
		return nil
	}
	return assertion.AnyPlace(t.places, func(p assertion.Place) error {
		// Skip these fields, because a pattern compares a quantity by value whatever its type, and a field with several types may change type later.
		if field := p.Field(); field != nil && (!field.Quantity || wanted == "string") {
			return nil
		}
		seen := &match.Schema{Type: n.Store.TypeAt(p.Kind, p.Path)}
		if err := seen.CheckComparable(wanted); err != nil {
			return t.Errorf("this check could not fail: %s: %w", p, err)
		}
		return nil
	})
}

// wordsAt returns the words that have occurred at a place, and those that Kubernetes, a component or the schema defines for it.
func (n *negatives) wordsAt(p assertion.Place) []string {
	words := n.Store.Words(p.Kind, p.Path)
	path := match.ShowPath(p.Path)
	for _, c := range n.components {
		for _, defined := range c.Vocabulary {
			if defined.Kind == p.Kind.Kind && defined.Field == path {
				words = append(words, defined.Values...)
			}
		}
	}
	switch {
	case strings.HasSuffix(path, "conditions[].status"):
		return append(words, "True", "False", "Unknown")
	case path == conditionTypePath:
		return append(words, conditionTypes[p.Kind]...)
	case path == labelKeysPath:
		return append(words, n.knownLabels()...)
	case holdsKeys(p) && parentOf(p).Field() != nil:
		return slices.AppendSeq(words, maps.Keys(parentOf(p).Field().Fields))
	}
	return words
}

// conditionTypes lists the condition types of built-in kinds, because their schemas do not list them.
var conditionTypes = map[kube.Kind][]string{
	kube.Job:        {"Complete", "Failed", "FailureTarget", "SuccessCriteriaMet", "Suspended"},
	kube.Pod:        {"ContainersReady", "DisruptionTarget", "Initialized", "PodReadyToStartContainers", "PodScheduled", "Ready"},
	kube.Deployment: {"Available", "Progressing", "ReplicaFailure"},
	kube.Node:       {"DiskPressure", "MemoryPressure", "NetworkUnavailable", "PIDPressure", "Ready"},
}

// cannotBeTypo reports whether the schema has already validated a string at this place, or the string is secret.
func cannotBeTypo(p assertion.Place) bool {
	if p.Kind == kube.Secret && len(p.Path) > 0 && !assertion.IsPublic(p.Path) && !holdsKeys(p) {
		return true
	}
	field := p.Field()
	return field != nil && (field.Enum != nil || field.Quantity)
}

// holdsKeys reports whether the place stands for the keys of a map.
func holdsKeys(p assertion.Place) bool {
	if len(p.Path) == 0 || p.Path[len(p.Path)-1] != match.Each {
		return false
	}
	parent := parentOf(p).Field()
	return parent == nil || parent.Type != "array"
}

func parentOf(p assertion.Place) assertion.Place {
	return assertion.Place{Subject: p.Subject, Path: p.Path[:len(p.Path)-1]}
}

func (t term) isAmong(known []string) bool {
	word := t.value.(string)
	return slices.ContainsFunc(known, func(other string) bool { return other == word || t.partial && strings.Contains(other, word) })
}

func (t term) nearest(known []string) (_ string, found bool) {
	if t.partial {
		return match.NearestPart(t.value.(string), known)
	}
	return match.Nearest(t.value.(string), known)
}

func (t term) neverSeen() string {
	p := t.places[0]
	where := "as " + match.ShowPath(p.Path)
	switch {
	case holdsKeys(p):
		where = "in " + cmp.Or(match.ShowPath(parentOf(p).Path), "its fields")
	case t.partial:
		where = "in " + match.ShowPath(p.Path)
	}
	return fmt.Sprintf("no %s ever had %q %s", p.Kind.Kind, t.value, where)
}

func isUnderAny(path []string, parents [][]string) bool {
	return slices.ContainsFunc(parents, func(parent []string) bool {
		return len(path) >= len(parent) && slices.Equal(path[:len(parent)], parent)
	})
}
