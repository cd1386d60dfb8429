package engine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/match"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// negatives collects what negative checks look for, such as the name in a pattern with count: 0. A misspelt word
// makes such a check pass whatever happens, so each is compared at the end with the words that did occur.
type negatives struct {
	cache    *cache
	warnings *warnings
	// components supply their vocabularies and labels.
	components []*component.Component
	terms      []term
}

// term is a value that a negative check looks for.
type term struct {
	yamlfile.Pos
	// places has several if the value may be at any of them.
	places []place
	value  any
	// partial is set if the value is looked for inside a text.
	partial bool
	// neverExists is set if the check says that nothing like this is expected.
	neverExists bool
}

// addPattern notes the keys and texts of a pattern that must not match.
func (n *negatives) addPattern(s *selection, neverExists bool) {
	for _, word := range s.words {
		n.addWord(s, word, neverExists)
	}
}

// addAbsentKeys notes the keys that a pattern demands to be absent.
func (n *negatives) addAbsentKeys(s *selection) {
	for _, word := range s.words {
		if word.Absent {
			n.addWord(s, word, false)
		}
	}
}

func (n *negatives) addWord(s *selection, word match.Word, neverExists bool) {
	if slices.Equal(word.Path, []string{"metadata", "namespace"}) && n.cache.ownership.ownsNamespace(word.Text) {
		return
	}
	n.terms = append(n.terms, term{Pos: s.Pos, places: []place{{s.subject(), word.Path}}, value: word.Text, neverExists: neverExists})
}

// addCheck notes the values of an expression's negative comparisons. If the whole check is negative, all are.
func (n *negatives) addCheck(at yamlfile.Pos, check *expr.Expr, over subjects, vars expr.Vars, whole, neverExists bool) {
	if check == nil {
		return
	}
	usage, _ := check.Usage()
	for _, comparison := range usage.Comparisons {
		places := over.places(comparison.Fields)
		if len(places) == 0 || comparison.Ordered || !comparison.Negative && !whole {
			continue
		}
		for _, value := range comparison.Values(vars) {
			n.terms = append(n.terms, term{Pos: at, places: places, value: value, partial: comparison.Partial, neverExists: neverExists})
		}
	}
}

// check returns an error for a word that never occurred and is close to one that did. It warns of other words that never occurred.
func (n *negatives) check(own *ownWords) error {
	n.cache.Lock()
	defer n.cache.Unlock()
	// unseenKeys has the paths under the keys that never occurred. It would be idle to report what is under them too.
	unseenKeys := map[yamlfile.Pos][][]string{}
	for _, t := range n.terms {
		if err := n.checkType(t); err != nil {
			return err
		}
		word, _ := t.value.(string)
		first := t.places[0]
		if !match.IsWord(word) || isUnderAny(first.path, unseenKeys[t.Pos]) || slices.ContainsFunc(t.places, place.isBeyondSpelling) {
			continue
		}
		var known []string
		for _, p := range t.places {
			known = append(known, n.wordsAt(p)...)
		}
		if t.isAmong(known) {
			continue
		}
		known = append(known, own.at(first)...)
		if t.isAmong(known) {
			continue
		}
		if meant, found := t.nearest(known); found {
			return t.Errorf("this check could not fail, because %s; did you mean %q?", t.neverSeen(), meant)
		}
		if first.holdsKeys() {
			unseenKeys[t.Pos] = append(unseenKeys[t.Pos], append(slices.Clone(first.parent().path), word))
		}
		if !t.neverExists {
			n.warnings.add(t.Pos, "%s, so this check proves nothing if that is misspelt", t.neverSeen())
		} else if reason := n.whyImpossible(t, own); reason != "" {
			n.warnings.add(t.Pos, "neverExists proves nothing here, because %s", reason)
		}
	}
	return nil
}

// checkType is for the fields whose type the schema leaves open. It needs the cache's lock.
func (n *negatives) checkType(t term) error {
	wanted := match.TypeOf(t.value)
	if t.value == nil || t.value == "" || wanted != "string" && wanted != "integer" && wanted != "number" {
		return nil
	}
	return anyPlace(t.places, func(p place) error {
		// A pattern compares a quantity by its value, whatever its type, and a field of several types may come to have another.
		if field := p.field(); field != nil && (!field.Quantity || wanted == "string") {
			return nil
		}
		seen := &match.Schema{Type: n.cache.vocabulary[p.kind].Type(p.path)}
		if err := seen.CheckComparable(wanted); err != nil {
			return t.Errorf("this check could not fail: %s: %w", p, err)
		}
		return nil
	})
}

// wordsAt returns the words that have occurred at a place, and those that Kubernetes, a component or the schema defines for it.
// It needs the cache's lock.
func (n *negatives) wordsAt(p place) []string {
	words := n.cache.vocabulary[p.kind].Words(p.path)
	path := match.ShowPath(p.path)
	for _, c := range n.components {
		for _, defined := range c.Vocabulary {
			if defined.Kind == p.kind.Kind && defined.Field == path {
				words = append(words, defined.Values...)
			}
		}
	}
	switch {
	case strings.HasSuffix(path, "conditions[].status"):
		return append(words, "True", "False", "Unknown")
	case path == conditionTypePath:
		return append(words, conditionTypes[p.kind]...)
	case path == labelKeysPath:
		return append(words, n.knownLabels()...)
	case p.holdsKeys() && p.parent().field() != nil:
		return slices.AppendSeq(words, maps.Keys(p.parent().field().Fields))
	}
	return words
}

// conditionTypes has those of Kubernetes' own kinds, which their schemas do not list.
var conditionTypes = map[kube.Kind][]string{
	kube.Job:        {"Complete", "Failed", "FailureTarget", "SuccessCriteriaMet", "Suspended"},
	kube.Pod:        {"ContainersReady", "DisruptionTarget", "Initialized", "PodReadyToStartContainers", "PodScheduled", "Ready"},
	kube.Deployment: {"Available", "Progressing", "ReplicaFailure"},
	kube.Node:       {"DiskPressure", "MemoryPressure", "NetworkUnavailable", "PIDPressure", "Ready"},
}

// isBeyondSpelling reports whether the schema has vouched for a text here, or the text is not to be looked at.
func (p place) isBeyondSpelling() bool {
	if p.kind == kube.Secret && len(p.path) > 0 && !isPublic(p.path) && !p.holdsKeys() {
		return true
	}
	field := p.field()
	return field != nil && (field.Enum != nil || field.Quantity)
}

// holdsKeys reports whether the place stands for the keys of a map.
func (p place) holdsKeys() bool {
	if len(p.path) == 0 || p.path[len(p.path)-1] != match.Each {
		return false
	}
	parent := p.parent().field()
	return parent == nil || parent.Type != "array"
}

func (p place) parent() place { return place{p.subject, p.path[:len(p.path)-1]} }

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
	where := "as " + match.ShowPath(p.path)
	switch {
	case p.holdsKeys():
		where = "in " + cmp.Or(match.ShowPath(p.parent().path), "its fields")
	case t.partial:
		where = "in " + match.ShowPath(p.path)
	}
	return fmt.Sprintf("no %s ever had %q %s", p.kind.Kind, t.value, where)
}

func isUnderAny(path []string, parents [][]string) bool {
	return slices.ContainsFunc(parents, func(parent []string) bool {
		return len(path) >= len(parent) && slices.Equal(path[:len(parent)], parent)
	})
}
