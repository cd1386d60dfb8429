package ray

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/seatrial-k8s/seatrial/internal/cluster/clock"
	"github.com/seatrial-k8s/seatrial/internal/hook"
	"github.com/seatrial-k8s/seatrial/internal/kube"
)

// cluster is the subset of the API client's methods that the dashboard uses.
type cluster interface {
	List(ctx context.Context, scope kube.Scope) ([]*kube.Object, error)
	Merge(ctx context.Context, object *kube.Object, change map[string]any, subresource ...string) (*kube.Object, error)
}

// dashboard simulates the dashboard of every RayCluster's head, on a cluster where Ray does not run.
type dashboard struct {
	cluster cluster
	now     func() time.Time
	// submitted holds the time at which each job was submitted. The key is HOST/ID.
	submitted sync.Map
	// heads holds the UID of the head pod at the time of the first request about each job. The key is HOST/ID.
	heads  sync.Map
	refuse func(object *kube.Object, reason error)
}

// ServeDashboard serves the job API of every Ray head on loopback until ctx ends. The real operator gets the URL as its HTTP proxy, so that it needs
// no cluster DNS. No request is ever forwarded. The URL contains a password, which every request must send.
func ServeDashboard(ctx context.Context, client *kube.Client, refuse func(*kube.Object, error)) (url string, err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	// Use a cache, because the operator times out after two seconds, and a busy API server can take longer to answer a few list requests.
	heads := &dashboard{cluster: kube.NewCachedClient(ctx, client), now: func() time.Time { return clock.Now(ctx) }, refuse: refuse}
	credentials := "seatrial:" + rand.Text()
	server := &http.Server{Handler: requireProxyAuth(credentials, heads.routes()), ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }()
	context.AfterFunc(ctx, func() { server.Close() })
	return "http://" + credentials + "@" + listener.Addr().String(), nil
}

// requireProxyAuth refuses a request that lacks these credentials, which have the form USER:PASSWORD.
func requireProxyAuth(credentials string, next http.Handler) http.Handler {
	want := []byte("Basic " + base64.StdEncoding.EncodeToString([]byte(credentials)))
	return http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
		if subtle.ConstantTimeCompare([]byte(in.Header.Get("Proxy-Authorization")), want) != 1 {
			http.Error(out, "the proxy's password is missing or wrong", http.StatusProxyAuthRequired)
			return
		}
		next.ServeHTTP(out, in)
	})
}

func (d *dashboard) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /api/jobs/{$}", d.submit)
	mux.HandleFunc("GET /api/jobs/{id}", d.describe)
	mux.HandleFunc("POST /api/jobs/{id}/stop", func(out http.ResponseWriter, _ *http.Request) { writeJSON(out, map[string]any{"stopped": true}) })
	return mux
}

func writeJSON(out http.ResponseWriter, body map[string]any) {
	out.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(out).Encode(body)
}

func (d *dashboard) submit(out http.ResponseWriter, in *http.Request) {
	var request struct {
		ID string `json:"submission_id"`
	}
	if err := json.NewDecoder(in.Body).Decode(&request); err != nil || request.ID == "" {
		http.Error(out, "want JSON with a submission_id", http.StatusBadRequest)
		return
	}
	d.submitted.LoadOrStore(in.Host+"/"+request.ID, d.now())
	writeJSON(out, map[string]any{"job_id": request.ID, "submission_id": request.ID})
}

func (d *dashboard) describe(out http.ResponseWriter, in *http.Request) {
	switch state, started, err := d.jobProgress(in.Context(), in.Host, in.PathValue("id")); {
	case err != nil:
		http.Error(out, err.Error(), http.StatusServiceUnavailable)
	case state == unknown:
		http.NotFound(out, in)
	default:
		writeJSON(out, map[string]any{"submission_id": in.PathValue("id"), "status": state, "start_time": started.UnixMilli()})
	}
}

