package metrics

import (
	"bytes"
	"fmt"
	"io"
	"net"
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

func TestReadFallsBackToHTTP(t *testing.T) {
	for name, answer := range map[string]string{"Go": "HTTP/1.1 400 Bad Request\r\n\r\n", "Python": "<!DOCTYPE HTML>\n", "a server that hangs up": ""} {
		t.Run(name, func(t *testing.T) {
			body, err := read(t.Context(), func() (net.Conn, error) {
				client, server := net.Pipe()
				go func() {
					defer server.Close()
					request := make([]byte, 1<<16)
					if _, _ = server.Read(request); bytes.HasPrefix(request, []byte("GET /metrics ")) {
						_, _ = io.WriteString(server, "HTTP/1.0 200 OK\r\n\r\nup 1\n")
					} else if answer != "" {
						_, _ = io.WriteString(server, answer)
					}
				}()
				return client, nil
			}, "")
			require.NoError(t, err)
			assert.Equal(t, "up 1\n", string(body))
		})
	}
}
