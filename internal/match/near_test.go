package match

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

func TestNearest(t *testing.T) {
	for want, pairs := range map[bool][]string{
		true: {
			"true True", "traner trainer", "trianer trainer", "traimer trainer", "ap app", "job1 job-1", "job_a job-a", "Completed Complete",
			"PodReady PodsReady", "wroker-2 worker-2", "kueue.x-k8s.io/queue-nme kueue.x-k8s.io/queue-name",
		},
		false: {
			"job-2 job-1", "job-10 job-1", "job job-1", "job-b job-a", "job job-b", "joba jobb", "True False", "cpu gpu", "a b", "a ab", "low slow",
			"fast last", "Unhealthy Healthy", "NotReady Ready", "borrower borrowed", "same same", "1.10 11.0", "- _", "日本 中国",
		},
	} {
		for _, pair := range pairs {
			a, b, _ := strings.Cut(pair, " ")
			for word, candidate := range map[string]string{a: b, b: a} {
				_, found := Nearest(word, []string{candidate})
				assert.Equal(t, want, found, "%s for %s", word, candidate)
			}
		}
	}
}

func TestNearestPart(t *testing.T) {
	for word, want := range map[string]string{"traner-": "trainer", "insufficient cpu": "Insufficient cpu", "trainer-": "", "memory": "", "--": ""} {
		got, _ := NearestPart(word, []string{"trainer", "2 Insufficient cpu."})
		assert.Equal(t, want, got, word)
	}
}

func TestVocabulary(t *testing.T) {
	var v Vocabulary
	v.Add(testkit.Fields(t, "{labels: {a: x}, list: [{k: one, size: 1}]}"))
	v.Add(testkit.Fields(t, "{labels: {b: z}, list: [{k: two}]}"))
	for path, want := range map[string]string{"labels [each]": "a b", "labels []": "x z", "labels a": "x", "list [each] k": "one two", "none a": ""} {
		assert.Equal(t, want, strings.Join(v.Words(strings.Fields(path)), " "), path)
	}
	assert.Equal(t, "number", v.Type([]string{"list", Item, "size"}))
}
