package selftest

import (
	"context"
	"encoding/json"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/seatrial-k8s/seatrial/internal/cluster"
	"github.com/seatrial-k8s/seatrial/internal/cluster/lease"
	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/report"
	"github.com/seatrial-k8s/seatrial/internal/tests/testconfig"
	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

// proxy returns a kubeconfig whose requests go to a handler on loopback. The handler may pass them on to upstream, the API server.
func (s standIn) proxy(t *testing.T, intercept func(out http.ResponseWriter, in *http.Request, upstream http.Handler)) string {
	t.Helper()
	address, err := url.Parse(s.Client.Config.Host)
	require.NoError(t, err)
	upstream := httputil.NewSingleHostReverseProxy(address)
	upstream.FlushInterval, upstream.ErrorHandler = -1, func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }
	upstream.ErrorLog = log.New(io.Discard, "", 0)
	upstream.Transport, err = rest.TransportFor(s.Client.Config)
	require.NoError(t, err)
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) { intercept(out, in, upstream) }))
	t.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	kubeconfig, err := kube.Kubeconfig(server.URL, nil, "default", "")
	require.NoError(t, err)
	return filepath.Join(testkit.WriteFiles(t, map[string]string{"kubeconfig": string(kubeconfig)}), "kubeconfig")
}

func isWatch(in *http.Request) bool { return in.URL.Query().Get("watch") == "true" }

func serveFor(limit time.Duration, out http.ResponseWriter, in *http.Request, upstream http.Handler) {
	ctx, cancel := context.WithTimeout(in.Context(), limit)
	defer cancel()
	upstream.ServeHTTP(out, in.WithContext(ctx))
}

func answer(out http.ResponseWriter, refusal *apierrors.StatusError) {
	status := refusal.ErrStatus
	status.Kind, status.APIVersion = "Status", "v1"
	out.Header().Set("Content-Type", "application/json")
	out.WriteHeader(int(status.Code))
	_ = json.NewEncoder(out).Encode(status)
}

const holdSteady = `
description: d
steps:
  - apply: &steady {apiVersion: v1, kind: ConfigMap, metadata: {name: c, labels: {test: steady}}, data: {k: steady}}
  - {hold: *steady, for: 3s}
`

