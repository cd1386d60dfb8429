package kube

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"path"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	utilnet "k8s.io/apimachinery/pkg/util/net"

	"github.com/seatrial-k8s/seatrial/internal/cluster/clock"
)

const (
	firstRetryDelay = 20 * time.Millisecond
	maxRetryDelay   = 2 * time.Second
	retryTimeout    = 30 * time.Second
)

var errTruncated = errors.New("the response was cut off")

// retryTransport retries a request after a transient error. A write may have succeeded although its response was lost, so callers must expect an
// AlreadyExists or NotFound that their own first attempt caused.
type retryTransport struct {
	base http.RoundTripper
	// gate is checked before each attempt. It may be nil.
	gate *gate
	// sleep waits between attempts.
	sleep func(context.Context, time.Duration) error
}

func (t retryTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	// spent excludes the time that the request waits at the gate, because no attempt is made during that time.
	var spent time.Duration
	for delay := firstRetryDelay; ; delay = min(2*delay, maxRetryDelay) {
		if err := t.gate.pass(ctx); err != nil {
			if request.Body != nil {
				request.Body.Close()
			}
			return nil, err
		}
		began := clock.Now(ctx)
		response, err := t.attempt(request)
		pause := max(delay, retryAfter(response))
		spent += clock.Now(ctx).Sub(began) + pause
		// If Retry-After exceeds the timeout, the response is returned to client-go, which honours that header too.
		if spent > retryTimeout || !shouldRetry(request, response, err) {
			return response, err
		}
		if response != nil {
			response.Body.Close()
		}
		if err := t.sleep(ctx, pause); err != nil {
			return nil, err
		}
		if request.GetBody != nil {
			request = request.Clone(ctx)
			if request.Body, err = request.GetBody(); err != nil {
				return nil, err
			}
		}
	}
}

// attempt sends a request once. Unless the response is a stream, it reads the whole body, to detect a truncated one.
func (t retryTransport) attempt(request *http.Request) (*http.Response, error) {
	response, err := t.base.RoundTrip(request)
	if err != nil || isStream(request, response) {
		return response, err
	}
	body, err := io.ReadAll(response.Body)
	response.Body.Close()
	// Validate the JSON, because a proxy that loses its connection to the API server may still end its own response normally.
	if err == nil && strings.HasPrefix(response.Header.Get("Content-Type"), runtime.ContentTypeJSON) && !json.Valid(body) {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errTruncated, err)
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}

func isStream(request *http.Request, response *http.Response) bool {
	query := request.URL.Query()
	follows := query.Get("watch") == "true" || query.Get("follow") == "true"
	return follows && response.StatusCode == http.StatusOK || response.StatusCode == http.StatusSwitchingProtocols
}

func shouldRetry(request *http.Request, response *http.Response, err error) bool {
	switch {
	case request.Context().Err() != nil, request.Body != nil && request.GetBody == nil:
		return false
	case err != nil:
		return neverSent(err) || isLostConnection(err) && isRepeatable(request)
	}
	switch response.StatusCode {
	case http.StatusTooManyRequests:
		// A 429 is also how a disruption budget denies an eviction. That answer is final unless it says when to try again.
		return path.Base(request.URL.Path) != "eviction" || response.Header.Get("Retry-After") != ""
	case http.StatusServiceUnavailable:
		return true
	case http.StatusBadGateway, http.StatusGatewayTimeout:
		return isRepeatable(request)
	case http.StatusInternalServerError:
		// A write gets a 500 if a webhook is down. It is retried only if the context comes from WithWebhookRetries.
		return request.Method == http.MethodGet || request.Context().Value(retryWebhooksKey{}) != nil && isWebhookDown(response)
	}
	return false
}

type retryWebhooksKey struct{}

// WithWebhookRetries returns a context whose writes are retried while a webhook is down. That is safe, because such a write has no effect.
func WithWebhookRetries(ctx context.Context) context.Context {
	return context.WithValue(ctx, retryWebhooksKey{}, true)
}

func isWebhookDown(response *http.Response) bool {
	status, err := ReadObject(response)
	if err != nil {
		return false
	}
	message := Field[string](status, "message")
	return strings.Contains(message, "failed calling webhook") || strings.Contains(message, "conversion webhook")
}

func neverSent(err error) bool {
	failed, isNetwork := errors.AsType[*net.OpError](err)
	return isNetwork && failed.Op == "dial"
}

func isLostConnection(err error) bool {
	_, isNetwork := errors.AsType[*net.OpError](err)
	return isNetwork || errors.Is(err, errTruncated) || utilnet.IsProbableEOF(err) || utilnet.IsHTTP2ConnectionLost(err) ||
		errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || strings.Contains(err.Error(), "stream error")
}

// isRepeatable reports whether a request that may have succeeded can be sent again without a second effect.
// A JSON patch may append to a list, and a create that leaves the name to the server would make a second object.
func isRepeatable(request *http.Request) bool {
	switch {
	case request.GetBody == nil, request.URL.Query().Has("dryRun"):
		return true
	case request.Method == http.MethodPatch:
		return request.Header.Get("Content-Type") != string(types.JSONPatchType)
	case request.Method != http.MethodPost:
		return true
	}
	body, err := request.GetBody()
	if err != nil {
		return false
	}
	defer body.Close()
	var object metav1.PartialObjectMetadata
	return json.NewDecoder(body).Decode(&object) == nil && (object.Name != "" || object.GenerateName == "")
}

// retryAfter returns the pause that a response asks for, in seconds or as a date.
func retryAfter(response *http.Response) time.Duration {
	if response == nil {
		return 0
	}
	header := response.Header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(header, 10, 31); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(header); err == nil {
		return time.Until(date)
	}
	return 0
}