// jobProgress returns a job's state and start time. Once the job has ended, it also ends the job's submitter pods.
func (d *dashboard) jobProgress(ctx context.Context, host, id string) (state progress, started time.Time, err error) {
	job, err := d.find(ctx, host, id)
	if job == nil {
		return unknown, started, err
	}
	program, err := job.program()
	if err != nil {
		object := kube.NewObject(RayJob, job.Namespace, job.Name)
		d.refuse(object, fmt.Errorf("%s: %w", kube.Describe(object), err))
		return unknown, started, err
	}
	key := host + "/" + id
	if err := d.checkModelled(ctx, job, key); err != nil {
		return unknown, started, err
	}
	scope := kube.Scope{Kind: kube.Pod, Namespace: job.Namespace, Labels: batchv1.JobNameLabel + "=" + job.Name}
	objects, pods, err := list[corev1.Pod](ctx, d.cluster, scope)
	if first := firstStart(pods); !first.IsZero() {
		d.submitted.LoadOrStore(key, first)
	}
	known, ok := d.submitted.Load(key)
	if !ok || err != nil {
		return unknown, started, err
	}
	started = known.(time.Time)
	state = progressOf(program, d.now().Sub(started))
	if state.isFinal() {
		// Let the write finish even if the operator cancels its request, so that the next request does not have to wait for the same write.
		err = endPods(context.WithoutCancel(ctx), d.cluster, objects)
	}
	return state, started, err
}

// checkModelled refuses a job whose result depends on programs that the fake dashboard does not simulate.
func (d *dashboard) checkModelled(ctx context.Context, job *rayJob, key string) error {
	selector := labels.Set{clusterLabel: job.Status.RayClusterName, nodeTypeLabel: "head"}
	heads, err := d.cluster.List(ctx, kube.Scope{Kind: kube.Pod, Namespace: job.Namespace, Labels: selector.String()})
	if err != nil {
		return err
	}
	refusal := &hook.Unmodelled{Fake: "Ray dashboard", NeedsPods: true, Object: kube.NewObject(RayJob, job.Namespace, job.Name)}
	for _, head := range heads {
		if first, _ := d.heads.LoadOrStore(key, head.GetUID()); first != head.GetUID() {
			refusal.What = lostHead
		}
	}
	if job.Spec.SubmissionMode == sidecarMode {
		refusal.What = "a RayJob in SidecarMode"
	}
	if refusal.What == "" {
		return nil
	}
	d.refuse(refusal.Object, refusal)
	return refusal
}

// find returns the RayJob that has this id on the head at this address, or nil. A head that is not ready is an error.
func (d *dashboard) find(ctx context.Context, host, id string) (*rayJob, error) {
	parts := strings.Split(host, ".")
	if len(parts) < 3 || parts[2] != "svc" {
		return nil, fmt.Errorf("%s is not the address of a Service", host)
	}
	_, jobs, err := list[rayJob](ctx, d.cluster, kube.Scope{Kind: RayJob, Namespace: parts[1]})
	for _, job := range jobs {
		if job.Status.JobID != id || job.Status.DashboardURL != host {
			continue
		}
		_, clusters, err := list[rayCluster](ctx, d.cluster, kube.Scope{Kind: RayCluster, Namespace: job.Namespace, Name: job.Status.RayClusterName})
		if err != nil {
			return nil, err
		}
		if len(clusters) == 0 || !clusters[0].headIsReady() {
			return nil, fmt.Errorf("the head at %s is not ready", host)
		}
		return job, nil
	}
	return nil, err
}

func list[T any](ctx context.Context, from cluster, scope kube.Scope) (objects []*kube.Object, typed []*T, err error) {
	if objects, err = from.List(ctx, scope); err != nil {
		return nil, nil, err
	}
	for _, object := range objects {
		one, err := kube.Typed[T](object)
		if err != nil {
			return nil, nil, err
		}
		typed = append(typed, one)
	}
	return objects, typed, nil
}
