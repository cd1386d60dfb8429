package sim

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// Event records an event about an object. Events change no outcome and would be a third of all writes.
// So a virtual world buffers the latest ones, and writes them only when a step or the evidence needs them.
func (w *World) Event(about metav1.Object, eventType, reason, message string) {
	const held = 200
	object := w.Object(about.GetUID())
	if object == nil || object.GetNamespace() == "" {
		return
	}
	w.audit(kube.Event, map[string]any{"reason": reason, "involvedObject": map[string]any{"kind": object.GetKind()}})
	now := metav1.NewTime(w.Now())
	event := &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{GenerateName: object.GetName() + "-", Namespace: object.GetNamespace(), Labels: w.runLabel(object)},
		InvolvedObject: corev1.ObjectReference{
			APIVersion: object.GetAPIVersion(), Kind: object.GetKind(), Namespace: object.GetNamespace(), Name: object.GetName(), UID: object.GetUID(),
		},
		Type: eventType, Reason: reason, Message: message, Count: 1, FirstTimestamp: now, LastTimestamp: now,
		Source: corev1.EventSource{Component: w.current.Name},
	}
	w.events = append(w.events[max(len(w.events)-held, 0):], event)
	if w.eventsWanted || w.followsCluster() {
		w.writeEvents(w.ctx)
	}
}

// writeEvents writes the buffered events. It drops those that the server rejects, as a controller's recorder does.
func (w *World) writeEvents(ctx context.Context) {
	for _, event := range w.events {
		_, _ = w.client.CoreV1().Events(event.Namespace).Create(ctx, event, metav1.CreateOptions{})
	}
	w.events = nil
}
