package sim

import (
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
)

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

// auditPatch audits the status in a merge patch.
func (w *World) auditPatch(kind kube.Kind, patch []byte) {
	var fields map[string]any
	if w.config.OnWrite != nil && utiljson.Unmarshal(patch, &fields) == nil && fields["status"] != nil {
		w.audit(kind, map[string]any{"status": fields["status"]})
	}
}
