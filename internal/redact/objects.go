package redact

import (
	"encoding/base64"
	"fmt"
)

// AddObject hides the values of a Kubernetes Secret. It ignores other objects.
func (s *Secrets) AddObject(object map[string]any) {
	for _, value := range SecretValues(object) {
		s.Add(value)
	}
}

// SecretValues returns the decoded values of an object that is a Secret.
func SecretValues(object map[string]any) (values []string) {
	if object["kind"] != "Secret" {
		return nil
	}
	for _, field := range []string{"data", "stringData"} {
		entries, _ := object[field].(map[string]any)
		for _, entry := range entries {
			switch value := entry.(type) {
			case int64, float64:
				values = append(values, fmt.Sprint(value))
			case string:
				// A value under data that is not valid base64 is a mistake, but it is still a secret, so keep it undecoded.
				if decoded, err := base64.StdEncoding.DecodeString(value); err == nil && field == "data" {
					value = string(decoded)
				}
				values = append(values, value)
			}
		}
	}
	return values
}

// Scrub returns a copy of a value in which the known secrets, and the data of any Secret inside it, are hidden.
func (s *Secrets) Scrub(value any) any {
	switch v := value.(type) {
	case string:
		return s.Redact(v)
	case []any:
		list := make([]any, len(v))
		for i, item := range v {
			list[i] = s.Scrub(item)
		}
		return list
	case map[string]any:
		fields := make(map[string]any, len(v))
		for key, field := range v {
			switch {
			case key == "managedFields", key == "kubectl.kubernetes.io/last-applied-configuration":
			case v["kind"] == "Secret" && (key == "data" || key == "stringData"):
				fields[key] = Hidden
			default:
				fields[key] = s.Scrub(field)
			}
		}
		return fields
	}
	return value
}
