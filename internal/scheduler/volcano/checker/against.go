package checker

import (
	"cmp"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/check"
	"github.com/seatrial-k8s/seatrial/internal/check/diff"
	"github.com/seatrial-k8s/seatrial/internal/lists"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/scheduler/volcano"
)

// dialect implements check.Dialect.
type dialect struct{ *check.Configuration }

func (dialect) Group() string { return volcano.Group }

func (l dialect) Config() (string, *diff.Value) {
	const name = "Volcano's configuration"
	if l.Configuration.Config == nil {
		return name, nil
	}
	v := diff.Of(l.Configuration.Config, l.Configuration.Config.Pos)
	if actions := v.Get("actions"); actions != nil {
		actions.Meaning = strings.Join(lists.Map(strings.Split(actions.Text, ","), strings.TrimSpace), ",")
	}
	v.HideCredentials()
	return name, v
}

func (l dialect) IsConfig(d *check.Document) bool { return len(l.ConfigsIn(d)) > 0 }

func (l dialect) Normalize(v *diff.Value, d *check.Document) {
	if !l.IsQueue(d.Kind) {
		return
	}
	v.NormalizeQuantitiesIn("capability", "deserved", "resource")
	v.RemoveEmpty("capability", "deserved", "resource", "guarantee")
	diff.SetDefault(v, []string{"spec", "weight"}, diff.Text("1", d.Pos))
	diff.SetDefault(v, []string{"spec", "parent"}, diff.Text(volcano.Root, d.Pos))
	diff.SetDefault(v, []string{"spec", "reclaimable"}, &diff.Value{Text: "true", Meaning: "true"})
	diff.NormalizeQuantity(cmp.Or(v.Get("spec", "weight"), &diff.Value{}))
}

// IsShownByRows returns false, because each field of a Queue can also change what the others get.
func (dialect) IsShownByRows(*check.Document, diff.Difference, []report.RowChange) bool { return false }
