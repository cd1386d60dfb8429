package checker

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
	"github.com/seatrial-k8s/seatrial/internal/check"
	"github.com/seatrial-k8s/seatrial/internal/check/diff"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/kueue"
	"github.com/seatrial-k8s/seatrial/internal/spec/kueueconfig"
	"github.com/seatrial-k8s/seatrial/internal/spec/yamlfile"
)

// dialect implements check.Dialect. config is nil if the files have no Configuration.
type dialect struct{ config *check.Document }

func (dialect) Group() string { return kueue.Group }

// Config treats a missing Configuration as an empty one, as Kueue does.
func (l dialect) Config() (string, *diff.Value) {
	return "Kueue's Configuration", cmp.Or(check.Normalized(l.config, normalize), &diff.Value{Fields: map[string]*diff.Value{}})
}

func (l dialect) IsConfig(d *check.Document) bool {
	return d.Kind.Group == kueueconfig.Group && d.Kind.Kind == "Configuration" && l.config != nil
}

// Normalize also replaces Kueue's Configuration by a placeholder where a ConfigMap or a chart's values embed it as text.
func (l dialect) Normalize(v *diff.Value, d *check.Document) {
	normalize(v, d)
	v.Walk(nil, func(_ []string, each *diff.Value) {
		if l.config == nil || !strings.Contains(each.Text, kueueconfig.Group) {
			return
		}
		held, err := yamlfile.ReadOne("", strings.NewReader(each.Text))
		if err == nil && held.IsMap() && isPartOf(diff.Of(held, held.Pos), diff.Of(l.config.Node, l.config.Pos)) {
			*each = *diff.Text("(Kueue's Configuration)", each.At)
		}
	})
}

// isPartOf reports whether the whole has each field of the part, with the same value.
func isPartOf(part, whole *diff.Value) bool {
	return !slices.ContainsFunc(diff.Between("", part, whole), func(d diff.Difference) bool { return d.Before != nil })
}

var nominalQuotaField = regexp.MustCompile(`^spec\.resourceGroups\[\d+\]\.flavors\[(.+)\]\.resources\[(.+)\]\.nominalQuota$`)

// IsShownByRows reports whether the difference is in a nominal quota, and a changed row shows both its old and its new amount.
// All other fields are always listed, since they can have effects that no column shows.
func (dialect) IsShownByRows(of *check.Document, d diff.Difference, rows []report.RowChange) bool {
	match := nominalQuotaField.FindStringSubmatch(d.Field)
	if match == nil || of.Kind.GroupKind() != kueue.ClusterQueue.GroupKind() {
		return false
	}
	shows := func(row *report.QueueRow, quota *diff.Value) bool {
		if row == nil || row.ClusterQueue != of.Name || row.Flavor != match[1] {
			return false
		}
		amount, err := resource.ParseQuantity(quota.String())
		amounts, _, _ := strings.Cut(row.Guaranteed, ";")
		return err == nil && slices.Contains(strings.Split(amounts, ", "), capacity.Describe(capacity.Of(corev1.ResourceList{corev1.ResourceName(match[2]): amount})))
	}
	return slices.ContainsFunc(rows, func(row report.RowChange) bool { return shows(row.Old, d.Before) && shows(row.New, d.After) })
}
