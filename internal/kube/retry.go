package kube

import (
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	utilnet "k8s.io/apimachinery/pkg/util/net"
)

const (
	firstRetryDelay = 20 * time.Millisecond
	maxRetryDelay   = 2 * time.Second
	retryTimeout    = 30 * time.Second
)

// retryTransport repeats a request that met a transient error. A write may have succeeded although its
// response was lost, so callers must expect AlreadyExists or NotFound from their own first attempt.
type retryTransport struct{ base http.RoundTripper }

func (t retryTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	deadline := time.Now().Add(retryTimeout)
	for delay := firstRetryDelay; ; delay = min(2*delay, maxRetryDelay) {
		response, err := t.base.RoundTrip(request)
		if !isTransient(request, response, err) || time.Now().After(deadline) || request.Body != nil && request.GetBody == nil {
			return response, err
		}
		if response != nil {
			response.Body.Close()
		}
		select {
		case <-request.Context().Done():
			return nil, request.Context().Err()
		case <-time.After(delay):
		}
		if request.GetBody != nil {
			request = request.Clone(request.Context())
			if request.Body, err = request.GetBody(); err != nil {
				return nil, err
			}
		}
	}
}

func isTransient(request *http.Request, response *http.Response, err error) bool {
	if err != nil {
		_, isNetwork := errors.AsType[*net.OpError](err)
		return isNetwork || utilnet.IsProbableEOF(err) || utilnet.IsHTTP2ConnectionLost(err) ||
			errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || strings.Contains(err.Error(), "stream error")
	}
	switch response.StatusCode {
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return true
	case http.StatusInternalServerError:
		// A failing webhook answers a write with 500. The caller must see that, so only reads are retried.
		return request.Method == http.MethodGet
	}
	return false
}
