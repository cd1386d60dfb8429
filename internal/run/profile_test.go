package run

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/spec/component"
)

func TestSetKeepsTextAsText(t *testing.T) {
	for setting, want := range map[string]any{
		"params.x=5": int64(5), "params.x=true": true, "params.x=[a, b]": []any{"a", "b"}, `params.x="5"`: "5",
		"params.x=": "", "params.x=null": "null", "params.x=a: b # c": "a: b # c", "params.x=a=b": "a=b", "params.x=*star": "*star",
		`params.x.a\.b=c`: map[string]any{"a.b": "c"},
	} {
		got, err := loadProfile(Options{Sets: []string{setting}}, component.Set{})
		require.NoError(t, err, setting)
		assert.Equal(t, want, got.Params["x"], setting)
	}
	for setting, want := range map[string]string{"params..x=1": "want KEY=VALUE", "params.x=1.10": "reads as the number 1.1", "timeout.step=1m": `did you mean "timeouts"?`} {
		_, err := loadProfile(Options{Sets: []string{setting}}, component.Set{})
		assert.ErrorContains(t, err, want)
	}
}
