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
	lastRetryDelay  = 2 * time.Second
	retryPatience   = 30 * time.Second
)

// retryTransport repeats a request that met a transient error. A write may have landed before its
// answer was lost, so callers treat AlreadyExists and NotFound as possibly their own doing.
type retryTransport struct{ base http.RoundTripper }

func (t retryTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	giveUp := time.Now().Add(retryPatience)
	for delay := firstRetryDelay; ; delay = min(2*delay, lastRetryDelay) {
		response, err := t.base.RoundTrip(request)
		if !isTransient(request, response, err) || time.Now().After(giveUp) || request.Body != nil && request.GetBody == nil {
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
		// For a write this is how a webhook's failure arrives, which is a result.
		return request.Method == http.MethodGet
	}
	return false
}
