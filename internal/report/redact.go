package report

import (
	"fmt"
	"reflect"
)

// Redact returns a copy of the report, with hide applied to each field that has the struct tag redact. Such a field holds text from a user or a cluster.
// The names of scenarios and queues are not redacted, because they are the keys for merging and comparing reports.
func (r Report) Redact(hide func(string) string) Report {
	redactFields(reflect.ValueOf(&r).Elem(), hide)
	return r
}

// Redact is Report.Redact for one scenario.
func (s Scenario) Redact(hide func(string) string) Scenario {
	redactFields(reflect.ValueOf(&s).Elem(), hide)
	return s
}

// redactFields redacts a value in place. It first copies each slice and pointer that it enters, since the original shares them.
func redactFields(v reflect.Value, hide func(string) string) {
	switch {
	case v.Kind() == reflect.Slice && v.Len() > 0:
		v.Set(reflect.AppendSlice(reflect.Zero(v.Type()), v))
		for i := range v.Len() {
			redactFields(v.Index(i), hide)
		}
	case v.Kind() == reflect.Pointer && !v.IsNil():
		copied := reflect.New(v.Type().Elem())
		copied.Elem().Set(v.Elem())
		v.Set(copied)
		redactFields(v.Elem(), hide)
	case v.Kind() == reflect.Struct:
		for field, value := range v.Fields() {
			if field.Tag.Get("redact") != "" && !value.IsZero() {
				value.Set(reflect.ValueOf(redactValue(value.Interface(), hide)))
			} else if field.IsExported() {
				redactFields(value, hide)
			}
		}
	}
}

func redactValue(value any, hide func(string) string) any {
	switch v := value.(type) {
	case map[string]any:
		redacted := make(map[string]any, len(v))
		for key, field := range v {
			redacted[hide(key)] = redactValue(field, hide)
		}
		return redacted
	case []any:
		return mapped(v, func(item any) any { return redactValue(item, hide) })
	case []string:
		return mapped(v, hide)
	case string:
		return hide(v)
	}
	// A number keeps its type, unless it is a secret.
	if text := fmt.Sprint(value); hide(text) != text {
		return hide(text)
	}
	return value
}

// mapped returns a new list with change applied to each item. A nil list stays nil.
func mapped[T, U any](list []T, change func(T) U) []U {
	if list == nil {
		return nil
	}
	changed := make([]U, len(list))
	for i, item := range list {
		changed[i] = change(item)
	}
	return changed
}
