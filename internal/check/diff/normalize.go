package diff

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/seatrial-k8s/seatrial/internal/redact"
)

// HiddenText is shown for a credential.
const HiddenText = "(hidden)"

// SetDefault sets a field that is missing. The field gets the position of its nearest parent.
func SetDefault(v *Value, keys []string, fallback *Value) {
	for i, key := range keys {
		if !v.IsMap() {
			return
		}
		if v.Get(key) == nil {
			field := &Value{Fields: map[string]*Value{}}
			if i == len(keys)-1 {
				field = fallback
			}
			field.At = v.At
			v.Set(key, field)
		}
		v = v.Get(key)
	}
}

// NormalizeQuantity makes a quantity equal to each other way to write it.
func NormalizeQuantity(v *Value) {
	// Skip a value with a huge exponent, because it would take very long to expand.
	const longestExponent = len("e+18")
	if i := strings.IndexAny(v.Text, "eE"); i >= 0 && len(v.Text)-i > longestExponent {
		return
	}
	if quantity, err := resource.ParseQuantity(v.Text); err == nil {
		amount, exponent := quantity.AsCanonicalBytes(nil)
		v.Meaning = string(amount) + "e" + strconv.Itoa(int(exponent))
	}
}

// NormalizeQuantitiesIn calls NormalizeQuantity for the values of each map that has one of the names, at any depth.
func (v *Value) NormalizeQuantitiesIn(names ...string) {
	v.Walk(nil, func(keys []string, each *Value) {
		if len(keys) > 1 && slices.Contains(names, keys[len(keys)-2]) {
			NormalizeQuantity(each)
		}
	})
}

// RemoveEmpty removes each empty map that has one of the names, at any depth.
func (v *Value) RemoveEmpty(names ...string) {
	v.Walk(nil, func(_ []string, each *Value) {
		for _, name := range names {
			if field := each.Get(name); field.IsMap() && len(field.Fields) == 0 {
				each.Remove(name)
			}
		}
	})
}

// HideCredentials hides all values of each Secret. In any other map, it hides the values whose keys look like credentials.
func (v *Value) HideCredentials() {
	v.Walk(nil, func(_ []string, each *Value) {
		var hidden []*Value
		for _, key := range slices.Sorted(maps.Keys(each.Fields)) {
			isSecret := strings.HasSuffix(each.Get("kind").String(), "Secret") && !slices.Contains([]string{"apiVersion", "kind", "type"}, key)
			// For an environment variable, check the "name" field, because the key is always "value".
			isCredential := redact.IsCredentialName(key) || key == "value" && redact.IsCredentialName(each.Get("name").String())
			if field := each.Get(key); isSecret || isCredential && field.Text != "" && !redact.IsOrdinary(field.Text) {
				hidden = append(hidden, field)
			}
		}
		for _, field := range hidden {
			field.Walk(nil, func(_ []string, part *Value) { part.Text = HiddenText })
		}
	})
}
