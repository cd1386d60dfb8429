package scenario

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/invopop/jsonschema"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/seatrial-k8s/seatrial/internal/spec/expr"
)

// maxRepeat is the limit of the option repeat.
const maxRepeat = 20_000

// Number is a whole number that is not negative, or an expression that gives one. As a count, it may also be a map with min and max.
type Number struct{ template any }

// NumberOf returns the value of an option such as Count.
func NumberOf(n int) *Number { return &Number{int64(n)} }

// MarshalJSON writes the number or the expression.
func (n Number) MarshalJSON() ([]byte, error) { return utiljson.Marshal(n.template) }

// UnmarshalJSON refuses an invalid value, unless it is an expression.
func (n *Number) UnmarshalJSON(data []byte) error {
	if err := utiljson.Unmarshal(data, &n.template); err != nil || n.hasExpression() {
		return err
	}
	_, err := n.Count(nil)
	return err
}

// JSONSchema allows an integer or an expression.
func (Number) JSONSchema() *jsonschema.Schema {
	return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{{Type: "integer", Minimum: "0"}, {Type: "string", Pattern: `\$\{\{`}}}
}

// Eval returns the number, or the fallback where the option is not given.
func (n *Number) Eval(vars expr.Vars, fallback int) (int, error) {
	if n == nil {
		return fallback, nil
	}
	value, err := expr.Render(n.template, vars)
	number, ok := value.(int64)
	if err == nil && (!ok || number < 0) {
		err = fmt.Errorf("want a whole number from 0 up, without quotes; got %#v", value)
	}
	return int(number), err
}

// Duration is a time such as 90s, or an expression that gives one.
type Duration struct{ template any }

// DurationOf returns the value of an option such as Timeout.
func DurationOf(d time.Duration) *Duration { return &Duration{d.String()} }

// MarshalJSON writes the time or the expression.
func (d Duration) MarshalJSON() ([]byte, error) { return utiljson.Marshal(d.template) }

// UnmarshalJSON refuses an invalid value, unless it is an expression.
func (d *Duration) UnmarshalJSON(data []byte) error {
	if err := utiljson.Unmarshal(data, &d.template); err != nil || isTemplate(d.template) {
		return err
	}
	_, err := d.Eval(nil, 0)
	return err
}

// JSONSchema describes a Duration as a string.
func (Duration) JSONSchema() *jsonschema.Schema {
	return &jsonschema.Schema{Type: "string", Examples: []any{"30s", "5m"}}
}

// Eval returns the duration, or the fallback where the option is not given.
func (d *Duration) Eval(vars expr.Vars, fallback time.Duration) (time.Duration, error) {
	if d == nil {
		return fallback, nil
	}
	value, err := expr.Render(d.template, vars)
	if err != nil {
		return 0, err
	}
	duration, err := time.ParseDuration(fmt.Sprint(value))
	switch {
	case err != nil:
		return 0, fmt.Errorf("want a time with its unit, such as 30s or 5m, got %v", value)
	case duration <= 0:
		return 0, errors.New("want more than zero: nothing can be observed in no time")
	}
	return duration, nil
}

// Times returns how many times an apply step runs.
func (s *Step) Times(vars expr.Vars) (int, error) {
	times, err := s.Repeat.Eval(vars, 1)
	if err == nil && (times < 1 || times > maxRepeat) {
		err = fmt.Errorf("repeat is %d, and must be from 1 to the limit of %d", times, maxRepeat)
	}
	return times, err
}

func isTemplate(value any) bool {
	text, _ := value.(string)
	return strings.Contains(text, "${{")
}
