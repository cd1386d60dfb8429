package kube

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ConditionOf returns a condition of an object's status. It is empty if the object is nil, or has no such condition.
func ConditionOf(object *Object, conditionType string) (condition metav1.Condition) {
	if object == nil {
		return condition
	}
	for _, entry := range Entries(object, "status", "conditions") {
		text := func(key string) string { return Field[string](entry, key) }
		if text("type") == conditionType {
			condition = metav1.Condition{Type: conditionType, Status: metav1.ConditionStatus(text("status")), Reason: text("reason"), Message: text("message")}
			condition.LastTransitionTime.Time, _ = time.Parse(time.RFC3339, text("lastTransitionTime"))
			break
		}
	}
	return condition
}

// IsTrue reports whether a condition of an object has the status True. The object may be nil.
func IsTrue(object *Object, conditionType string) bool {
	return ConditionOf(object, conditionType).Status == metav1.ConditionTrue
}
