package node_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/seatrial-k8s/seatrial/internal/node"
	"github.com/seatrial-k8s/seatrial/internal/node/pretend"
)

func TestAWorkerWritesTheTerminalPhaseBeforeItRemovesAPod(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pod := newPod(t, "seatrial.test/stops-after: 10s", "containers: [{name: c}]")
		pod.Name = "p"
		client := fake.NewClientset(pod)
		read := func() (*corev1.Pod, error) {
			return client.CoreV1().Pods("").Get(t.Context(), "p", metav1.GetOptions{})
		}
		worker := node.NewWorker(client, pod, pretend.Runner{Node: &anyNode{}, Pod: pod}, node.Options{})
		go worker.Run(t.Context())
		synctest.Wait()

		deleted, err := read()
		require.NoError(t, err)
		deleted.DeletionTimestamp, deleted.DeletionGracePeriodSeconds = new(metav1.Now()), new(int64(30))
		worker.Update(deleted, false)
		time.Sleep(9 * time.Second)
		_, err = read()
		require.NoError(t, err)
		time.Sleep(2 * time.Second)
		_, err = read()
		assert.True(t, apierrors.IsNotFound(err))

		var phases []corev1.PodPhase
		for _, action := range client.Actions() {
			if update, ok := action.(clienttesting.UpdateAction); ok {
				phases = append(phases, update.GetObject().(*corev1.Pod).Status.Phase)
			}
		}
		assert.Equal(t, []corev1.PodPhase{corev1.PodRunning, corev1.PodFailed}, phases)
	})
}
