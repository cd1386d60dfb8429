package hook

import (
	"errors"
	"fmt"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// Unmodelled is a fake's refusal: the scenario asks for something on which the fake cannot give the real verdict.
type Unmodelled struct {
	// Fake names the fake, and What is the text that follows "does not model".
	Fake, What string
	// Real is the value of --real with which the scenario can run. It is empty if only a cluster can run it.
	Real string
	// NeedsPods is set if only the pods' own programs can give the verdict.
	NeedsPods bool
	// LocalOnly is set if no cluster other than the local one can run the scenario.
	LocalOnly bool
	// Object is the one that is refused. It is nil if the refusal is of a setting or a lookup.
	Object *kube.Object
}

func (u *Unmodelled) Error() string {
	text := fmt.Sprintf("the fake %s does not model %s; %s", u.Fake, u.What, Advice(u.Flag(), !u.LocalOnly))
	if u.Object != nil {
		return kube.Describe(u.Object) + ": " + text
	}
	return text
}

// Flag is the one with which the scenario can run. It is empty if only a cluster can run it.
func (u *Unmodelled) Flag() string {
	switch {
	case u.NeedsPods:
		return "--run-pods"
	case u.Real == "":
		return ""
	}
	return "--real=" + u.Real
}

// Advice names the targets that can run a scenario: the local cluster with some flags, a cluster with real nodes, or both.
func Advice(flags string, cluster bool) string {
	switch {
	case flags == "":
		return "use a cluster, with --kind or --kubeconfig"
	case cluster:
		return "use " + flags + ", or a cluster"
	}
	return "use " + flags
}

// Caveat is a warning, and not a refusal. The fake behaves as the release that it models, but another release differs.
type Caveat string

func (c Caveat) Error() string { return string(c) }

// Lookup is what a step or an invariant looks for in the objects of one kind.
type Lookup struct {
	Kind kube.Kind
	// Pattern is the whole rendered pattern, or nil.
	Pattern map[string]any
	// Paths are the fields that an expression reads. They have match.Item where they go into a list.
	Paths [][]string
	// Texts are the text literals of that expression, such as a condition's type.
	Texts []string
	// Reasons are those of the literals that it compares with a field named reason.
	Reasons []string
	// Written are the manifests and patches of this kind in the scenario's own steps. A step may look for anything that these write.
	Written []map[string]any
}

// ErrNoRest ends a scenario whose fakes keep undoing each other's work.
var ErrNoRest = errors.New("the fakes did not come to rest")
