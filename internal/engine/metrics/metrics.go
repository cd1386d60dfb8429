// Package metrics reads the Prometheus metrics of a controller's pods through the API server, and turns each series into an object.
package metrics

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/seatrial-k8s/seatrial/internal/driver/install"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/match"
	"github.com/seatrial-k8s/seatrial/internal/spec/component"
	"github.com/seatrial-k8s/seatrial/internal/spec/scenario"
)

const (
	// scrapeTimeout is on the wall clock. It only ends a request to a server that hangs.
	scrapeTimeout = time.Minute
	maxBytes      = 64 << 20
)

var text = &match.Schema{Type: "string"}

// Schema describes the objects of the kind scenario.Metric.
var Schema = &match.Schema{Type: "object", Fields: map[string]*match.Schema{
	"apiVersion": text, "kind": text, "pod": text, "value": {Type: "number"},
	"metadata": {Type: "object", Fields: map[string]*match.Schema{"name": text, "namespace": text, "uid": text, "labels": {Type: "object", Entries: text}}},
}}

// ErrUnauthorized means that the server wants a token that may read metrics.
var ErrUnauthorized = errors.New("the server refuses the request")

// Endpoint is a port of a pod that serves /metrics.
type Endpoint struct {
	Pod  *kube.Object
	Port int32
}

// Endpoints returns those of a controller's running pods. It returns false if the controller has no port for metrics.
func Endpoints(ctx context.Context, client *kube.Client, controller component.Controller) (endpoints []Endpoint, hasPort bool, _ error) {
	deployment, err := client.AppsV1().Deployments(controller.Namespace).Get(ctx, controller.Deployment, metav1.GetOptions{})
	if err != nil {
		return nil, false, err
	}
	port := controller.MetricsPort
	for _, declared := range install.MainContainer(&deployment.Spec.Template).Ports {
		if strings.Contains(declared.Name, "metrics") {
			port = cmp.Or(port, declared.ContainerPort)
		}
	}
	if port == 0 {
		return nil, false, nil
	}
	pods, err := client.List(ctx, install.PodsOf(deployment, controller.Namespace))
	for _, pod := range pods {
		if pod.GetDeletionTimestamp() == nil && kube.Field[string](pod, "status", "phase") == string(corev1.PodRunning) {
			endpoints = append(endpoints, Endpoint{pod, port})
		}
	}
	if err == nil && len(endpoints) == 0 {
		err = fmt.Errorf("the Deployment %s/%s has no running pod", controller.Namespace, controller.Deployment)
	}
	return endpoints, true, err
}

// Scrape returns all series of the endpoint. The token may be empty.
func (e Endpoint) Scrape(ctx context.Context, client *kube.Client, token string) ([]*kube.Object, error) {
	ctx, cancel := context.WithTimeout(ctx, scrapeTimeout)
	defer cancel()
	body, err := read(ctx, func() (net.Conn, error) { return client.DialPod(ctx, e.Pod, e.Port) }, token)
	var series []*kube.Object
	if err == nil {
		series, err = Parse(body, e.Pod.GetName())
	}
	if err != nil {
		return nil, fmt.Errorf("the metrics on port %d of %s: %w", e.Port, kube.Describe(e.Pod), err)
	}
	return series, nil
}

// read uses HTTPS, or HTTP if the server does not speak TLS. Such a server may answer the handshake with any text, or hang up.
func read(ctx context.Context, dial func() (net.Conn, error), token string) ([]byte, error) {
	scraper := &http.Client{Transport: &http.Transport{
		DialContext:       func(context.Context, string, string) (net.Conn, error) { return dial() },
		DisableKeepAlives: true,
		// Controllers sign their own certificates. The API server vouches for the pod at the other end.
		TLSClientConfig: &tls.Config{InsecureSkipVerify: true},
	}}
	body, err := get(ctx, scraper, "https", token)
	if _, isText := errors.AsType[tls.RecordHeaderError](err); isText || errors.Is(err, http.ErrSchemeMismatch) || errors.Is(err, io.EOF) {
		return get(ctx, scraper, "http", token)
	}
	return body, err
}

func get(ctx context.Context, scraper *http.Client, scheme, token string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, scheme+"://localhost/metrics", nil)
	if err != nil {
		return nil, err
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := scraper.Do(request)
	if err != nil {
		return nil, cmp.Or(errors.Unwrap(err), err)
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK:
		return io.ReadAll(http.MaxBytesReader(nil, response.Body, maxBytes))
	case http.StatusUnauthorized, http.StatusForbidden:
		return nil, fmt.Errorf("%w: %s", ErrUnauthorized, response.Status)
	}
	return nil, errors.New(response.Status)
}

// Parse converts Prometheus' text format. A histogram or a summary becomes the series that the text shows, such as NAME_count.
func Parse(body []byte, pod string) (series []*kube.Object, _ error) {
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	samples, err := expfmt.ExtractSamples(&expfmt.DecodeOptions{}, slices.Collect(maps.Values(families))...)
	for _, sample := range samples {
		labels := map[string]any{}
		for key, value := range sample.Metric {
			if key != model.MetricNameLabel {
				labels[string(key)] = string(value)
			}
		}
		object := kube.NewObject(scenario.Metric, "", string(sample.Metric[model.MetricNameLabel]))
		object.SetUID(types.UID(pod + "/" + sample.Metric.Fingerprint().String()))
		kube.Field[map[string]any](object, "metadata")["labels"] = labels
		object.Object["pod"] = pod
		// JSON has no NaN and no infinity, so such a series has no value.
		switch value := float64(sample.Value); {
		case value == math.Trunc(value) && math.Abs(value) < 1<<53:
			object.Object["value"] = int64(value)
		case !math.IsNaN(value) && !math.IsInf(value, 0):
			object.Object["value"] = value
		}
		series = append(series, object)
	}
	return series, err
}
