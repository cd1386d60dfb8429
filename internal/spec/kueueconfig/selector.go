package kueueconfig

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
)

const selectorKey = "managedJobsNamespaceSelector"

// adaptSelector excludes the namespace of the test installation from the managed namespaces, because Kueue refuses to manage its own namespace.
func (c *Config) adaptSelector(config map[string]any, installedIn string) error {
	node := c.File.Get(selectorKey)
	selector := &metav1.LabelSelector{}
	switch {
	case c.Namespace == installedIn, node.IsNull() && c.Namespace == "":
		return nil
	case node.IsNull():
		// Reproduce the default selector of the team's installation.
		exclude(selector, metav1.NamespaceSystem, c.Namespace)
	case node.Decode(selector) != nil:
		return nil //nolint:nilerr // Kueue says what is wrong with it.
	case c.Namespace != "" && matches(selector, c.Namespace):
		return node.Errorf("%s should not match the %q namespace, in which Kueue runs", selectorKey, c.Namespace)
	case !matches(selector, installedIn), c.Namespace == "" && !excludesAnother(selector):
		return nil
	}
	exclude(selector, installedIn)
	var err error
	config[selectorKey], err = runtime.DefaultUnstructuredConverter.ToUnstructured(selector)
	return err
}

func exclude(selector *metav1.LabelSelector, names ...string) {
	selector.MatchExpressions = append(selector.MatchExpressions, metav1.LabelSelectorRequirement{
		Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpNotIn, Values: names,
	})
}

// matches reports whether a selector matches a namespace. It considers only the name label, as Kueue does when it starts.
func matches(selector *metav1.LabelSelector, namespace string) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && parsed.Matches(labels.Set{corev1.LabelMetadataName: namespace})
}

// excludesAnother reports whether a selector excludes a namespace other than kube-system by name. The team's Kueue may run in that namespace.
func excludesAnother(selector *metav1.LabelSelector) bool {
	return slices.ContainsFunc(selector.MatchExpressions, func(requirement metav1.LabelSelectorRequirement) bool {
		return slices.ContainsFunc(requirement.Values, func(name string) bool { return name != metav1.NamespaceSystem && !matches(selector, name) })
	})
}

// AssumesNamespace reports whether the namespace of the team's Kueue is unknown, so that Install has to assume that the selector excludes it.
func (c *Config) AssumesNamespace(installedIn string) bool {
	selector := &metav1.LabelSelector{}
	return c.Namespace == "" && c.File.Get(selectorKey).Decode(selector) == nil && matches(selector, installedIn) && excludesAnother(selector)
}
