package accounts

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/client-go/rest"

	"github.com/seatrial-k8s/seatrial/internal/kube"
)

func TestFillShared(t *testing.T) {
	for name, test := range map[string]struct {
		deleted *metav1.Time
		labels  map[string]string
		want    int
	}{
		"a namespace gets its account":           {want: 1},
		"a terminating namespace gets none":      {deleted: new(metav1.Now())},
		"an earlier world's namespace gets none": {labels: map[string]string{kube.RunLabel: "run"}},
	} {
		t.Run(name, func(t *testing.T) {
			namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "team", DeletionTimestamp: test.deleted, Labels: test.labels}}
			client := &kube.Client{Interface: fake.NewClientset(namespace), Config: &rest.Config{}}
			require.NoError(t, FillShared(t.Context(), client))
			require.NoError(t, FillShared(t.Context(), client), "a second call accepts the existing objects")
			accounts, err := client.CoreV1().ServiceAccounts("team").List(t.Context(), metav1.ListOptions{})
			require.NoError(t, err)
			assert.Len(t, accounts.Items, test.want)
		})
	}
}
