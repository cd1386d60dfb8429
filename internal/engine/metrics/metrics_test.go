package metrics

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/lists"
)

func TestParse(t *testing.T) {
	series, err := Parse([]byte(`# TYPE wait_seconds histogram
wait_seconds_bucket{queue="a",le="1"} 2
wait_seconds_bucket{queue="a",le="+Inf"} 3
wait_seconds_sum{queue="a"} 4.5
wait_seconds_count{queue="a"} 3
share NaN
`), "pod")
	require.NoError(t, err)
	assert.ElementsMatch(t, []string{
		"wait_seconds_bucket map[le:1 queue:a] int64 2", "wait_seconds_bucket map[le:+Inf queue:a] int64 3",
		"wait_seconds_sum map[queue:a] float64 4.5", "wait_seconds_count map[queue:a] int64 3", "share map[] <nil> <nil>",
	}, lists.Map(series, func(o *kube.Object) string {
		return fmt.Sprintf("%s %v %T %[3]v", o.GetName(), o.GetLabels(), o.Object["value"])
	}))
	assert.Len(t, kube.UIDs(series), len(series))

	_, err = Parse([]byte("<html>not found</html>\n"), "pod")
	assert.Error(t, err)
}
