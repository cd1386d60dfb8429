package report

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRedactReachesEachTextAndLeavesTheOriginal(t *testing.T) {
	const secret = "4711"
	settings := map[string]any{secret: []any{secret, int64(4711), map[string]any{"a": secret}}, "count": int64(3)}
	original := Report{
		Notices: []string{secret}, Errors: []string{secret},
		Clusters: []Cluster{{Name: secret, Components: []Component{{Version: secret, Settings: settings}}}},
		Scenarios: []Scenario{{
			Description: secret, Reason: secret, Warnings: []string{secret}, Steps: []Step{{Name: secret, Reason: secret, Settings: settings}},
			Tracks: []Track{{Name: secret, States: []State{{Name: secret}}}},
		}},
		Queues: &Queues{Problems: []Finding{{At: secret, Text: secret}}, Warnings: []Finding{{Text: secret}}},
	}
	encode := func(r Report) string {
		data, err := json.Marshal(r)
		require.NoError(t, err)
		return string(data)
	}
	before := encode(original)
	redacted := encode(original.Redact(strings.NewReplacer(secret, "x").Replace))
	assert.NotContains(t, redacted, secret)
	assert.Contains(t, redacted, `"count":3`)
	assert.Equal(t, before, encode(original))
}
