package sim

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// eventFields are the fields in which a fake's events match real ones. A real recorder also fills in the repeat count and its own name.
var eventFields = []string{"apiVersion", "kind", "metadata", "involvedObject", "type", "reason", "message"}

func (w Writers) checkEvents(lookup hook.Lookup) error {
	pattern := &kube.Object{Object: lookup.Pattern}
	about := kube.Field[string](pattern, "involvedObject", "kind")
	concerned := func(kind kube.Kind) bool { return about == "" || kind.Kind == about }
	fakes := declarationsOf(w.Fakes, concerned)
	reasons := slices.Clone(lookup.Reasons)
	if reason := kube.Field[string](pattern, "reason"); reason != "" {
		reasons = []string{reason}
	}
	// If the step names no kind, any controller may record the event. Accept the lookup if some controller does not declare its writes.
	if about == "" && (w.RealComponents || slices.ContainsFunc(w.Fakes, func(m *Model) bool { return len(m.Writes) == 0 })) {
		return nil
	}
	owner := fakes.owner()
	for _, reason := range reasons {
		if w.records(lookup, concerned, reason) {
			continue
		}
		missing := fakes.first(func(d declaration) bool { return slices.Contains(d.MissingEvents, reason) })
		if lacking := cmp.Or(missing, owner); lacking != nil {
			return eventRefusal(lacking, about, "events with the reason "+reason)
		}
	}
	if owner == nil || about == "" && len(w.Real) > 0 || len(lookup.Written) > 0 {
		return nil
	}
	message := kube.Field[string](pattern, "message")
	if len(reasons) == 0 && fakes.first(func(d declaration) bool { return d.recordsMessage(message) }) == nil {
		return eventRefusal(owner, about, "all events, so a step that looks for events must give their reason")
	}
	for _, path := range pathsOf(lookup) {
		if !slices.Contains(eventFields, path[0]) {
			return eventRefusal(owner, about, path[0]+" of an event")
		}
	}
	return nil
}

// records reports whether a fake, a real controller of Kubernetes or the scenario itself records events with this reason.
func (w Writers) records(lookup hook.Lookup, concerned func(kube.Kind) bool, reason string) bool {
	byFake := func(d declaration) bool { return slices.Contains(d.Events, reason) }
	byReal := func(d declaration) bool { return byFake(d) || slices.Contains(d.MissingEvents, reason) }
	byScenario := func(event map[string]any) bool { return event["reason"] == reason }
	return slices.ContainsFunc(declarationsOf(w.Fakes, concerned), byFake) || slices.ContainsFunc(declarationsOf(w.Real, concerned), byReal) ||
		slices.ContainsFunc(lookup.Written, byScenario)
}

func (d declaration) recordsMessage(message string) bool {
	return slices.ContainsFunc(d.EventMessages, func(declared string) bool {
		return regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(declared), `\*`, ".*") + "$").MatchString(message)
	})
}

// eventRefusal returns the error for an event lookup that the fakes cannot answer. If the step names no kind, any controller might record
// the event, so the error advises --real=all, unless this fake would still run under that flag.
func eventRefusal(model *Model, about, what string) error {
	refusal := model.unmodelled(what)
	if about == "" {
		refusal.Fake = "cluster"
		if !model.NeedsCluster && !strings.Contains(model.Real, "=") {
			refusal.Real = "all"
		}
	}
	return refusal
}
