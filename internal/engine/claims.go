package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/internal/engine/own"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

// maxNamesPerKind keeps claims small enough to store in a Lease. A scenario with more names claims the whole kind.
const maxNamesPerKind = 100

// claims collects the names that a scenario writes outside its own namespace.
type claims struct {
	id         string
	preview    preview
	namespaced func(kube.Kind) (bool, error)
	// scopes caches whether each kind is served and namespaced, because each lookup may cost a request.
	scopes map[kube.Kind]kindScope

	// byKind groups the claims. Its key is the claim that would cover the whole kind.
	byKind map[kube.Claim]sets.Set[kube.Claim]
	// unknownKind is set if the scenario may write an object with a shared name, and its kind is not known yet. A claim cannot express such a write.
	unknownKind bool
}

type kindScope struct{ served, namespaced bool }

// claimedName is a name or a namespace, as far as it is known before the scenario runs.
type claimedName struct {
	// text is empty if it is not known.
	text string
	// given is false if the manifest leaves it out.
	given bool
	// unique is set if it contains the scenario's id.
	unique bool
}

func (n claimedName) isShared() bool { return n.given && !n.unique }

func newClaims(id string, preview preview, namespaced func(kube.Kind) (bool, error)) *claims {
	return &claims{id: id, preview: preview, namespaced: namespaced, scopes: map[kube.Kind]kindScope{}, byKind: map[kube.Claim]sets.Set[kube.Claim]{}}
}

func (c *claims) addStep(step *scenario.Step) {
	vars := c.preview.stepVars(step)
	times, err := step.Times(vars)
	for _, object := range step.Objects {
		anyIndex, _ := c.claimsOf(object, vars.With("index", unknown))
		switch {
		case err != nil:
			c.addObject(object, vars.With("index", unknown))
		case len(anyIndex) > 0:
			for index := range times {
				c.addObject(object, vars.With("index", int64(index)))
			}
		}
	}
}

func (c *claims) addObject(object scenario.Object, vars expr.Vars) {
	found, kindIsKnown := c.claimsOf(object, vars)
	if !kindIsKnown {
		c.unknownKind = c.unknownKind || len(found) > 0
		return
	}
	for _, claim := range found {
		wholeKind := kube.Claim{Group: claim.Group, Kind: claim.Kind, Shared: claim.Shared}
		if c.byKind[wholeKind] == nil {
			c.byKind[wholeKind] = sets.New[kube.Claim]()
		}
		c.byKind[wholeKind].Insert(claim)
	}
}

func (c *claims) claimsOf(object scenario.Object, vars expr.Vars) (found []kube.Claim, kindIsKnown bool) {
	vars = c.preview.objectVars(object, vars)
	kind, kindIsKnown := kindOf(object, vars)
	if isSubresource(kind) {
		return nil, true
	}
	name := c.metadataField(object, "name", vars)
	namespace := c.metadataField(object, "namespace", vars)
	var scope kindScope
	if kindIsKnown {
		scope = c.scopeOf(kind)
	}
	claim := kube.Claim{Group: kind.Group, Kind: kind.Kind, Name: name.text}
	// A kind that the cluster does not serve yet counts as cluster-wide, unless the manifest gives a namespace.
	if scope.namespaced || !scope.served && namespace.given {
		if !namespace.isShared() {
			return nil, kindIsKnown
		}
		claim.Namespace = namespace.text
		found = append(found, kube.Claim{Kind: kube.Namespace.Kind, Name: namespace.text, Shared: !slices.Contains(own.GoverningKinds, kind)})
	}
	if name.isShared() {
		found = append(found, claim)
	}
	return found, kindIsKnown
}

func (c *claims) scopeOf(kind kube.Kind) kindScope {
	scope, asked := c.scopes[kind]
	if !asked {
		namespaced, err := c.namespaced(kind)
		scope = kindScope{served: err == nil, namespaced: namespaced && err == nil}
		c.scopes[kind] = scope
	}
	return scope
}

func (c *claims) metadataField(object scenario.Object, key string, vars expr.Vars) claimedName {
	var value any
	if metadata, isMap := object.Body["metadata"].(map[string]any); isMap {
		value = renderOrUnknown(metadata[key], vars)
		if value == any(unknown) && c.containsID(metadata[key], vars) {
			return claimedName{given: true, unique: true}
		}
	} else if rendered, isMap := renderOrUnknown(object.Body["metadata"], vars).(map[string]any); isMap {
		value = rendered[key]
	} else {
		value = unknown
	}
	text, _ := value.(string)
	return claimedName{text: text, given: value != nil, unique: strings.Contains(text, c.id)}
}

// containsID reports whether an expression in a template evaluates to text that contains the scenario's id.
// An expression that cannot be evaluated yet does not count, because it may read the id without putting it into the result.
func (c *claims) containsID(template any, vars expr.Vars) bool {
	text, _ := template.(string)
	parsed, _ := expr.ParseTemplate(text)
	return slices.ContainsFunc(parsed.Exprs, func(e *expr.Expr) bool {
		value, _ := e.Eval(vars)
		part, _ := value.(string)
		return strings.Contains(part, c.id)
	})
}

func (c *claims) list() (all []kube.Claim) {
	for wholeKind, found := range c.byKind {
		if found.Len() > maxNamesPerKind {
			all = append(all, wholeKind)
		} else {
			all = append(all, found.UnsortedList()...)
		}
	}
	slices.SortFunc(all, func(a, b kube.Claim) int { return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
	return all
}
