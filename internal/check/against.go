package check

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial-k8s/seatrial/internal/check/diff"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// Dialect says how the objects of one scheduler are compared.
type Dialect interface {
	// Group is the API group of its queues.
	Group() string
	// Config names the scheduler's own configuration, and returns it in the form that is compared.
	Config() (name string, _ *diff.Value)
	// IsConfig reports whether a document is nothing but that configuration.
	IsConfig(d *Document) bool
	// Normalize fills in defaults, and marks what can be written in several ways.
	Normalize(v *diff.Value, d *Document)
	// IsShownByRows reports whether the changed rows show all that a changed field does.
	IsShownByRows(d *Document, changed diff.Difference, rows []report.RowChange) bool
}

// Side is the old or the new configuration in a comparison.
type Side struct {
	// Documents are the documents that were measured.
	Documents []*yamlfile.Node
	Result    *Result
}

// Compare returns the measured differences between two sides, and the changed fields whose effect the rows may not show.
func Compare(old, now Side) *report.Change {
	change := report.Compare(old.Result.Report.Queues, now.Result.Report.Queues)
	change.OldRelease, change.NewRelease = old.Result.Release, now.Result.Release
	// Both sides use the new profile, so it may accept findings that only the new side has. Do not report those entries as problems of the old side.
	for _, at := range old.Result.Profile.AcceptedAt {
		change.OldProblems = slices.DeleteFunc(change.OldProblems, func(f report.Finding) bool { return f.At == at.String() })
	}
	// If files were given, compare only the files. Otherwise the cluster's copy of an object would hide that the object was removed from the files.
	onlyFiles := slices.ContainsFunc(now.Documents, func(node *yamlfile.Node) bool { return !IsInCluster(node.Pos) })
	before, after := old.objects(onlyFiles), now.objects(onlyFiles)
	both := maps.Clone(before)
	maps.Copy(both, after)

	dialect := now.Result.Dialect
	name, config := dialect.Config()
	_, oldConfig := old.Result.Dialect.Config()
	for _, d := range diff.Between("", oldConfig, config) {
		change.Fields = append(change.Fields, fieldChange(name, d))
	}
	for _, id := range slices.SortedFunc(maps.Keys(both), byRelevance(dialect.Group())) {
		name := strings.TrimSpace(both[id].String() + both[id].Get("metadata", "generateName").Text())
		was, is := Normalized(before[id], old.Result.Dialect.Normalize), Normalized(after[id], dialect.Normalize)
		if was == nil || is == nil {
			change.Fields = append(change.Fields, fieldChange(name, diff.Difference{Before: summary(was), After: summary(is)}))
			continue
		}
		for _, d := range diff.Between("", was, is) {
			if !dialect.IsShownByRows(both[id], d, change.Rows) {
				change.Fields = append(change.Fields, fieldChange(name, d))
			}
		}
	}
	return change
}

// objects returns the side's objects, except the scheduler's configuration, which is compared separately.
func (s Side) objects(onlyFiles bool) map[Identity]*Document {
	return slices.DeleteFunc(NewDocuments(s.Documents), func(d *Document) bool {
		return s.Result.Dialect.IsConfig(d) || onlyFiles && IsInCluster(d.Pos)
	}).ByIdentity()
}

// quantityMaps are the fields of Kubernetes' own kinds that map resource names to quantities.
var quantityMaps = []string{"requests", "limits", "hard", "min", "max", "default", "defaultRequest", "maxLimitRequestRatio", "overhead"}

// Normalized returns a document in the form that is compared, with credentials hidden. It returns nil for nil.
func Normalized(d *Document, normalize func(*diff.Value, *Document)) *diff.Value {
	if d == nil {
		return nil
	}
	v := diff.Of(d.Node, d.Pos)
	dropServerFields(v, d)
	normalize(v, d)
	v.NormalizeQuantitiesIn(quantityMaps...)
	v.RemoveEmpty("metadata", "spec", "labels", "annotations", "matchLabels")
	v.HideCredentials()
	return v
}

// dropServerFields removes the fields that the API server writes. It also removes the name and namespace, by which objects are matched.
func dropServerFields(v *diff.Value, d *Document) {
	v.Remove("status")
	metadata := v.Get("metadata")
	if IsInCluster(d.Pos) || metadata.Get("uid") != nil {
		metadata.Remove("finalizers", "ownerReferences")
	}
	metadata.Remove("name", "namespace", "uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink")
	metadata.Get("annotations").Remove(corev1.LastAppliedConfigAnnotation)
	if d.Kind.Kind == "Namespace" {
		metadata.Get("labels").Remove(corev1.LabelMetadataName)
		v.Remove("spec")
	}
}

// summary returns what to show for an object that was added or removed. A long object is shown as {...}.
func summary(object *diff.Value) *diff.Value {
	const longest = 200
	if object == nil {
		return nil
	}
	object.Remove("apiVersion", "kind")
	if len(object.String()) > longest {
		return diff.Text("{...}", object.At)
	}
	return object
}

// byRelevance sorts the kinds of the scheduler's group first, so that they are still shown if a long list is truncated.
func byRelevance(group string) func(a, b Identity) int {
	rank := func(id Identity) int { return -slices.Index([]string{"", "scheduling.k8s.io", group}, id.kind.Group) }
	return func(a, b Identity) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.kind.String(), b.kind.String()), cmp.Compare(a.namespace, b.namespace), cmp.Compare(a.name, b.name))
	}
}

func fieldChange(object string, d diff.Difference) report.FieldChange {
	change := report.FieldChange{Object: object, Field: d.Field, Old: d.Before.String(), New: d.After.String()}
	if change.Old == change.New && !strings.Contains(change.Old, diff.HiddenText) {
		// Only a type has changed, as from 1 to "1".
		change.Old, change.New = d.Before.Canonical(), d.After.Canonical()
	}
	if d.Before != nil {
		change.OldAt = d.Before.At.String()
	}
	if d.After != nil {
		change.At = d.After.At.String()
	}
	return change
}
