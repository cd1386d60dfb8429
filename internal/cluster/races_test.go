package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta/testrestmapper"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apiruntime "k8s.io/apimachinery/pkg/runtime"
	dynamicfake "k8s.io/client-go/dynamic/fake"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"

	"github.com/seatrial-k8s/seatrial/internal/kube"
	"github.com/seatrial-k8s/seatrial/internal/spec/profile"
	"github.com/seatrial-k8s/seatrial/internal/tests/testcomponent"
)

func raceIn(function string) string {
	return "==================\nWARNING: DATA RACE\nWrite at 0x01 by goroutine 7:\n  " + function + "()\n==================\n"
}

func TestRaceReports(t *testing.T) {
	const head = "WARNING: DATA RACE\nWrite at 0x01 by goroutine 7:\n  "
	for name, tc := range map[string]struct {
		log  string
		want []string
	}{
		"none":          {"started\n", nil},
		"quoted":        {`{"msg": "WARNING: DATA RACE\nWrite"}` + "\n", nil},
		"among lines":   {"started\n" + raceIn("a") + "working\n" + raceIn("b"), []string{head + "a()", head + "b()"}},
		"cut off":       {"WARNING: DATA RACE\nWri", []string{"WARNING: DATA RACE\nWri"}},
		"on a terminal": {strings.ReplaceAll(raceIn("a"), "\n", "\r\n"), []string{strings.ReplaceAll(head, "\n", "\r\n") + "a()"}},
	} {
		assert.Equal(t, tc.want, raceReports([]byte(tc.log)), name)
	}
}

func TestARaceFailsTheScenariosThatRanWhenItWasFound(t *testing.T) {
	log, kept := "started\n"+raceIn("first")[:40], map[string]string{}
	d := &deploymentController{component: testcomponent.Load(t, "name: mine", nil), config: Config{KeepLog: func(name string, log []byte) (string, error) {
		kept[name] = string(log)
		return "evidence/" + name, nil
	}}}
	d.unreadLogs = func(context.Context) map[string][]byte { return map[string][]byte{"mine.log": []byte(log)} }
	require.ErrorContains(t, d.checkRaces(t.Context(), time.Now()), "mine reported a data race")

	log = "started\n" + raceIn("first")
	require.NoError(t, d.checkRaces(t.Context(), time.Now().Add(time.Millisecond)), "the rest of a report is no new race")

	log += raceIn("second")
	err := d.checkRaces(t.Context(), time.Time{})
	assert.ErrorContains(t, err, "mine reported 2 data races")
	require.Len(t, kept, 1)
	for name, text := range kept {
		assert.ErrorContains(t, err, "second()\nlog:      evidence/"+name)
		assert.Equal(t, log, text)
	}
}

func TestRacesInPodLogs(t *testing.T) {
	for name, tc := range map[string]struct {
		// logs has the answers by the parameter that is true, or "" for the plain log.
		logs          map[string]string
		unused, stops bool
		want          string
	}{
		"none":                    {logs: map[string]string{"": "working\n", "follow": "stopping\n"}, stops: true},
		"no right to read":        {stops: true},
		"while it runs":           {logs: map[string]string{"": raceIn("work")}, want: "work()"},
		"before a restart":        {logs: map[string]string{"previous": raceIn("crash")}, want: "crash()"},
		"while it stops":          {logs: map[string]string{"follow": raceIn("shutdown")}, stops: true, want: "shutdown()"},
		"that no scenario needed": {logs: map[string]string{"": raceIn("work")}, unused: true},
	} {
		t.Run(name, func(t *testing.T) {
			d := controllerWithLogs(t, tc.logs)
			if !tc.unused {
				d.pods.recordUse()
			}
			if tc.stops {
				d.followPodLogs(t.Context(), "")
				d.pods.waitForStreams()
			}
			if err := d.checkRaces(t.Context(), time.Time{}); tc.want == "" {
				assert.NoError(t, err)
			} else {
				assert.ErrorContains(t, err, tc.want)
			}
		})
	}
}

// controllerWithLogs has one pod, whose logs come from a server. The fake clientset cannot answer by a request's parameters.
func controllerWithLogs(t *testing.T, logs map[string]string) *deploymentController {
	routes := http.NewServeMux()
	routes.HandleFunc("/api/v1/namespaces/default/pods", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		pod := corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "p", Namespace: "default"}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "c"}}}}
		assert.NoError(t, json.NewEncoder(w).Encode(corev1.PodList{Items: []corev1.Pod{pod}}))
	})
	routes.HandleFunc("/api/v1/namespaces/default/pods/p/log", func(w http.ResponseWriter, r *http.Request) {
		key := ""
		for _, parameter := range []string{"previous", "follow"} {
			if r.FormValue(parameter) == "true" {
				key = parameter
			}
		}
		if logs == nil {
			w.WriteHeader(http.StatusForbidden)
		}
		fmt.Fprint(w, logs[key])
	})
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	d := &deploymentController{
		config: Config{Profile: profile.Default()}, component: testcomponent.Load(t, "{name: mine, controllers: [{deployment: manager}]}", nil),
		client: &kube.Client{
			Interface: kubernetes.NewForConfigOrDie(&rest.Config{Host: server.URL}),
			Dynamic:   dynamicfake.NewSimpleDynamicClient(apiruntime.NewScheme(), kube.NewObject(kube.Deployment, "default", "manager")),
			Mapper:    testrestmapper.TestOnlyStaticRESTMapper(scheme.Scheme),
		},
	}
	d.usePodLogs()
	return d
}
