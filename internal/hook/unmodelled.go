package hook

import (
	"errors"
	"fmt"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// Unmodelled is the error for a scenario that needs behavior which a fake does not model, so the fake cannot give the real controller's result.
type Unmodelled struct {
	// Fake names the fake, and What is the text that follows "does not model".
	Fake, What string
	// Real is the value of --real with which the scenario can run. It is empty if only a cluster can run it.
	Real string
	// NeedsPods is set if the result depends on running the pods' own programs.
	NeedsPods bool
	// LocalOnly is set if no cluster other than the local one can run the scenario.
	LocalOnly bool
	// Object is the object that the fake refused. It is nil if the fake refused a setting or a lookup.
	Object *kube.Object
}

func (u *Unmodelled) Error() string {
	text := fmt.Sprintf("the fake %s does not model %s; %s", u.Fake, u.What, Advice(u.Flag(), !u.LocalOnly))
	if u.Object != nil {
		return kube.Describe(u.Object) + ": " + text
	}
	return text
}

// Flag returns the command-line flag with which the scenario can run. It returns "" if only a real cluster can run it.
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

// Caveat is an error that only produces a warning. It means that the fake matches the release that it models, but another release behaves differently.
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
	// Reasons are the literals that the expression compares with a field named reason.
	Reasons []string
	// Written holds the manifests and patches of this kind in the scenario's own steps. A step may look for any field in them, even if no fake writes it.
	Written []map[string]any
}

// ErrNotConverged ends a scenario whose fakes keep undoing each other's work.
var ErrNotConverged = errors.New("the fakes did not come to rest")
