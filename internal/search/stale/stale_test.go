package stale

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial-k8s/seatrial/internal/lists"
)

func TestParsePoint(t *testing.T) {
	for text, want := range map[string]Point{
		"3:update:jobs.batch:1":    {Step: "3", Verb: "update", Resource: "jobs.batch", Number: 1},
		"S2:delete:pods:12:relist": {Step: "S2", Verb: "delete", Resource: "pods", Number: 12, Relists: true},
	} {
		got, err := ParsePoint(text)
		require.NoError(t, err)
		assert.Equal(t, want, got)
		assert.Equal(t, text, got.String())
	}
	for _, text := range []string{"", "create:pods:1", "0:create:pods:1", "1:patch:pods:1", "1:create:pods:0", "1:create:pods:1:lost"} {
		_, err := ParsePoint(text)
		assert.ErrorContains(t, err, "want STEP:VERB:RESOURCE:NUMBER", text)
	}
}

// server responds to each request with the same events.
type server struct {
	events   []string
	accepted string
}

func (s *server) RoundTrip(request *http.Request) (*http.Response, error) {
	s.accepted = request.Header.Get("Accept")
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(strings.Join(s.events, "\n")))}, nil
}

func eventOf(kind string, version int) string {
	return fmt.Sprintf(`{"type": %q, "object": {"metadata": {"name": "a", "resourceVersion": "%d"}}}`, kind, version)
}

const podWatch = "/api/v1/pods?watch=true"

// read makes a request, and returns the type of each event with the time that it took to arrive.
func read(t *testing.T, view *View, upstream *server, url string) (arrivals []string) {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	require.NoError(t, err)
	request.Header.Set("Accept", "application/vnd.kubernetes.protobuf,application/json;as=PartialObjectMetadata")
	response, err := Transport{Next: upstream, View: func() *View { return view }}.RoundTrip(request)
	require.NoError(t, err)
	defer response.Body.Close()
	began := time.Now()
	for decoder := json.NewDecoder(response.Body); decoder.More(); {
		var decoded struct{ Type string }
		require.NoError(t, decoder.Decode(&decoded))
		arrivals = append(arrivals, fmt.Sprint(decoded.Type, " ", time.Since(began)))
	}
	return arrivals
}

func viewAt(t *testing.T, text string) *View {
	at, err := ParsePoint(text)
	require.NoError(t, err)
	view := &View{Name: "c", At: at}
	view.BeginStep(t.Context(), "1")
	return view
}

func TestEventsArriveLateOrNever(t *testing.T) {
	inTime := []string{"ADDED 0s", "MODIFIED 0s", "BOOKMARK 0s", "DELETED 0s"}
	for name, tc := range map[string]struct {
		at, url   string
		isControl bool
		want      []string
		hit       string
	}{
		"late": {
			at: "1:update:pods:1", url: podWatch, want: []string{"ADDED 0s", "MODIFIED 3s", "BOOKMARK 3s", "DELETED 3s"},
			hit: "c got the events of pods from the update of a after step 1 late",
		},
		"never": {
			at: "1:update:pods:1:relist", url: podWatch, want: []string{"ADDED 0s", "ERROR 3s"},
			hit: "c missed the events of pods from the update of a after step 1, and had to list again",
		},
		"a control": {
			at: "1:update:pods:1", url: podWatch, isControl: true, want: inTime, hit: "c got the events of pods from the update of a after step 1 late",
		},
		"another step":     {at: "2:update:pods:1", url: podWatch, want: inTime},
		"another resource": {at: "1:update:pods:1", url: "/apis/example.com/v1/pods?watch=1", want: inTime},
		"a list":           {at: "1:update:pods:1", url: "/api/v1/pods", want: inTime},
		"initial events":   {at: "1:update:pods:1", url: podWatch + "&sendInitialEvents=true", want: inTime},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				view := viewAt(t, tc.at)
				view.IsControl = tc.isControl
				defer view.Close()
				upstream := &server{events: []string{eventOf("ADDED", 1), eventOf("MODIFIED", 2), eventOf("BOOKMARK", 3), eventOf("DELETED", 4)}}
				assert.Equal(t, tc.want, read(t, view, upstream, tc.url))
				hit, _ := view.Hit()
				assert.Equal(t, tc.hit, hit)
			})
		})
	}
}

func TestAViewIsBehindUntilTheControllerHasListedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		view := viewAt(t, "1:create:pods:1:relist")
		read(t, view, &server{events: []string{eventOf("ADDED", 1)}}, podWatch)
		time.Sleep(time.Minute)
		assert.True(t, view.IsBehind())

		read(t, view, &server{}, podWatch)
		time.Sleep(recovery - time.Millisecond)
		assert.True(t, view.IsBehind())
		time.Sleep(time.Second)
		assert.False(t, view.IsBehind())
	})
}

func TestAControllerThatNeverPausesGetsItsEvents(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		view := viewAt(t, "1:create:pods:1")
		defer view.Close()
		time.AfterFunc(time.Second, func() {
			for range maxRequests {
				view.noteRequest("")
			}
		})
		assert.Equal(t, []string{"ADDED 1s"}, read(t, view, &server{events: []string{eventOf("ADDED", 1)}}, podWatch))
	})
}

func TestEachChangeIsRecordedOnce(t *testing.T) {
	view := &View{}
	view.BeginStep(t.Context(), "S1")
	const endOfList = `{"type": "BOOKMARK", "object": {"metadata": {"annotations": {"k8s.io/initial-events-end": "true"}}}}`
	upstream := &server{events: []string{eventOf("ADDED", 1), endOfList, eventOf("MODIFIED", 2), eventOf("MODIFIED", 3)}}
	for range 2 {
		read(t, view, upstream, podWatch+"&sendInitialEvents=true")
	}
	assert.Equal(t, "application/json;as=PartialObjectMetadata,application/json", upstream.accepted)
	read(t, view, upstream, "/apis/coordination.k8s.io/v1/leases?watch=true")
	view.Close()
	read(t, view, &server{events: []string{eventOf("DELETED", 4)}}, podWatch)
	assert.Equal(t, []string{"S1:update:pods:1", "S1:update:pods:1:relist", "S1:update:pods:2", "S1:update:pods:2:relist"}, lists.Map(view.Points(), Point.String))
}
