package kube

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"
)

type answer func(*http.Request) (*http.Response, error)

func (a answer) RoundTrip(request *http.Request) (*http.Response, error) { return a(request) }

func respond(status int, retryAfter string, body ...io.Reader) answer {
	return func(*http.Request) (*http.Response, error) {
		header := http.Header{"Content-Type": {"application/json"}, "Retry-After": {retryAfter}}
		return &http.Response{StatusCode: status, Header: header, Body: io.NopCloser(io.MultiReader(body...))}, nil
	}
}

func TestRetryTransport(t *testing.T) {
	const whole, named, unnamed = `{"kind": "Pod"}`, `{"metadata": {"name": "a"}}`, `{"metadata": {"generateName": "a"}}`
	cut := func() answer {
		return respond(http.StatusOK, "", strings.NewReader(whole[:5]), iotest.ErrReader(io.ErrUnexpectedEOF))
	}
	refuse := func(status int, retryAfter string) answer {
		return respond(status, retryAfter, strings.NewReader("{}"))
	}
	unreachable := func(*http.Request) (*http.Response, error) {
		return nil, &net.OpError{Op: "dial", Err: errors.New("refused")}
	}
	for name, tc := range map[string]struct {
		method, query, body string
		patch               types.PatchType
		first               answer
		// pause is zero where the request must not be repeated.
		pause time.Duration
		fails bool
	}{
		"a read that is cut off":              {method: "GET", first: cut(), pause: firstRetryDelay},
		"truncated JSON without a read error": {method: "GET", first: respond(http.StatusOK, "", strings.NewReader(whole[:5])), pause: firstRetryDelay},
		"a watch, which its caller resumes":   {method: "GET", query: "watch=true", first: cut()},
		"a create with a name":                {method: "POST", body: named, first: cut(), pause: firstRetryDelay},
		"a create with generateName":          {method: "POST", body: unnamed, first: cut(), fails: true},
		"a dry run with generateName":         {method: "POST", query: "dryRun=All", body: unnamed, first: cut(), pause: firstRetryDelay},
		"an unsent create with generateName":  {method: "POST", body: unnamed, first: unreachable, pause: firstRetryDelay},
		"a merge patch":                       {method: "PATCH", patch: types.MergePatchType, body: "{}", first: cut(), pause: firstRetryDelay},
		"a JSON patch":                        {method: "PATCH", patch: types.JSONPatchType, body: "[]", first: cut(), fails: true},
		"a Retry-After":                       {method: "GET", first: refuse(http.StatusTooManyRequests, "3"), pause: 3 * time.Second},
		"a Retry-After beyond the timeout":    {method: "GET", first: refuse(http.StatusTooManyRequests, "60")},
		"a Retry-After in the past":           {method: "GET", first: refuse(http.StatusServiceUnavailable, "Mon, 01 Jan 2001 00:00:00 GMT"), pause: firstRetryDelay},
		"a webhook that fails":                {method: "POST", body: named, first: refuse(http.StatusInternalServerError, "")},
	} {
		t.Run(name, func(t *testing.T) {
			var paused time.Duration
			transport := retryTransport{
				base: answer(func(request *http.Request) (*http.Response, error) {
					sent, _ := io.ReadAll(request.Body)
					assert.Equal(t, tc.body, string(sent))
					if paused == 0 {
						return tc.first(request)
					}
					return respond(http.StatusOK, "", strings.NewReader(whole))(request)
				}),
				sleep: func(_ context.Context, pause time.Duration) error { paused += pause; return nil },
			}
			request, err := http.NewRequestWithContext(t.Context(), tc.method, "http://127.0.0.1/?"+tc.query, strings.NewReader(tc.body))
			require.NoError(t, err)
			request.Header.Set("Content-Type", string(tc.patch))
			response, err := transport.RoundTrip(request)
			assert.Equal(t, tc.pause, paused)
			if tc.fails {
				assert.ErrorIs(t, err, errTruncated)
				return
			}
			require.NoError(t, err)
			defer response.Body.Close()
			if got, _ := io.ReadAll(response.Body); tc.pause > 0 {
				assert.Equal(t, whole, string(got))
			}
		})
	}
}
