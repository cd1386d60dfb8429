package workloads

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMCADJobTrains(t *testing.T) {
	objects := Objects(t, "mcad/mnist", nil)
	output, err := RunPod(t, objects, PodWith(t, objects, "train"))
	require.NoError(t, err)
	assert.GreaterOrEqual(t, Accuracy(t, output), 0.85)
}
