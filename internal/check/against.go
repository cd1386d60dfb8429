package check

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
	"github.com/seatrial-k8s/seatrial/internal/spec/kueueconfig"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// Unmeasured reads a configuration, and returns it as a result without rows.
func Unmeasured(documents []*yamlfile.Node, settings profile.Profile) *Result {
	r := &Result{Report: report.Report{Queues: &report.Queues{}}, configuration: readConfiguration(documents), profile: settings}
	r.applyKueueConfig(&r.profile)
	return r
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
	change.OldKueue, change.NewKueue = old.Result.release(), now.Result.release()
	// Both sides use the new profile, so it may accept findings that only the new side has. Do not report those entries as problems of the old side.
	for _, at := range old.Result.profile.AcceptedAt {
		change.OldProblems = slices.DeleteFunc(change.OldProblems, func(f report.Finding) bool { return f.At == at.String() })
	}
	// If files were given, compare only the files. Otherwise the cluster's copy of an object would hide that the object was removed from the files.
	onlyFiles := slices.ContainsFunc(now.Documents, func(node *yamlfile.Node) bool { return !isInCluster(node.Pos) })
	before, after := old.objects(onlyFiles), now.objects(onlyFiles)
	both := maps.Clone(before)
	maps.Copy(both, after)

	for _, d := range differences("", normalizedConfig(old.Result.kueueConfig), normalizedConfig(now.Result.kueueConfig)) {
		change.Fields = append(change.Fields, d.report("Kueue's Configuration"))
	}
	for _, id := range slices.SortedFunc(maps.Keys(both), byRelevance) {
		name := strings.TrimSpace(both[id].String() + both[id].Get("metadata", "generateName").Text())
		was, is := old.Result.normalizedObject(before[id]), now.Result.normalizedObject(after[id])
		if was == nil || is == nil {
			change.Fields = append(change.Fields, difference{before: summary(was), after: summary(is)}.report(name))
			continue
		}
		for _, d := range differences("", was, is) {
			if !isShownByRows(id, d, change.Rows) {
				change.Fields = append(change.Fields, d.report(name))
			}
		}
	}
	return change
}

// objects returns the side's objects, except stand-ins and Kueue's Configuration, which is compared separately.
func (s Side) objects(onlyFiles bool) map[identity]*document {
	given := sets.New(s.Documents...)
	return objectsByIdentity(slices.DeleteFunc(readConfiguration(s.Documents).documents, func(d *document) bool {
		isConfig := d.kind.Group == kueueconfig.Group && d.kind.Kind == "Configuration" && s.Result.kueueConfig != nil
		return !given.Has(d.Node) || isConfig || onlyFiles && isInCluster(d.Pos)
	}))
}

// normalizedConfig treats a missing Configuration as an empty one, as Kueue does.
func normalizedConfig(config *document) *value {
	return cmp.Or(normalized(config), &value{fields: map[string]*value{}})
}

// normalizedObject is like normalized, but replaces Kueue's Configuration by a placeholder where a ConfigMap or a chart's values embed it as text.
func (c *configuration) normalizedObject(d *document) *value {
	v := normalized(d)
	v.walk(nil, func(_ []string, each *value) {
		if c.kueueConfig == nil || !strings.Contains(each.text, kueueconfig.Group) {
			return
		}
		held, err := yamlfile.ReadOne("", strings.NewReader(each.text))
		if err == nil && held.IsMap() && isPartOf(valueOf(held, held.Pos), valueOf(c.kueueConfig.Node, c.kueueConfig.Pos)) {
			*each = *textValue("(Kueue's Configuration)", each.at)
		}
	})
	return v
}

// isPartOf reports whether the whole has each field of the part, with the same value.
func isPartOf(part, whole *value) bool {
	return !slices.ContainsFunc(differences("", part, whole), func(d difference) bool { return d.before != nil })
}

// summary returns what to show for an object that was added or removed. A long object is shown as {...}.
func summary(object *value) *value {
	const longest = 200
	if object == nil {
		return nil
	}
	object.remove("apiVersion", "kind")
	if len(object.String()) > longest {
		return textValue("{...}", object.at)
	}
	return object
}

// byRelevance sorts Kueue's kinds first, so that they are still shown if a long list is truncated.
func byRelevance(a, b identity) int {
	rank := func(id identity) int {
		return -slices.Index([]string{"", "scheduling.k8s.io", kueue.Group}, id.kind.Group)
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.kind.String(), b.kind.String()), cmp.Compare(a.namespace, b.namespace), cmp.Compare(a.name, b.name))
}

func (d difference) report(object string) report.FieldChange {
	change := report.FieldChange{Object: object, Field: d.field, Old: d.before.String(), New: d.after.String()}
	if change.Old == change.New && !strings.Contains(change.Old, hiddenText) {
		// Only a type has changed, as from 1 to "1".
		change.Old, change.New = d.before.canonical(), d.after.canonical()
	}
	if d.before != nil {
		change.OldAt = d.before.at.String()
	}
	if d.after != nil {
		change.At = d.after.at.String()
	}
	return change
}

var nominalQuotaField = regexp.MustCompile(`^spec\.resourceGroups\[\d+\]\.flavors\[(.+)\]\.resources\[(.+)\]\.nominalQuota$`)

// isShownByRows reports whether the difference is in a nominal quota, and a changed row shows both its old and its new amount.
// All other fields are always listed, since they can have effects that no column shows.
func isShownByRows(id identity, d difference, rows []report.RowChange) bool {
	match := nominalQuotaField.FindStringSubmatch(d.field)
	if match == nil || id.kind != kueue.ClusterQueue.GroupKind() {
		return false
	}
	shows := func(row *report.QueueRow, quota *value) bool {
		if row == nil || row.ClusterQueue != id.name || row.Flavor != match[1] {
			return false
		}
		amount, err := resource.ParseQuantity(quota.String())
		amounts, _, _ := strings.Cut(row.Guaranteed, ";")
		return err == nil && slices.Contains(strings.Split(amounts, ", "), describe(capacity.Of(corev1.ResourceList{corev1.ResourceName(match[2]): amount})))
	}
	return slices.ContainsFunc(rows, func(row report.RowChange) bool { return shows(row.Old, d.before) && shows(row.New, d.after) })
}