func TestOnABadNetwork(t *testing.T) {
	existing := startStandIn(t)
	var requests atomic.Int64
	flaky := existing.proxy(t, func(out http.ResponseWriter, in *http.Request, upstream http.Handler) {
		switch n := requests.Add(1) % 13; {
		case n == 2:
			answer(out, apierrors.NewTooManyRequests("busy", 0))
		case n == 5:
			answer(out, apierrors.NewServiceUnavailable("down"))
		case n == 8:
			panic(http.ErrAbortHandler)
		case isWatch(in):
			serveFor(300*time.Millisecond, out, in, upstream)
		case n == 9:
			// The request reaches the server, and only half of the response arrives.
			whole := httptest.NewRecorder()
			upstream.ServeHTTP(whole, in)
			maps.Copy(out.Header(), whole.Header())
			out.WriteHeader(whole.Code)
			_, _ = out.Write(whole.Body.Bytes()[:whole.Body.Len()/2])
			_ = http.NewResponseController(out).Flush()
			panic(http.ErrAbortHandler)
		case n == 11:
			// The request reaches the server, and the response is lost.
			upstream.ServeHTTP(httptest.NewRecorder(), in)
			panic(http.ErrAbortHandler)
		default:
			upstream.ServeHTTP(out, in)
		}
	})
	through := func(t *testing.T, kubeconfig string) (cluster.Cluster, cluster.Config) {
		config := newConfig(t)
		return open(t, cluster.Existing{Config: config, Kubeconfig: kubeconfig}), config
	}

	t.Run("verdicts stay right", func(t *testing.T) {
		opened, config := through(t, flaky)
		checkOutcomes(t, "anywhere.yaml", opened, config)
	})

	t.Run("a hold catches a violation of 20 ms", func(t *testing.T) {
		opened, config := through(t, flaky)
		run := prepare(t, strings.Replace(holdSteady, "3s", "1m", 1), opened, testconfig.Options(t, config))
		run.Begin(t.Context())
		run.Advance(1)
		found, err := existing.Client.List(t.Context(), kube.Scope{Kind: kube.KindOf("v1", "ConfigMap"), Labels: "test=steady"})
		require.NoError(t, err)
		held := make(chan struct{})
		go func() { defer close(held); run.Advance(run.Length()) }()
		for waiting := true; waiting; {
			select {
			case <-held:
				waiting = false
			case <-time.After(time.Second):
				for _, value := range []string{"blip", "steady"} {
					_, err := existing.Client.Merge(t.Context(), found[0], map[string]any{"data": map[string]any{"k": value}})
					assert.NoError(t, err)
					time.Sleep(20 * time.Millisecond)
				}
			}
		}
		run.End()
		assert.Contains(t, run.Result().Reason, `data.k: want "steady", got "blip"`)
	})

	t.Run("a run that has lost its turn notices, and gets no other", func(t *testing.T) {
		var cutOff atomic.Bool
		config, err := clientcmd.BuildConfigFromFlags("", existing.proxy(t, func(out http.ResponseWriter, in *http.Request, upstream http.Handler) {
			if cutOff.Load() {
				panic(http.ErrAbortHandler)
			}
			upstream.ServeHTTP(out, in)
		}))
		require.NoError(t, err)
		announce := func(config *rest.Config, run string, lost func(error)) *lease.Presence {
			client, err := kube.New(config)
			require.NoError(t, err)
			presence, err := lease.Announce(t.Context(), client, "default", run, lost)
			require.NoError(t, err)
			t.Cleanup(func() { assert.NoError(t, presence.Withdraw(context.Background())) })
			return presence
		}
		alive, lose := context.WithCancelCause(t.Context())
		defer lose(nil)
		first, second := announce(config, "first", lose), announce(existing.Client.Config, "second", func(err error) { t.Error(err) })
		releaseFirst, err := first.Turn(t.Context(), "first-1", true, nil, lease.Room{})
		require.NoError(t, err)

		cutOff.Store(true)
		existing.expireLease(t, "first")
		releaseSecond, err := second.Turn(t.Context(), "second-1", true, nil, lease.Room{})
		require.NoError(t, err)
		cutOff.Store(false)

		<-alive.Done()
		assert.ErrorContains(t, context.Cause(alive), "considered this run dead")
		_, err = first.Turn(t.Context(), "first-2", false, nil, lease.Room{})
		assert.ErrorContains(t, err, "considered this run dead")
		assert.NoError(t, releaseFirst(t.Context()))
		assert.NoError(t, releaseSecond(t.Context()))
	})

	for name, tc := range map[string]struct {
		intercept func(nth int64) *apierrors.StatusError
		status    report.Status
		reason    string
	}{
		"a hold survives an expired resource version": {func(nth int64) *apierrors.StatusError {
			return map[int64]*apierrors.StatusError{2: apierrors.NewResourceExpired("too old"), 3: apierrors.NewInternalError(context.Canceled)}[nth]
		}, report.Passed, ""},
		"a 403 during a hold is reported": {func(nth int64) *apierrors.StatusError {
			return map[int64]*apierrors.StatusError{3: apierrors.NewForbidden(kube.Pod.GroupVersion().WithResource("configmaps").GroupResource(), "", context.Canceled)}[nth]
		}, report.Failed, "cannot watch ConfigMap: configmaps is forbidden"},
		"a hold that is always interrupted fails": {func(nth int64) *apierrors.StatusError {
			return map[bool]*apierrors.StatusError{true: apierrors.NewResourceExpired("too old")}[nth%2 == 0]
		}, report.Failed, "no whole hold could be observed"},
	} {
		t.Run(name, func(t *testing.T) {
			var watches atomic.Int64
			opened, config := through(t, existing.proxy(t, func(out http.ResponseWriter, in *http.Request, upstream http.Handler) {
				if !isWatch(in) || !strings.HasSuffix(in.URL.Path, "/configmaps") {
					upstream.ServeHTTP(out, in)
				} else if refusal := tc.intercept(watches.Add(1)); refusal != nil {
					answer(out, refusal)
				} else {
					serveFor(200*time.Millisecond, out, in, upstream)
				}
			}))
			result := prepare(t, holdSteady, opened, testconfig.Options(t, config)).Play(t.Context())
			assert.Equal(t, tc.status, result.Status, result.Reason)
			assert.Contains(t, result.Reason, tc.reason)
			assert.GreaterOrEqual(t, watches.Load(), int64(3))
		})
	}

	t.Run("a 403 never counts as absent", func(t *testing.T) {
		opened, config := through(t, existing.proxy(t, func(out http.ResponseWriter, in *http.Request, upstream http.Handler) {
			if strings.HasSuffix(in.URL.Path, "/secrets") {
				answer(out, apierrors.NewForbidden(kube.Secret.GroupVersion().WithResource("secrets").GroupResource(), "", context.Canceled))
				return
			}
			upstream.ServeHTTP(out, in)
		}))
		text := "description: d\nsteps: [{expect: {apiVersion: v1, kind: Secret}, count: 0, neverExists: true}]"
		result := prepare(t, text, opened, testconfig.Options(t, config)).Play(t.Context())
		assert.Equal(t, report.Failed, result.Status)
		assert.Contains(t, result.Reason, "secrets is forbidden")
	})
	assert.Empty(t, existing.leftovers(t))
}
