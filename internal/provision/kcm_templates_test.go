package provision

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

func TestTemplatesAreFoundByTheirChart(t *testing.T) {
	var texts []string
	for name, chart := range map[string]string{"aws-1-0-9": "aws, version: 1.0.9", "aws-1-0-41": "aws, version: 1.0.41", "azure-2-0-0": "azure, version: 2.0.0"} {
		texts = append(texts, "{apiVersion: v1, kind: ClusterTemplate, metadata: {name: "+name+"}, spec: {helm: {chartSpec: {chart: "+chart+"}}}}")
	}
	templates := testkit.Objects(t, texts...)
	for wanted, want := range map[string]string{"aws": "aws-1-0-41", "aws-1-0-9": "aws-1-0-9", "aws-1-0-43": "", "azur": ""} {
		found, err := newestTemplate(templates, wanted)
		assert.Equal(t, want, found)
		assert.Equal(t, want == "", err != nil, wanted)
	}
}
