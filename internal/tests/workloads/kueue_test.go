package workloads

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestKueueJobTrains(t *testing.T) {
	server := httptest.NewServer(http.FileServer(http.Dir(filepath.Join(Home(t), "mnist"))))
	defer server.Close()
	for name, tc := range map[string]struct {
		params map[string]any
		fails  bool
	}{
		"from a folder":                     {},
		"from a URL":                        {params: map[string]any{"data": server.URL}},
		"under a threshold it cannot reach": {params: map[string]any{"minAccuracy": 0.999}, fails: true},
	} {
		t.Run(name, func(t *testing.T) {
			objects := Objects(t, "kueue/mnist", tc.params)
			output, err := RunPod(t, objects, PodWith(t, objects, "train"))
			assert.Equal(t, tc.fails, err != nil, "exit: %v", err)
			assert.GreaterOrEqual(t, Accuracy(t, output), 0.85)
		})
	}
}
