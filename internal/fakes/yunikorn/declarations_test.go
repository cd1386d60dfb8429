package yunikorn

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/capacity"
)

func TestApplicationID(t *testing.T) {
	for want, meta := range map[string]metav1.ObjectMeta{
		"label":                 {Labels: map[string]string{ApplicationKey: "label"}, Annotations: map[string]string{ApplicationKey: "annotation"}},
		"annotation":            {Labels: map[string]string{"applicationId": "legacy"}, Annotations: map[string]string{ApplicationKey: "annotation"}},
		"legacy":                {Labels: map[string]string{"applicationId": "legacy", "spark-app-selector": "spark"}},
		"spark":                 {Labels: map[string]string{"spark-app-selector": "spark"}},
		"yunikorn-team-autogen": {Namespace: "team"},
	} {
		assert.Equal(t, want, applicationID(&corev1.Pod{ObjectMeta: meta}))
	}
}

func TestParseGroups(t *testing.T) {
	groups, err := parseGroups(`[{"name": "a", "minMember": 2, "minResource": {"cpu": "1.5"}}, {"name": "b", "minMember": 1, "minResource": {"cpu": "10m", "memory": "1Ki"}}]`)
	require.NoError(t, err)
	assert.Equal(t, capacity.Amounts{"cpu": 3010, "memory": 1024, "pods": 3}, gangSize(groups))

	groups, err = parseGroups("")
	require.NoError(t, err)
	assert.Empty(t, groups)

	for name, text := range map[string]string{
		"not JSON":         `[{name: a}]`,
		"not a list":       `{"name": "a", "minMember": 1, "minResource": {}}`,
		"no name":          `[{"minMember": 1, "minResource": {}}]`,
		"no members":       `[{"name": "a", "minResource": {}}]`,
		"negative members": `[{"name": "a", "minMember": -1, "minResource": {}}]`,
		"no resources":     `[{"name": "a", "minMember": 1}]`,
		"a bad quantity":   `[{"name": "a", "minMember": 1, "minResource": {"cpu": "lots"}}]`,
		"one bad group":    `[{"name": "a", "minMember": 1, "minResource": {}}, {"name": "b"}]`,
	} {
		groups, err := parseGroups(text)
		require.Error(t, err, name)
		assert.Empty(t, groups, name)
	}
}

func TestParsePolicy(t *testing.T) {
	for text, want := range map[string]policy{
		"": {timeout: defaultTimeout},
		"placeholderTimeoutInSeconds=30 gangSchedulingStyle=Hard": {timeout: 30 * time.Second, hard: true},
		"gangSchedulingStyle=Soft  placeholderTimeoutInSeconds=1": {timeout: time.Second},
		"gangSchedulingStyle=hard":                                {timeout: defaultTimeout},
		"placeholderTimeoutInSeconds=0":                           {timeout: defaultTimeout},
		"placeholderTimeoutInSeconds=-5":                          {timeout: defaultTimeout},
		"placeholderTimeoutInSeconds=30s other":                   {timeout: defaultTimeout},
	} {
		assert.Equal(t, want, parsePolicy(text), text)
	}
	assert.Positive(t, parsePolicy("placeholderTimeoutInSeconds=9223372036854775807").timeout)
}

func TestParseQuota(t *testing.T) {
	for text, want := range map[string]quota{
		`{"cpu": "1", "pods": "3"}`:   {"cpu": 1000, "pods": 3},
		`{"cpu": "1", "memory": "0"}`: {"cpu": 1000, "memory": 0},
		`{"cpu": "0"}`:                nil,
		`{"cpu": 1}`:                  nil,
		`{"cpu": "lots"}`:             nil,
		``:                            nil,
	} {
		assert.Equal(t, want, parseQuota(text), text)
	}
}

func TestQuotaAllows(t *testing.T) {
	limit := quota{"cpu": 100}
	for name, tc := range map[string]struct {
		used, wanted capacity.Amounts
		want         bool
	}{
		"up to the limit":                      {capacity.Amounts{"cpu": 60}, capacity.Amounts{"cpu": 40}, true},
		"past the limit":                       {capacity.Amounts{"cpu": 60}, capacity.Amounts{"cpu": 41}, false},
		"a resource without a limit":           {nil, capacity.Amounts{"memory": 1 << 40}, true},
		"no request for the exceeded resource": {capacity.Amounts{"cpu": 200}, capacity.Amounts{"memory": 1}, true},
	} {
		assert.Equal(t, tc.want, limit.allows(tc.used, tc.wanted), name)
	}
}
