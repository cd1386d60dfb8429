package assertion

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

func TestAsStored(t *testing.T) {
	type fields = map[string]any
	assert.Equal(t, fields{"data": fields{"a": "eA==", "b": "eQ=="}}, asStored(kube.Secret, fields{"data": fields{"a": "eA=="}, "stringData": fields{"b": "y"}}))
	assert.Equal(t, fields{"spec": fields{"hostNetwork": nil, "enableServiceLinks": false}},
		asStored(kube.Pod, fields{"spec": fields{"hostNetwork": false, "enableServiceLinks": false}}))
}
