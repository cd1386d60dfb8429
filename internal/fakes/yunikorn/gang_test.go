package yunikorn

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/seatrial-k8s/seatrial/internal/tests/testkit"
)

func cpus(milli int64) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: *resource.NewMilliQuantity(milli, resource.DecimalSI)}
}

func member(name, group string, milli int64) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: "team", Annotations: map[string]string{GroupAnnotation: group}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: cpus(milli)}}}},
	}
}

// placeholderOn returns a placeholder on a node, or an unbound one if node is empty.
func placeholderOn(node, group string, milli int64) *corev1.Pod {
	pod := newPlaceholder(member("first", group, milli), taskGroup{Name: group, MinResource: cpus(milli)}, node)
	pod.Spec.NodeName = node
	return pod
}

func terminating(pod *corev1.Pod) *corev1.Pod {
	pod.DeletionTimestamp = &metav1.Time{}
	return pod
}

func TestMissingPlaceholdersAndCompleteness(t *testing.T) {
	groups := []taskGroup{{Name: "a", MinMember: 2}, {Name: "b", MinMember: 1}}
	a, b := placeholderOn("node", "a", 1), placeholderOn("node", "b", 1)
	for name, tc := range map[string]struct {
		placeholders []*corev1.Pod
		lacking      string
		complete     bool
	}{
		"none yet":                   {nil, "aab", false},
		"all bound":                  {[]*corev1.Pod{a, a, b}, "", true},
		"one unbound":                {[]*corev1.Pod{a, a, placeholderOn("", "b", 1)}, "", false},
		"one being deleted":          {[]*corev1.Pod{a, terminating(placeholderOn("node", "a", 1)), b}, "a", false},
		"a surplus in another group": {[]*corev1.Pod{a, a, a}, "b", false},
		"one of an unknown group":    {[]*corev1.Pod{a, a, placeholderOn("node", "c", 1)}, "b", false},
	} {
		lacking := ""
		for _, group := range missingPlaceholders(groups, tc.placeholders) {
			lacking += group.Name
		}
		assert.Equal(t, tc.lacking, lacking, name)
		assert.Equal(t, tc.complete, isComplete(groups, tc.placeholders), name)
	}
}

// Each group ends with exactly minMember placeholders, however many restarts create the missing ones.
func TestRestartsCreateOnlyMissingPlaceholders(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		var groups []taskGroup
		var placeholders []*corev1.Pod
		for _, name := range rapid.SliceOfDistinct(rapid.SampledFrom([]string{"a", "b", "c"}), rapid.ID).Draw(t, "groups") {
			size := rapid.Int32Range(1, 5).Draw(t, "minMember")
			groups = append(groups, taskGroup{Name: name, MinMember: size})
			for range rapid.Int32Range(0, size).Draw(t, "survivors") {
				placeholders = append(placeholders, placeholderOn(rapid.SampledFrom([]string{"", "node"}).Draw(t, "node"), name, 1))
			}
		}
		for range rapid.IntRange(1, 3).Draw(t, "restarts") {
			for _, group := range missingPlaceholders(groups, placeholders) {
				placeholders = append(placeholders, placeholderOn("", group.Name, 1))
			}
		}
		for _, group := range groups {
			require.Len(t, inGroup(placeholders, group.Name), int(group.MinMember))
		}
		require.Equal(t, len(filter(placeholders, isWaiting)) == 0, isComplete(groups, placeholders))
	})
}

func TestUndersized(t *testing.T) {
	small, enough := placeholderOn("node", "a", 10), placeholderOn("node", "b", 10)
	r := podList{members: []*corev1.Pod{member("large", "a", 11), member("exact", "b", 10)}, placeholders: []*corev1.Pod{small, enough}}
	assert.Equal(t, []*corev1.Pod{small}, r.undersized())
}

func TestNewPlaceholder(t *testing.T) {
	originator := member("first", "a", 1)
	originator.UID, originator.Labels = "uid", map[string]string{ApplicationKey: strings.Repeat("i", 40), "own": "label"}
	originator.Annotations[groupsAnnotation], originator.Spec.NodeSelector = "[]", map[string]string{"of": "the member"}
	group := taskGroup{Name: strings.Repeat("g", 30), MinResource: cpus(5), Labels: map[string]string{"role": "x"}, NodeSelector: map[string]string{"of": "the group"}}

	pod := newPlaceholder(originator, group, "suffix")

	assert.Equal(t, "tg-"+strings.Repeat("i", 28)+"-"+strings.Repeat("g", 20)+"-suffix", pod.Name)
	assert.Equal(t, map[string]string{ApplicationKey: strings.Repeat("i", 40), queueKey: "", "role": "x"}, pod.Labels)
	assert.Equal(t, map[string]string{placeholderAnnotation: "true", GroupAnnotation: group.Name, groupsAnnotation: "[]"}, pod.Annotations)
	assert.Equal(t, group.NodeSelector, pod.Spec.NodeSelector)
	assert.Equal(t, corev1.ResourceRequirements{Requests: cpus(5), Limits: cpus(5)}, pod.Spec.Containers[0].Resources)
	require.Len(t, pod.OwnerReferences, 1)
	assert.Equal(t, originator.UID, pod.OwnerReferences[0].UID)
	assert.Nil(t, metav1.GetControllerOf(pod))
}
