package vacuity

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/match"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
)

const labelKeysPath = "metadata.labels[]"

var (
	// notInNames matches the characters that the API server allows only in the names of RBAC objects.
	notInNames = regexp.MustCompile(`[\s${}()*]`)
	digits     = regexp.MustCompile(`\d+`)
)

// CheckSelector refuses a pattern whose name, namespace or labels the API server would never accept in an object.
func CheckSelector(pattern *kube.Object) error {
	refuse := func(what, text string) error {
		if meant := expressionMeantBy(text); meant != "" {
			return fmt.Errorf("no object can have the %s %q; did you mean %s?", what, text, meant)
		}
		return fmt.Errorf("no object can have the %s %q", what, text)
	}
	if name := pattern.GetName(); notInNames.MatchString(name) && pattern.GroupVersionKind().Group != rbacv1.GroupName {
		return refuse("name", name)
	}
	if namespace := pattern.GetNamespace(); namespace != "" && len(validation.IsDNS1123Label(namespace)) > 0 {
		return refuse("namespace", namespace)
	}
	for key, value := range kube.Labels(pattern) {
		if len(validation.IsQualifiedName(key)) > 0 {
			return refuse("label", key)
		}
		if text, _ := value.(string); len(validation.IsValidLabelValue(text)) > 0 {
			return refuse("label value", text)
		}
	}
	return nil
}

// whyImpossible takes a name, a label or a namespace that was never seen, and returns why nothing in the scenario could have produced it.
// It returns "" if something could have.
func (n *negatives) whyImpossible(t term, written *writtenWords) string {
	p, word := t.places[0], t.value.(string)
	kind := p.Kind.Kind
	path := match.ShowPath(p.Path)
	if t.partial || len(p.Path) < 2 || p.Path[0] != "metadata" {
		return ""
	}
	// If a component lists no labels, too little is known about it to rule out an object that it might have created.
	unknowable := slices.ContainsFunc(n.components, func(c *component.Component) bool { return len(c.Labels) == 0 })
	others := written.where(func(field string) bool { return !strings.HasPrefix(field, nameOf) })
	names := written.where(func(field string) bool { return strings.HasPrefix(field, nameOf) })
	switch {
	case path == "metadata.namespace":
		madeBesideOwner := n.generatesNames(kind) || len(written.in(nameOf+kind)) > 0
		if !mentions(slices.Concat(others, names), word) && (madeBesideOwner || !n.namespaceExists(word)) {
			return fmt.Sprintf("the scenario puts nothing into the namespace %q", word)
		}
	case path == "metadata.name" && n.generatesNames(kind) && slices.Contains(names, word):
		return fmt.Sprintf("a controller never gives a %s the name of its owner, %q; select it by its labels", kind, word)
	case path == "metadata.name":
		if !unknowable && !mentions(others, word) && !derivesFrom(names, word) {
			return fmt.Sprintf("nothing in the scenario could have made a %s named %q", kind, word)
		}
	case path == labelKeysPath:
		if !mentions(others, word) && (!unknowable || len(n.Store.History(p.Kind)) > 0) {
			return fmt.Sprintf("neither the scenario nor a controller gives any %s the label %q", kind, word)
		}
	case p.Path[1] == "labels":
		key := p.Path[len(p.Path)-1]
		// A controller may give its own labels any value, except those that hold an object's name.
		isFree := slices.Contains(n.knownLabels(), key) && !strings.Contains(key, "name")
		if !unknowable && !isFree && !mentions(others, word) && !derivesFrom(names, word) {
			return fmt.Sprintf("nothing in the scenario could have given the label %s the value %q", key, word)
		}
	}
	return ""
}

func (n *negatives) namespaceExists(name string) bool {
	return slices.ContainsFunc(n.Store.History(kube.Namespace), func(namespace *kube.Object) bool { return namespace.GetName() == name })
}

func (n *negatives) knownLabels() (keys []string) {
	for _, c := range n.components {
		keys = append(keys, c.Labels...)
	}
	return keys
}

func (n *negatives) generatesNames(kind string) bool {
	return slices.ContainsFunc(n.components, func(c *component.Component) bool { return slices.Contains(c.GeneratesNames, kind) })
}

// mentions reports whether a word is one of the texts, or is quoted inside one, as in an annotation that holds JSON.
func mentions(texts []string, word string) bool {
	return slices.ContainsFunc(texts, func(text string) bool { return text == word || strings.Contains(text, strconv.Quote(word)) })
}

// derivesFrom reports whether a word contains one of the names, or differs from one only in its numbers.
func derivesFrom(names []string, word string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		return strings.Contains("-"+word+"-", "-"+name+"-") || digits.ReplaceAllString(name, "0") == digits.ReplaceAllString(word, "0")
	})
}
