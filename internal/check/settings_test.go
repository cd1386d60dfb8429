package check

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
)

func TestKueuesConfigurationIsTakenInPart(t *testing.T) {
	c := configurationOf(t, `
apiVersion: config.kueue.x-k8s.io/v1beta1
kind: Configuration
metrics: {bindAddress: ":8443"}
fairSharing: {enable: true}
resources: {transformations: [{input: cpu, outputs: {example.com/credits: 1}}]}
`)
	settings := profile.Default()
	c.takeKueueSettings(&settings)
	config := settings.Components["kueue"].Settings["config"].(map[string]any)
	assert.ElementsMatch(t, []string{"fairSharing", "resources"}, slices.Collect(maps.Keys(config)))
	assert.NotContains(t, config["fairSharing"], "enable")
}
