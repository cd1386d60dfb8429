package assertion

import (
	"encoding/base64"
	"maps"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// asStored returns a pattern's fields as the API server would store them, so that a manifest matches the object that it made.
func asStored(kind kube.Kind, fields map[string]any) map[string]any {
	if kind == kube.Secret {
		fields = encodeStringData(fields)
	}
	typed, err := scheme.Scheme.New(kind)
	if err != nil || runtime.DefaultUnstructuredConverter.FromUnstructured(fields, typed) != nil {
		return fields
	}
	stored, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	if err != nil {
		return fields
	}
	result := nullOmitted(fields, stored).(map[string]any)
	// Keep the status as it was given, because in a status a zero value already matches an omitted field.
	if status, given := fields["status"]; given {
		result["status"] = status
	}
	return result
}

func encodeStringData(fields map[string]any) map[string]any {
	plain, _ := fields["stringData"].(map[string]any)
	if len(plain) == 0 {
		return fields
	}
	given, _ := fields["data"].(map[string]any)
	data := map[string]any{}
	maps.Copy(data, given)
	for key, value := range plain {
		data[key] = value
		if text, isText := value.(string); isText {
			data[key] = base64.StdEncoding.EncodeToString([]byte(text))
		}
	}
	fields = maps.Clone(fields)
	fields["data"] = data
	delete(fields, "stringData")
	return fields
}

// nullOmitted returns a copy of a pattern with null for each zero value that the kind's Go type leaves out, such as hostNetwork: false.
func nullOmitted(given, stored any) any {
	switch given := given.(type) {
	case map[string]any:
		storedFields, _ := stored.(map[string]any)
		fields := make(map[string]any, len(given))
		for key, value := range given {
			fields[key] = nullOmitted(value, storedFields[key])
		}
		return fields
	case []any:
		storedItems, _ := stored.([]any)
		if len(storedItems) != len(given) {
			return given
		}
		items := make([]any, len(given))
		for i, item := range given {
			items[i] = nullOmitted(item, storedItems[i])
		}
		return items
	}
	if isZero := given == false || given == "" || given == int64(0); isZero && stored == nil {
		return nil
	}
	return given
}
