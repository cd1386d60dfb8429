package ray

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/node/pretend"
)

const headAddress = "ray-head-svc.team.svc.cluster.local:8265"

// fixture is a dashboard with one RayJob, which fails after ten seconds, and its RayCluster.
type fixture struct {
	t       *testing.T
	objects map[kube.Kind]any
	now     time.Time
	ended   int
	handler http.Handler
	refusal error
}

func newFixture(t *testing.T) *fixture {
	s := &fixture{t: t, now: time.Unix(1000, 0), objects: map[kube.Kind]any{
		RayCluster: &rayCluster{Status: clusterStatus{Conditions: []metav1.Condition{{Type: headReady, Status: metav1.ConditionTrue}}}},
		RayJob: &rayJob{
			ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{pretend.RunsFor: "10s", pretend.ExitCode: "1"}},
			Status:     jobStatus{JobID: "one", DashboardURL: headAddress},
		},
	}}
	s.handler = (&dashboard{cluster: s, now: func() time.Time { return s.now }, refuse: func(_ *kube.Object, reason error) { s.refusal = reason }}).routes()
	return s
}

func (s *fixture) List(_ context.Context, scope kube.Scope) ([]*kube.Object, error) {
	if s.objects[scope.Kind] == nil {
		return nil, nil
	}
	object, err := kube.Untyped(scope.Kind, s.objects[scope.Kind])
	return []*kube.Object{object}, err
}

func (s *fixture) Merge(_ context.Context, object *kube.Object, _ map[string]any, _ ...string) (*kube.Object, error) {
	s.ended++
	return object, nil
}

func (s *fixture) expect(method, address, body string, code int, text string) {
	s.t.Helper()
	out := httptest.NewRecorder()
	s.handler.ServeHTTP(out, httptest.NewRequest(method, "http://"+address, strings.NewReader(body)))
	require.Equal(s.t, code, out.Code, out.Body.String())
	assert.Contains(s.t, out.Body.String(), text)
}

func TestDashboardFollowsTheSubmitter(t *testing.T) {
	s, job := newFixture(t), headAddress+"/api/jobs/one"
	s.expect("GET", job, "", http.StatusNotFound, "")
	s.objects[kube.Pod] = &corev1.Pod{Status: corev1.PodStatus{Phase: corev1.PodRunning, StartTime: new(metav1.NewTime(s.now))}}
	s.expect("GET", job, "", http.StatusOK, `"RUNNING"`)
	assert.Zero(t, s.ended)
	s.now = s.now.Add(10 * time.Second)
	s.expect("GET", job, "", http.StatusOK, `"FAILED"`)
	assert.Equal(t, 1, s.ended)
	delete(s.objects, RayCluster)
	s.expect("GET", job, "", http.StatusServiceUnavailable, "is not ready")
}

func TestDashboardTakesASubmission(t *testing.T) {
	s := newFixture(t)
	s.expect("POST", headAddress+"/api/jobs/", "{}", http.StatusBadRequest, "submission_id")
	s.expect("POST", headAddress+"/api/jobs/", `{"submission_id": "one"}`, http.StatusOK, `"job_id":"one"`)
	s.expect("GET", headAddress+"/api/jobs/one", "", http.StatusOK, `"RUNNING"`)
	s.expect("GET", headAddress+"/api/jobs/two", "", http.StatusNotFound, "")
	s.expect("GET", "other"+headAddress+"/api/jobs/one", "", http.StatusNotFound, "")
	s.expect("GET", "localhost/api/jobs/one", "", http.StatusServiceUnavailable, "is not the address of a Service")
}

func TestDashboardRefusesWhatItDoesNotModel(t *testing.T) {
	for want, change := range map[string]func(*fixture){
		lostHead:      func(s *fixture) { s.objects[kube.Pod] = &corev1.Pod{ObjectMeta: metav1.ObjectMeta{UID: "second"}} },
		"SidecarMode": func(s *fixture) { s.objects[RayJob].(*rayJob).Spec.SubmissionMode = sidecarMode },
	} {
		s, job := newFixture(t), headAddress+"/api/jobs/one"
		s.objects[kube.Pod] = &corev1.Pod{ObjectMeta: metav1.ObjectMeta{UID: "first"}}
		s.expect("GET", job, "", http.StatusNotFound, "")
		require.NoError(t, s.refusal)
		change(s)
		s.expect("GET", job, "", http.StatusServiceUnavailable, want)
		assert.ErrorContains(t, s.refusal, "use --run-pods")
	}
}
