package kube

import "slices"

// Claim reserves the name of an object that a scenario uses outside its own namespace.
type Claim struct {
	Group string `json:"group,omitempty"`
	Kind  string `json:"kind"`
	// An empty Namespace or Name is a wildcard. It is for a name that is not known before the scenario runs.
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
	// Shared is set if the scenario uses the object but does not create it, such as a namespace that it writes into.
	Shared bool `json:"shared,omitempty"`
}

// ClaimsConflict reports whether two scenarios with these claims must run one at a time.
func ClaimsConflict(a, b []Claim) bool {
	return slices.ContainsFunc(a, func(claim Claim) bool { return slices.ContainsFunc(b, claim.conflicts) })
}

func (c Claim) conflicts(other Claim) bool {
	overlap := func(a, b string) bool { return a == b || a == "" || b == "" }
	sameKind := c.Group == other.Group && c.Kind == other.Kind
	return sameKind && overlap(c.Namespace, other.Namespace) && overlap(c.Name, other.Name) && (!c.Shared || !other.Shared)
}
