package sim

import (
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// Writes declares which of the real controller's writes to one kind the fake also makes. Several fakes may declare the same kind.
// A step may look for a field, a condition or an event if any of those declarations covers it.
type Writes struct {
	Kind kube.Kind
	// Missing is set if the real controller creates objects of the kind, and the fake creates none.
	Missing bool
	// Status lists the status fields that the fake writes as the real controller does. A path includes everything below it.
	// Paths are dotted, with [] for each entry of a list. Any other status field of the kind is refused.
	Status []string
	// Conditions maps the types of the conditions that the fake sets to their reasons.
	// It also lists a condition that the real controller sets only for a feature that the fake refuses, since its absence is correct.
	Conditions map[string][]string
	// MissingConditions are the types that the real controller can set and the fake does not.
	MissingConditions []string
	// Events lists the reasons of the events that the fake records about the kind's objects. Any other reason is refused.
	Events []string
	// MissingFields are the fields that the real controller writes, and that the fake omits or fills in differently.
	// A label or an annotation is written as metadata.labels[KEY].
	MissingFields []string
	// Owner is set for a built-in kind if the fake replaces the kind's own controller. A fake always owns its custom kinds.
	// Anything outside Status, Conditions and Events is refused only if the kind's owner is a fake, because a real owner may write it.
	Owner bool
	// MissingEvents are the reasons that the real controller records and the fake does not. They are refused even if the owner is real.
	MissingEvents []string
	// EventMessages are the messages of the fake's events, with * for any text. A step may look for one of them without giving a reason.
	EventMessages []string
}

// audit compares what the current fake has just written with the models' Writes, and calls Config.OnWrite.
func (w *World) audit(kind kube.Kind, written map[string]any) {
	if w.config.OnWrite == nil {
		return
	}
	// A fake may fill a field that it declares as missing, for example because the API server demands a value.
	for _, d := range declarationsOf(w.config.Models, func(other kube.Kind) bool { return other == kind }) {
		for _, missing := range d.MissingFields {
			written, _ = parsePath(missing).removeFrom(written).(map[string]any)
		}
	}
	w.config.OnWrite(w.current.Name, Writers{Fakes: w.config.Models}.Check(hook.Lookup{Kind: kind, Pattern: written}))
}

func (w *World) auditPatch(kind kube.Kind, patch []byte) {
	var fields map[string]any
	if w.config.OnWrite != nil && utiljson.Unmarshal(patch, &fields) == nil && fields["status"] != nil {
		w.audit(kind, map[string]any{"status": fields["status"]})
	}
}
